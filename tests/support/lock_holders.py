"""Stands in for the system's answer to who holds a lock, where the tests play Codex themselves.

On Linux the kernel names any holder. Elsewhere only a process called `codex` counts, and Wine
names none at all. This works only in the tests' own process.
"""

import os

locked_files = []


def holders_of(path, program):
    is_held = any(not file.closed and os.path.samefile(file.name, path) for file in locked_files)
    return {os.getpid()} if is_held else set()
