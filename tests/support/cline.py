"""Writes Cline's files in the scratch home, overwriting each as Cline does."""

import json
import os
import time
from pathlib import Path

from agentgauge.agents import editors
from agentgauge.model.times import to_iso
from tests.support.systems import REPO


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), "utf-8")


class Clocked:
    def __init__(self):
        self.millis = int(time.time() - 60) * 1000

    def tick(self):
        self.millis += 100
        return self.millis


class ClineSession(Clocked):
    def __init__(self, own="1700000000000_abcde", model="demo-model", **manifest):
        super().__init__()
        self.own, self.id, self.model, self.messages = own, f"cline:{own}", model, []
        self.folder = Path.home() / ".cline/data/sessions" / own
        self.path = self.folder / f"{own}.messages.json"
        self.manifest = {"source": "cli", "pid": os.getpid(), "started_at": to_iso(time.time())}
        self.update(**{"status": "idle", "cwd": REPO, "model": model} | manifest)
        self.save()

    def update(self, **fields):
        self.manifest |= fields
        save(self.folder / f"{self.own}.json", self.manifest)
        return self

    def save(self):
        save(self.path, {"version": 1, "messages": self.messages, "system_prompt": "Help."})
        return self

    def add(self, role, *blocks, **fields):
        key = f"msg_{self.path.name}_{len(self.messages)}"
        self.messages.append(
            {"id": key, "role": role, "content": blocks, "ts": self.tick()} | fields
        )
        return self.save()

    def prompt(self, text="Fix the cart"):
        return self.say("user", f'<user_input mode="act">{text}</user_input>')

    def say(self, role, text, **fields):
        return self.add(role, {"type": "text", "text": text}, **fields)

    def reply(self, tokens, text="Done.", **counts):
        return self.say("assistant", text, **self._usage(tokens, counts))

    def call(self, tokens, tool, given):
        block = {"type": "tool_use", "id": "call_1", "name": tool, "input": given}
        return self.add("assistant", block, **self._usage(tokens, {}))

    def result(self, content, **fields):
        block = {"type": "tool_result", "tool_use_id": "call_1", "content": content}
        return self.add("user", block | fields)

    def compact(self, summary="The cart is half fixed."):
        notes = {"kind": "compaction_summary", "summary": summary, "generatedAt": self.tick()}
        kept = {"role": "user", "content": [{"type": "text", "text": summary}], "metadata": notes}
        save(self.folder / f"{self.own}.compaction.json", {"messages": [kept, *self.messages[-1:]]})
        return self

    def subagent(self, name="agent_1"):
        child = ClineSession(self.own, **self.manifest)
        self.save()
        child.id, child.path = f"cline:{name}", self.folder / f"{name}.messages.json"
        return child

    def _usage(self, tokens, counts):
        metrics = {"inputTokens": tokens, "outputTokens": 10} | counts
        return {"modelInfo": {"id": self.model, "provider": "any"}, "metrics": metrics}


class ClineTask(Clocked):
    """Follows the source of the extension's release 3.89, which has never been run here."""

    def __init__(self, own="1700000000000", provider="anthropic", is_listed=True):
        super().__init__()
        self.own, self.id, self.items = own, f"cline:{own}", []
        self.model = {"providerId": provider, "modelId": "claude-sonnet-4-6"}
        self.root = editors.default_user_folder() / "globalStorage/saoudrizwan.claude-dev"
        self.path = self.root / "tasks" / own / "ui_messages.json"
        if is_listed:
            save(
                self.root / "state/taskHistory.json", [{"id": own, "cwdOnTaskInitialization": REPO}]
            )
        self.add("say", "task", "Fix the cart")

    def add(self, how, kind, text="", **fields):
        text = text if isinstance(text, str) else json.dumps(text)
        item = {"ts": self.tick(), "type": how, how: kind, "text": text, "modelInfo": self.model}
        self.items.append(item | fields)
        save(self.path, self.items)
        return self

    def request(self, tokens, sent="", **counts):
        usage = {"request": sent, "tokensIn": tokens, "tokensOut": 100} | counts
        return self.add("say", "api_req_started", usage)
