"""Fits the calibration that gives a model's results their `match`."""
