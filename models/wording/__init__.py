"""Reads a description by word lists, without a model: what it asks for, what it rules out, and what is left out."""
