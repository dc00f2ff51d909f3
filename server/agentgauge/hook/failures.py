"""Logs the hook's errors for `doctor`, because nobody sees the stderr of a background hook."""

import os
import time

from agentgauge.system import plain_paths, signal_files

_LONGEST_LOG = 2**18


def log(arguments: list[str], error: BaseException) -> None:
    try:
        path = os.path.join(plain_paths.make_folder(), plain_paths.LOG)
        if (plain_paths.stamp(path) or [0, 0])[1] > _LONGEST_LOG:
            os.replace(path, path + ".1")
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        text = f"{' '.join(arguments[:2])[:80]}: {type(error).__name__}: {str(error)[:300]}"
        # The entry stays on one line, and a path in it stays as the user would type it.
        text = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
        signal_files.append_line(path, f"{now} hook {text}")
    except OSError:
        # With a full disk or a read-only home there is nowhere to report the error.
        return
