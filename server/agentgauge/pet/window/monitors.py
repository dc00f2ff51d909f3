"""Asks the system where its monitors are. Tk knows only one rectangle, and not which parts show."""

import ctypes
import sys
from typing import NamedTuple


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


def areas() -> list[Area]:
    """Returns an empty list if the system does not tell."""
    try:
        return _areas()
    except (OSError, AttributeError):
        return []


if sys.platform == "win32":
    from ctypes import wintypes

    _VISITOR = ctypes.WINFUNCTYPE(
        wintypes.BOOL,
        wintypes.HMONITOR,
        wintypes.HDC,
        ctypes.POINTER(wintypes.RECT),
        wintypes.LPARAM,
    )

    def _areas() -> list[Area]:
        found = []

        def visit(_: int, __: int, pointer: "ctypes._Pointer[wintypes.RECT]", ___: int) -> bool:
            box = pointer.contents
            found.append(Area(box.left, box.top, box.right - box.left, box.bottom - box.top))
            return True

        ctypes.WinDLL("user32").EnumDisplayMonitors(None, None, _VISITOR(visit), wintypes.LPARAM())
        return found

elif sys.platform == "darwin":
    _MOST_DISPLAYS = 32

    class _Bounds(ctypes.Structure):
        _fields_ = tuple((name, ctypes.c_double) for name in Area._fields)

    def _areas() -> list[Area]:
        graphics = ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
        graphics.CGDisplayBounds.argtypes = [ctypes.c_uint32]
        graphics.CGDisplayBounds.restype = _Bounds
        displays, count = (ctypes.c_uint32 * _MOST_DISPLAYS)(), ctypes.c_uint32()
        graphics.CGGetActiveDisplayList(_MOST_DISPLAYS, displays, ctypes.byref(count))
        boxes = map(graphics.CGDisplayBounds, displays[: count.value])
        return [Area(int(box.x), int(box.y), int(box.width), int(box.height)) for box in boxes]

else:

    class _ScreenInfo(ctypes.Structure):
        _fields_ = (("number", ctypes.c_int), *((name, ctypes.c_short) for name in Area._fields))

    def _areas() -> list[Area]:
        x11, xinerama = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXinerama.so.1")
        x11.XOpenDisplay.restype = ctypes.c_void_p
        xinerama.XineramaQueryScreens.restype = ctypes.POINTER(_ScreenInfo)
        if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
            return []
        count = ctypes.c_int()
        screens = xinerama.XineramaQueryScreens(display, ctypes.byref(count))
        found = [Area(one.x, one.y, one.width, one.height) for one in screens[: count.value]]
        x11.XFree(screens)
        x11.XCloseDisplay(display)
        return found
