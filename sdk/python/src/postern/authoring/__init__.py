"""How a backend is written down, and checked before it serves."""
