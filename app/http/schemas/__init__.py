"""The bodies of requests and replies. The command line validates with them too."""
