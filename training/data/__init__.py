"""Reads data sets of captioned pictures."""
