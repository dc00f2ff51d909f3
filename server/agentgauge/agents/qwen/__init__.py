"""Qwen Code, which began as a fork of Gemini CLI and keeps its tools and its settings."""
