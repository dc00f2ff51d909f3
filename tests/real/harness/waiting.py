import time

# Only a failing test waits this long, so it can allow for a very busy machine.
TIMEOUT = 90


def comes_true(condition, seconds):
    """Returns the condition's first true value, or its last one when the time is over."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return value


def wait_for(condition, describe):
    """Returns the condition's first true value. `describe` says what was there instead."""
    if not (value := comes_true(condition, TIMEOUT)):
        raise AssertionError(describe() if callable(describe) else describe)
    return value
