"""Words the commands that make Copilot CLI cheaper."""

from collections.abc import Sequence

from agentgauge.agents.capabilities.tuning import Removal, Tuning, Usage, command


class CopilotTuning(Tuning):
    def hide_skills(
        self, names: Sequence[str], used: Usage, project: str | None, anywhere: Usage | None
    ) -> Removal:
        """The command turns a skill off in all projects, so none may have used it."""
        names = [name for name in names if anywhere and name not in anywhere.skills]
        return Removal(names, [f"Run {command('copilot skill disable', name)}" for name in names])
