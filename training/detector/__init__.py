"""Trains the light detector, on photos with boxes around their people."""
