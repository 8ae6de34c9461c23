"""Measures a model, compares two, and draws the results."""
