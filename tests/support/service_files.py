"""Takes the files that keep the server running from the manual."""

import re
from pathlib import Path

_MANUAL = Path(__file__).parents[2] / "docs/server.md"


def block(language, holding=""):
    blocks = re.findall(rf"```{language}\n(.*?)```", _MANUAL.read_text("utf-8"), re.DOTALL)
    (found,) = (text for text in blocks if holding in text)
    return found


def place_of(suffix):
    """Returns where in the home folder the manual says to save the file."""
    (found,) = re.findall(rf"Save this as `~/(\S+\{suffix})`", _MANUAL.read_text("utf-8"))
    return Path(found)
