"""Supervised projects: tasks, workers and checkpoints. The gauge never imports this."""
