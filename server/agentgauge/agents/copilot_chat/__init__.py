"""Reads the chats that VS Code and its forks keep for Copilot Chat."""
