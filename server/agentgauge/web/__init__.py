"""`agentgauge serve`: the REST API, the page and its live feed."""
