"""The losses, one a file, each a function of features that can be read beside its equation."""
