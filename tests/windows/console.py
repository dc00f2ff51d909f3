"""A Windows console that runs one of our commands.

Only a process that is attached to a console can read it, so this module also runs as that process.
It takes a key on each line of its input, and answers with the screen.
"""

import json
import msvcrt
import os
import subprocess
import sys
import time

import win32con
import win32console

_ARROWS = {"down": (win32con.VK_DOWN, 0x50), "up": (win32con.VK_UP, 0x48)}


class Console:
    def __init__(self, spawn, *arguments):
        self._host = spawn(
            [sys.executable, __file__, "agentgauge", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )

    def press(self, key):
        print(json.dumps(key), file=self._host.stdin, flush=True)
        self.lines, self.exit_code = json.loads(self._host.stdout.readline())

    def until(self, holds):
        deadline = time.monotonic() + 60
        while self.press(None) or not holds():
            assert time.monotonic() < deadline, self.lines
            time.sleep(0.05)

    def shows(self, *texts):
        self.until(lambda: all(text in "\n".join(self.lines) for text in texts))
        return self.lines


def _host(command):
    devices = [os.open(name, os.O_RDWR) for name in ("CONIN$", "CONOUT$")]
    keys, screen = (
        win32console.PyConsoleScreenBufferType(msvcrt.get_osfhandle(device)) for device in devices
    )
    process = subprocess.Popen(command, stdin=devices[0], stdout=devices[1], stderr=devices[1])
    for line in sys.stdin:
        if key := json.loads(line):
            keys.WriteConsoleInput([_key_event(key)])
        print(json.dumps([_lines(screen), process.poll()]), flush=True)


def _key_event(key):
    event = win32console.PyINPUT_RECORDType(win32console.KEY_EVENT)
    event.KeyDown, event.RepeatCount = True, 1
    if key in _ARROWS:
        event.VirtualKeyCode, event.VirtualScanCode = _ARROWS[key]
        event.ControlKeyState = win32con.ENHANCED_KEY
    else:
        event.Char = key
    return event


def _lines(screen):
    window = screen.GetConsoleScreenBufferInfo()["Window"]
    starts = (win32console.PyCOORDType(0, row) for row in range(window.Top, window.Bottom + 1))
    return [screen.ReadConsoleOutputCharacter(window.Right + 1, at).rstrip() for at in starts]


if __name__ == "__main__":
    _host(sys.argv[1:])
