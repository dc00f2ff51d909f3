"""Words the settings that make pi cheaper."""

from collections.abc import Sequence

from agentgauge.agents.capabilities.tuning import Removal, Tuning, Usage, listed
from agentgauge.system import paths


class PiTuning(Tuning):
    def compact_at(self, tokens: int) -> str:
        file = paths.shown(self.root / "settings.json")
        return f"In {file}, set `compaction.reserveTokens` to the model's window less {tokens:,}"

    def hide_skills(
        self, names: Sequence[str], used: Usage, project: str | None, anywhere: Usage | None
    ) -> Removal:
        """The setting is in the skill's own file, so it is for all projects."""
        names = [name for name in names if anywhere and name not in anywhere.skills]
        setting = "`disable-model-invocation: true`"
        return Removal(
            names, [f"In the SKILL.md of {listed(names)}, add {setting} to the front matter"]
        )
