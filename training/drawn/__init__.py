"""Drawn pedestrians with captions, for trying Passerby and for its tests. Nobody real is in them."""
