"""Masks what looks like a key, in text that is going to a model or into a shared file."""

import re

MASK = "[masked]"
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}[A-Za-z]|\\u001b\[[0-9;]{0,30}m")
_KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?s:.*?)(?:-----END [A-Z ]{1,40}-----|\Z)"
    # In JSON, a key at the start of a line follows the letter of an escape.
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:"
    r"(?:sk|pk|rk|gsk|xai|whsec)[-_](?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{16,}"
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|npm_|pypi-|AIza|ya29\.)"
    r"(?=[\w-]{0,60}?[\dA-Z])[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]{8,}"
    r")",
    re.ASCII,
)
_NAME = r"(?:secret|token|pass(?:w(?:or)?d)?|[_-]key|(?:api|access|account|private)key)"
# Each has the text that stays as its first group. A value with no digit is most often code or
# prose, such as `token = next_token`.
_VALUE = r"""(?=[^\s"'(\[]{0,80}\d)[^\s"'\\,;()\[\]]{8,}+(?![(\[])"""
_ASSIGNED = rf"""{_NAME}(?:_\w{{1,12}})?\\?["']?[ \t]{{0,30}}(?:[:=]| is )[ \t]{{0,30}}"""
_LABELLED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""({_ASSIGNED}\\?["'])(?=[^\s"']{{0,200}}\d)[^\s"'\\]{{8,200}}""",
        rf"({_ASSIGNED}|\b(?:Bearer|Basic|Token) |--password |secret_access_key ){_VALUE}",
        r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)",
        r"""( (?:-u|--user) ["']?[\w.@-]{1,100}:)(?!\d+\b)[^\s"']{4,200}""",
    )
]


def masked(text: str) -> str:
    """Colour codes go too, since one before a key would hide where it starts."""
    text = _KEYS.sub(MASK, _COLOUR.sub("", text))
    for pattern in _LABELLED:
        text = pattern.sub(lambda match: match[1] + MASK, text)
    return text
