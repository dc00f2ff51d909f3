"""The pet: a small creature that shows how the agents are doing."""
