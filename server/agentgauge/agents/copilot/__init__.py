"""Reads the sessions of GitHub Copilot CLI, which VS Code's agent host writes too."""

LOG_NAME = "events.jsonl"
