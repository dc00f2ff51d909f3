"""The window of `agentgauge pet`."""
