"""An X server with no window manager, and a mouse."""

import re
import subprocess

from tests.real.harness import programs
from tests.real.harness.waiting import wait_for


class Desktop:
    def __init__(self, machine, width, height):
        self._machine = machine
        command = [programs.system("Xvfb"), "-displayfd", "1", "-nolisten", "unix", "-noreset"]
        command += ["-dpi", "96", "-screen", "0", f"{width}x{height}x24"]
        server = subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, text=True)
        machine.env["DISPLAY"] = f":{int(server.stdout.readline())}"

    def do(self, *words):
        """Returns nothing if xdotool finds nothing."""
        command = [programs.system("xdotool"), *map(str, words)]
        return subprocess.run(command, env=self._machine.env, capture_output=True, text=True).stdout

    def windows(self, title):
        return self.do("search", "--onlyvisible", "--name", title).split()

    def window(self, title):
        [found] = wait_for(lambda: self.windows(title), f"No window is called {title!r}.")
        return found

    def box(self, window):
        """Returns x, y, width and height."""
        said = self.do("getwindowgeometry", "--shell", window)
        return tuple(map(int, re.findall(r"(?m)^(?:X|Y|WIDTH|HEIGHT)=(-?\d+)", said)))

    def expect_at(self, window, x, y):
        wait_for(lambda: self.box(window)[:2] == (x, y), lambda: f"It is at {self.box(window)}.")

    def window_at(self, x, y):
        return re.search(r"window:(\d+)", self.do("mousemove", x, y, "getmouselocation"))[1]
