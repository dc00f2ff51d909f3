"""A live context gauge for coding agents. These modules are internal."""

__version__ = "0.1.0"
