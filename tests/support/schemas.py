"""Generates schemas from their types, and the config schema's lists of agents.

`make format` writes them, and a test checks that they are current.
"""

import json
from pathlib import Path

import msgspec

from agentgauge.agents.registry import KINDS
from agentgauge.history.machines.records import End, Header, Record
from agentgauge.line.documents import Caller, Publication
from agentgauge.live.alert_report import AlertReport
from agentgauge.live.command_runs import Failure
from agentgauge.model.tree import TreeDelta
from agentgauge.pet.energy import PetState
from agentgauge.pet.report import PetReport
from agentgauge.pet.view_message import PetView
from agentgauge.pet.window.place import PetPlace
from agentgauge.profile.context import ContextReport
from agentgauge.profile.report import ProfileReport
from agentgauge.search.hits import SearchReport
from agentgauge.search.searcher import SearchRows
from agentgauge.sessions.project_waits import ProjectWaits
from agentgauge.supervisor.driver import action_types
from agentgauge.supervisor.git import generated_files
from agentgauge.supervisor.service import checkpoints, completion, deletion, status, task_list
from agentgauge.supervisor.store import records

FOLDER = Path(__file__).parents[2] / "schemas"
SHAPES = {
    "tree": TreeDelta,
    "line-publication": Publication,
    "line-caller": Caller,
    "alert-report": AlertReport,
    "alert-command-failure": Failure,
    "history-export-header": Header,
    "history-export-record": Record | End,
    "context": ContextReport,
    "profile": ProfileReport,
    "search": SearchReport,
    "search-rows": SearchRows,
    "pet": PetReport,
    "pet-state": PetState,
    "pet-view": PetView,
    "pet-window": PetPlace,
    "tasks": list[task_list.Draft],
    "projects": status.Listing,
    "project": status.Status,
    "checkpoint": checkpoints.CheckpointDetail,
    "completion": completion.Completion,
    "deletion": deletion.Deletion,
    "project-waits": ProjectWaits,
    "generated-files": generated_files.Record,
    "project-action": action_types.Action,
    "project-action-result": action_types.ActionResult,
    "message": records.Message,
}
NAMES = [*SHAPES, "config"]


def text(name):
    if name == "config":
        schema = config_with_agents()
    else:
        draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema = draft | msgspec.json.schema(SHAPES[name])
    return json.dumps(schema, indent=1) + "\n"


def config_with_agents():
    """The config schema is written by hand, except for the three places that name agents."""
    schema = json.loads((FOLDER / "config.schema.json").read_bytes())
    folders, supervisor = schema["properties"]["folders"], schema["properties"]["supervisor"]
    by_agent = {kind.name: {"$ref": "#/$defs/folders"} for kind in KINDS}
    folders["properties"] = {"state": folders["properties"]["state"], **by_agent}
    workers = [kind.name for kind in KINDS if kind.headless]
    supervisor["properties"]["agent"] = {"title": " or ".join(workers), "enum": workers}
    commands = {name: {"$ref": "#/$defs/command"} for name in workers}
    supervisor["properties"]["commands"]["properties"] = commands
    return schema


if __name__ == "__main__":
    for name in NAMES:
        (FOLDER / f"{name}.schema.json").write_text(text(name))
