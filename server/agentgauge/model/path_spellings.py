r"""Cleans and compares paths as text, since a log can come from another system than this one.

On Windows one folder has many spellings: VS Code writes `c:`, Gemini CLI lowers every letter,
opencode uses forward slashes, and Codex may put `\\?\` in front. A path is cleaned as it enters,
and compared by its key. `line` and the hook use this, so it imports next to nothing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_LONG_PREFIX, _LONG_SHARE_PREFIX = "\\\\?\\", "\\\\?\\UNC\\"


def clean(path: str, platform: str = sys.platform) -> str:
    """Spells a Windows path as Explorer does, apart from the case of its names.

    Any other path is returned as it is.
    """
    if not is_of_windows(path, platform):
        return path
    path = path.replace("/", "\\")
    if path[: len(_LONG_SHARE_PREFIX)].upper() == _LONG_SHARE_PREFIX:
        path = "\\\\" + path[len(_LONG_SHARE_PREFIX) :]
    elif path.startswith(_LONG_PREFIX) and _has_drive(path[len(_LONG_PREFIX) :]):
        path = path[len(_LONG_PREFIX) :]
    if _has_drive(path):
        return f"{path[0].upper()}:\\{_without_spare_slashes(path[2:])}"
    return f"\\\\{_without_spare_slashes(path)}"


def is_of_windows(path: str, platform: str = sys.platform) -> bool:
    """Tells whether a path starts at a drive or at a network share."""
    shares = ("\\\\", "//") if platform == "win32" else ("\\\\", "//?/")
    return _has_drive(path) or path.startswith(shares)


def from_git_bash(path: str, folder: str) -> str:
    """Turns Git Bash's `/c/Users` into `C:/Users`, for a command that ran in a Windows folder."""
    if path[:1] == "/" and path[2:3] in ("", "/") and is_of_windows(folder):
        with_drive = f"{path[1:2].upper()}:/{path[3:]}"
        return with_drive if _has_drive(with_drive) else path
    return path


def key(path: str, platform: str = sys.platform) -> str:
    """Returns a text that all spellings of a path share. It is only for comparing."""
    if platform == "win32" or is_of_windows(path, platform):
        return clean(path, platform).replace("\\", "/").lower()
    if platform == "darwin":
        from unicodedata import normalize

        return normalize("NFC", path).casefold()
    return path.lower() if _is_on_windows_drive_in_wsl(path) else path


def same(one: str | None, other: str | None, platform: str = sys.platform) -> bool:
    return key(one, platform) == key(other, platform) if one and other else one == other


def lies_in(path: str, folder: str, platform: str = sys.platform) -> bool:
    """Tells whether a path is a folder or is inside it."""
    return below(path, folder, platform) is not None


def below(path: str, folder: str, platform: str = sys.platform) -> str | None:
    """Returns the rest of a path after a folder, with forward slashes, or None if it is outside."""
    start = key(folder, platform).rstrip("/") + "/"
    if not folder or not f"{key(path, platform)}/".startswith(start):
        return None
    if platform == "win32" or is_of_windows(path, platform):
        path = clean(path, platform).replace("\\", "/")
    # Names are counted and not letters, because a change of case can change a name's length.
    return "/".join(path.split("/")[start.count("/") :])


class Spellings:
    """Gives each path the one spelling by which a report shows it."""

    def __init__(self, paths: "Iterable[str | None]" = ()) -> None:
        self._chosen: dict[str, str] = {}
        # Capitals sort first, so a spelling that an agent has lowered is the last choice.
        for path in sorted(map(clean, filter(None, set(paths)))):
            self._chosen.setdefault(key(path), path)
        self._answers: dict[str, str] = {}

    def of(self, path: str) -> str:
        """A path that was not among the first ones keeps the spelling in which it first came."""
        if path not in self._answers:
            self._answers[path] = self._chosen.setdefault(key(path), clean(path))
        return self._answers[path]


def _has_drive(path: str) -> bool:
    return path[1:3] in (":\\", ":/") and path[0].isascii() and path[0].isalpha()


def _without_spare_slashes(path: str) -> str:
    return "\\".join(filter(None, path.split("\\")))


def _is_on_windows_drive_in_wsl(path: str) -> bool:
    return path.startswith("/mnt/") and path[5:6].islower() and path[6:7] == "/"
