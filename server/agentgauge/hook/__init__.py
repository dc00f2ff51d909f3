"""What the agents call. On its usual path it imports only json, os, sys and time."""
