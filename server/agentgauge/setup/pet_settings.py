"""Changes the table `[pet]` of config.toml, keeping all else that the user wrote there."""

from collections.abc import Mapping

import msgspec

from agentgauge.config import settings
from agentgauge.model.errors import UserError
from agentgauge.setup import toml_hooks
from agentgauge.setup.editing import edits, toml_values
from agentgauge.system import paths, plain_paths


def save(values: Mapping[str, object]) -> list[str]:
    """Is like `change`, and returns the messages for a form. Turning on or off shows by itself."""
    change(values)
    return (
        [f"Saved in {paths.shown(paths.settings_file())}."] if values.keys() - {"enabled"} else []
    )


def change(values: Mapping[str, object]) -> bool:
    """Writes the values that differ from those in force, and tells whether there were any."""

    def splice(text: str) -> str:
        document = toml_hooks.parse(text)
        try:
            # With a fault in the file, a form shows the defaults and not what the user wrote.
            current = msgspec.structs.asdict(settings.checked(document).pet)
        except UserError as error:
            raise ValueError(str(error)) from None
        try:
            wanted = settings.checked({"pet": document.get("pet", {}) | dict(values)}).pet
        except UserError as error:
            raise UserError(f"{error}.") from None
        for key, value in msgspec.structs.asdict(wanted).items():
            if value != current[key]:
                text = toml_values.with_value(text, "pet", key, value)
        return text

    with edits.user_errors(paths.settings_file()):
        # No file is made for values that are all defaults.
        if splice(before := edits.read(paths.settings_file()) or "") == before:
            return False
        plain_paths.make_folder()
    return edits.add_to(paths.settings_file(), splice, str).changes_file
