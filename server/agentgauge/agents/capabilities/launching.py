"""Describes how to start, resume and reveal an agent's interactive sessions."""

from msgspec import Struct


class EditorExtension(Struct, frozen=True, kw_only=True):
    """Describes an agent's own VS Code extension, which has a side bar and editor tabs."""

    # This is in lower case.
    id: str
    # The view type of its editor tabs.
    tab_type: str
    # These commands reveal its side bar as it is. They name no session, and change no setting.
    side_bar_commands: tuple[str, ...]
    # With a session's id added, this is the path of its tab's resource, and of the link that shows
    # it in the side bar. Within one window, following the link must not start a second client.
    route: str | None = None
    # This command takes a session's id, and starts a client even if the session has one already.
    open_command: str | None = None
    # Whether it finds only the sessions that ran in the workspace's first folder.
    needs_first_folder: bool = False


class Launcher(Struct, frozen=True, kw_only=True):
    # The argument that comes before a session's id. None means that sessions cannot be resumed.
    resume_option: str | None
    # The arguments that come before the first prompt of a new session.
    prompt_options: tuple[str, ...] = ()
    extension: EditorExtension | None = None

    def start_arguments(self, prompt: str) -> list[str]:
        return [*self.prompt_options, prompt]

    def resume_arguments(self, session: str) -> list[str] | None:
        return [self.resume_option, session] if self.resume_option else None
