"""Lists what the hook keeps of the agents' payloads: ids, paths and states, never conversation.

The hook imports this module on every run, so it holds only constants. For the same reason it names
agents itself, and does not ask the registry. A new agent needs no entry here unless it has one of
the traits below.
"""

FIELDS = (
    "hook_event_name",
    "session_id",
    "transcript_path",
    "cwd",
    "agent_id",
    "model",
    "source",
    "trigger",
    "notification_type",
    "tool_name",
    "rate_limits",
)
# A caller that does not wait for the hook gives the time of its event, in seconds, under this name.
TIME_FIELD = "fired_at"
# Each pair names an object in the payload and a field in it, which is kept under the object's name.
INNER_FIELDS = (("context_window", "context_window_size"), ("model", "id"))
# These agents run hooks in a server that all terminals share, so a hook sees the environment of the
# first terminal.
SHARED_SERVERS = ("codex", "opencode")
# This variable holds the agent's process id, which is the only link between the sessions before and
# after /clear. For an agent that records no process, it also shows whether a session is open.
PID_VARIABLES = {"claude": "CLAUDE_PID", "kilo": "KILO_PID", "pi": "AGENTGAUGE_PI_PID"}
# These agents pass a hook's output to the model at a prompt or a session start, and their payloads
# tell /clear from an ordinary start.
TAKE_CONTEXT = ("claude", "codex")
# VS Code runs Claude Code's hooks for Copilot chats too, and adds a field that Claude never sends.
FOREIGN_FIELDS = {"claude": "timestamp"}
# An agent reads hooks from these files, in its own folder and in a project's `.AGENT` folder.
SETTINGS_FILES = ("settings.json", "settings.local.json", "hooks.json", "config.toml")
PROMPT, START = "UserPromptSubmit", "SessionStart"
