"""A group of commands whose help has sections, and that imports only the command that runs."""

from collections import UserDict
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

# Each heading has its commands, and each command has its place in this package as `module:name`.
Sections = Mapping[str, Mapping[str, str]]
_LONGEST_SUMMARY = 120


class _ImportedOnUse(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module, _, attribute = self.data[name].partition(":")
        return getattr(import_module(f"agentgauge.cli.{module}"), attribute)


class SectionedGroup(click.Group):
    def __init__(self, sections: Sections, **options: Any) -> None:
        places = {name: place for section in sections.values() for name, place in section.items()}
        super().__init__(commands=_ImportedOnUse(places), **options)
        self._sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Puts the commands before the options, since they are what a reader looks for."""
        width = max(map(len, self.commands))
        for heading, names in self._sections.items():
            summaries = (self.commands[name].get_short_help_str(_LONGEST_SUMMARY) for name in names)
            with formatter.section(heading):
                formatter.write_dl(zip((n.ljust(width) for n in names), summaries, strict=True))
        click.Command.format_options(self, ctx, formatter)
