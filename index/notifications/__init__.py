"""Tells the addresses that an admin has set up of hits, and of watches that have stopped."""
