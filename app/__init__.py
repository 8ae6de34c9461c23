"""The service: routes, settings, keys, jobs, the command line and the page."""
