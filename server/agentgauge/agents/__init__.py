"""All knowledge of the agents: where their logs are, what they mean, and how to run them."""
