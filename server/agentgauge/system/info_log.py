"""Logs at the level `info` for the modules that `status` and `usage` load.

Those two commands seldom have anything to log, and importing `logging` would slow every run.
"""


def info(module: str, message: str, *values: object) -> None:
    import logging

    logging.getLogger(module).info(message, *values)
