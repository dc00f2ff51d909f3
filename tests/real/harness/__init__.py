"""Drives real agents, against mock APIs, and a real editor."""
