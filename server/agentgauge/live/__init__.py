"""Follows growing logs and turns them into snapshots."""
