"""Cline: its CLI, and both generations of its editor extension."""
