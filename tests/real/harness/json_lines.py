"""A program that is driven by lines of JSON on stdio, as an agent's own panel drives it."""

import json
import subprocess
import threading

from tests.real.harness.waiting import wait_for


class JsonLines:
    def __init__(self, command, cwd, env):
        self._process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._unread = []
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def receive(self, **fields):
        """Takes the oldest unread message that has these fields."""

        def find():
            return next((one for one in self._unread if fields.items() <= one.items()), None)

        self._unread.remove(message := wait_for(find, lambda: f"No {fields} in {self._unread}"))
        return message

    def close(self):
        self._process.stdin.close()
        wait_for(lambda: self._process.poll() is not None, "It outlives its input.")

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                self._unread.append(json.loads(line))
