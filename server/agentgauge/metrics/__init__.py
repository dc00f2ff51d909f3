"""Gathers the figures that `serve` gives to Prometheus."""
