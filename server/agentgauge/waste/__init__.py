"""Tokens that bought nothing, each with its evidence and what to change."""
