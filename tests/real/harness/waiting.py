import time

# Only a failing test waits this long, so it can allow for a very busy machine.
TIMEOUT = 90


def wait_for(condition, describe):
    """Returns the condition's first true value. `describe` says what was there instead."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(describe() if callable(describe) else describe)
        time.sleep(0.1)
    return value
