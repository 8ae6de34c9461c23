"""Data sets, losses, recipes, the training loop and evaluation."""
