"""The tasks of the older generation of Cline's extension, constructed from its source."""

import json

import pytest

from agentgauge.model.actions import Edit, Read, Shell
from agentgauge.model.events import Compaction, Prompt, Reply, ToolCall, ToolResult, Topic
from agentgauge.model.handoff_events import Summary
from tests.support import product
from tests.support.cline import ClineTask
from tests.support.systems import REPO


def test_the_gauge_is_the_sum_of_the_last_request_that_has_counts():
    task = ClineTask().request(900, cacheReads=40_000, cacheWrites=9000)
    task.add("say", "api_req_started", {"request": "Loading..."})
    row = product.only()
    assert (row["id"], row["title"], row["project"]) == (task.id, "Fix the cart", REPO)
    assert (row["surface"], row["state"]) == ("panel", "working")
    assert product.figures("tokens", "percent", "compactAt") == (50_000, 25, 160_000)


def test_a_task_that_is_not_listed_takes_its_folder_from_its_request():
    ClineTask(is_listed=False).request(900, f"\n# Current Working Directory ({REPO}) Files\na.py")
    assert product.only()["project"] == REPO


@pytest.mark.parametrize(
    ("how", "kind", "fields", "expected"),
    [
        ("ask", "command", {}, ("waiting", "permission")),
        ("ask", "command", {"partial": True}, ("working", None)),
        ("ask", "command", {"commandCompleted": True}, ("working", None)),
        ("say", "command", {}, ("working", None)),
        ("ask", "command_output", {}, ("working", None)),
        ("ask", "followup", {}, ("waiting", "question")),
        ("ask", "completion_result", {}, ("idle", None)),
        ("ask", "plan_mode_respond", {}, ("idle", None)),
        ("ask", "api_req_failed", {}, ("idle", "error")),
        ("ask", "resume_task", {}, ("idle", "interrupted")),
    ],
)
def test_the_state(how, kind, fields, expected):
    ClineTask().request(900).add(how, kind, "make", **fields).add("say", "checkpoint_created")
    assert product.state() == expected


def test_an_approval_names_its_command_and_the_checklist_is_the_plan():
    task = ClineTask().request(900).add("say", "task_progress", "- [x] Read\n- [ ] Fix\n- [ ] Test")
    task.add("ask", "command", "rm notesREQ_APP")
    row = product.only()
    assert row["text"]["activity"] == "needs permission: rm notes"
    assert row["plan"] == {"done": 1, "total": 3, "current": "Fix"}


@pytest.mark.parametrize(("provider", "uncached"), [("anthropic", 9000), ("openai", 1000)])
def test_spend(provider, uncached):
    task = ClineTask(provider=provider).request(9000, cacheReads=8000)
    task.add("say", "subagent_usage", {"tokensIn": 500, "tokensOut": 5})
    task.add("say", "deleted_api_reqs", {"tokensIn": 70_000})
    spent = [(one.input, one.cache_read, one.output, one.aside) for one in product.requests()]
    assert spent == [(uncached, 8000, 100, False), (500, 0, 5, True)]


def test_the_report_says_that_a_restore_deleted_requests():
    task = ClineTask().request(9000).add("say", "deleted_api_reqs", {"tokensIn": 70_000})
    task.add("say", "deleted_api_reqs", {"tokensIn": 0})
    report = json.loads(product.run("usage", "--json").stdout)
    assert report["total"]["inputTokens"] == 9000
    assert [(one["kind"], one["count"]) for one in report["omissions"]] == [("restore", 1)]


def test_calls_get_their_results_from_the_next_request():
    change = "------- SEARCH\n1\n=======\n2\n+++++++ REPLACE"
    task = ClineTask().request(900).add("say", "tool", {"tool": "readFile", "path": "a.py"})
    task.add("ask", "command", "make")
    task.request(
        1000,
        "[read_file for 'a.py'] Result:\n1\n\n[execute_command for 'make'] Result:\n"
        "Command failed with exit code 2.\n\n<environment_details>\nMore",
    )
    task.add("ask", "tool", {"tool": "editedExistingFile", "path": "a.py", "content": change})
    task.request(1100, "[replace_in_file for 'a.py'] Result:\nThe user denied this operation.")
    task.add("ask", "followup", {"question": "Why?"}).add("say", "user_feedback", "Tax")
    task.request(1200, "[ask_followup_question for 'Why?'] Result:\n<answer>\nTax\n</answer>")
    task.add("say", "completion_result", "Done.HAS_CHANGES").add("say", "user_feedback", "Thanks")
    calls, results = (product.events(Topic.CONVERSATION, kind) for kind in (ToolCall, ToolResult))
    actions = [call.actions for call in calls[:3]]
    assert actions == [(Read("a.py"),), (Shell("make"),), (Edit("a.py", "1\n", "2\n"),)]
    assert [result.key for result in results] == [call.key for call in calls]
    assert [(one.size, one.failed, one.refused, one.user_words) for one in results] == [
        (1, False, False, ""),
        (32, True, False, ""),
        (31, True, True, ""),
        (22, False, False, "Tax"),
    ]
    said = [one.text for one in product.events(Topic.CONVERSATION, Prompt | Reply)]
    assert said == ["Fix the cart", "Done.", "Thanks"]


def test_a_summary_is_a_compaction():
    ClineTask().request(150_000).add("say", "tool", {"tool": "summarizeTask", "content": "So far"})
    assert product.figures("tokens") == (None,)
    assert [one.automatic for one in product.events(Topic.GAUGE, Compaction)] == [True]
    assert [one.text for one in product.events(Topic.CONVERSATION, Summary)] == ["So far"]


def test_a_cut_file_gives_its_complete_items():
    task = ClineTask().request(900).request(5000)
    task.path.write_bytes(task.path.read_bytes()[:-20])
    assert product.figures("tokens") == (1000,)
