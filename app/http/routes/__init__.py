"""The HTTP routes. Each parses, calls one function and shapes the reply."""
