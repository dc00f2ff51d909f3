"""Stands in for `codex exec --json`, for tests that need no real agent.

It runs the prompt's line that begins with `run:` as a shell command, with the rest of the prompt
in $PROMPT. Output such as `tokens 240000` is logged as a request, and the rest is its reply.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.support.logs import CodexLog


def emit(**event):
    print(json.dumps(event), flush=True)


def main():
    if "exec" not in sys.argv:
        return 2
    prompt = sys.stdin.read()
    with (Path.home() / "prompts.jsonl").open("a") as prompts:
        print(json.dumps({"prompt": prompt, "arguments": sys.argv[1:]}), file=prompts)
    log = CodexLog(os.getpid() % 0x10000, os.getcwd(), source="exec", originator="codex_exec")
    log.prompt(prompt)
    emit(type="thread.started", thread_id=log.thread)
    script = re.findall(r"(?m)^run: (.*)", prompt)[-1]
    environment, reply = os.environ | {"PROMPT": prompt.replace(script, "")}, ""
    with subprocess.Popen(script, shell=True, env=environment, stdout=-1, text=True) as shell:
        for line in shell.stdout:
            if line.startswith("tokens "):
                log.count(int(line.split()[1]))
            else:
                reply += line
    if shell.returncode:
        emit(type="turn.failed", error={"message": reply})
        return 1
    log.done()
    emit(type="item.completed", item={"type": "agent_message", "text": reply})
    return 0


sys.exit(main())
