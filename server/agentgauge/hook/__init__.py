"""Implements `agentgauge-hook`, the command that the agents call.

To start quickly, its usual path imports only modules that are written in C.
"""
