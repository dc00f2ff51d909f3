"""Holds the names that Kilo uses in place of opencode's."""

from agentgauge.agents.opencode.product import OPENCODE, Product

KILO = Product("kilo", ("kilo.json", "kilo.jsonc", *OPENCODE.config_files), (".kilocode", ".kilo"))
