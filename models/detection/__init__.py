"""Finds the people in a scene."""
