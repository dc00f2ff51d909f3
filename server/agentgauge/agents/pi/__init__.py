"""Reads the sessions of pi. Its models.json and auth.json can hold keys, and are never opened."""
