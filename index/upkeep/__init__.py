"""Erasure, the sweep of files, backup and the check."""
