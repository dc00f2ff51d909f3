"""Reads the sessions of Kilo, a fork of opencode 1.x that keeps its database and its plugins."""
