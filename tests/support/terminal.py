"""A terminal that runs one of our commands, as an emulator draws it."""

import os
import select
import struct
import time

import pyte
import pytest

from tests.support.systems import WINDOWS

if not WINDOWS:
    import fcntl
    import pty
    import termios


class Terminal:
    def __init__(self, spawn, *arguments, columns=92, rows=13, **variables):
        if WINDOWS:
            pytest.skip("Windows has no pseudo-terminals, so tests/windows uses its console")
        self.ours, self.theirs = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream, self.written = pyte.ByteStream(self.screen), b""
        self.resize(columns, rows)
        self.first_modes = self.modes()
        self.process = spawn(
            ["agentgauge", *arguments],
            env=os.environ | {"TERM": "xterm-256color"} | variables,
            stdin=self.theirs,
            preexec_fn=lambda: os.login_tty(os.dup(0)),
        )

    def modes(self):
        return termios.tcgetattr(self.theirs)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.screen.erase_in_display(2)
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, seconds):
        while select.select([self.ours], [], [], seconds)[0]:
            self.written += (data := os.read(self.ours, 65_536))
            self.stream.feed(data)

    def until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline, self.screen.display
            self.read(0.05)

    def shows(self, *texts):
        self.until(lambda: all(text in "\n".join(self.screen.display) for text in texts))
        return self.screen.display

    def press(self, keys):
        os.write(self.ours, keys.encode())

    def rings(self):
        self.until(self.bells)

    def bells(self):
        self.read(0)
        return self.written.count(b"\a")
