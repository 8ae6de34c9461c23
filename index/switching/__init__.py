"""The gallery's models, and the change from one to another."""
