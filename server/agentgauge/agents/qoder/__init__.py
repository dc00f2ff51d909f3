"""Qoder, QoderWork and QwenWork, whose logs and hooks are shaped like Claude Code's."""
