"""Changes to other programs' files, and checks that they took: hooks, the task, the doctor."""
