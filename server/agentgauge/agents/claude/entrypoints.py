"""Tells from a session's entrypoint where the user works with it."""

from agentgauge.model.events import App, Surface

_APPS: dict[str | None, App] = {
    "claude-vscode": "vscode",
    "claude-desktop": "desktop",
    "claude-jetbrains": "jetbrains",
}


def app_of(entrypoint: str | None) -> App | None:
    return _APPS.get(entrypoint)


def surface_of(entrypoint: str | None) -> Surface | None:
    if entrypoint == "cli":
        return "terminal"
    if entrypoint in _APPS:
        return "panel"
    return "headless" if entrypoint and entrypoint.startswith("sdk-") else None
