"""Fuzzes our parsers with atheris: `make fuzz`. What it finds is saved in test-output/fuzz/."""

import json
import random
import subprocess
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agentgauge"]):
    from tests.fuzz import targets

ODD = [None, True, -1, 0, 1e308, 2**70, "", " ", "\ud83d", "\0", "-", [], [None], [[]], {}, {"": 1}]


def mutate(data, most, seed):
    """Most changes of bytes only break the JSON, so most of the time this changes one value."""
    chance, lines = random.Random(seed), data.split(b"\n")
    place = chance.randrange(len(lines))
    try:
        record = [json.loads(lines[place])]
    except (ValueError, RecursionError):
        record = None
    if record is None or chance.random() < 0.3:
        return atheris.Mutate(data, most)
    holder, key = record, 0
    while isinstance(inner := holder[key], dict | list) and inner and chance.random() < 0.9:
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        holder, key = inner, chance.choice(keys)
    if isinstance(holder[key], str) and chance.random() < 0.6:
        text = holder[key].encode("utf-8", "replace")
        holder[key] = atheris.Mutate(text, len(text) + 20).decode("utf-8", "replace")
    else:
        holder[key] = chance.choice(ODD)
    lines[place] = json.dumps(record[0], separators=(",", ":")).encode()
    return b"\n".join(lines)[:most]


def fuzz(seconds, name):
    corpus = Path("test-output/fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets.seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={corpus}-"]
    options += ["-verbosity=0", "-print_final_stats=1"]
    atheris.Setup(
        ["fuzz", str(corpus), *options],
        lambda data: targets.check(name, data),
        custom_mutator=mutate,
    )
    atheris.Fuzz()


def main(seconds="60", name=None):
    if name:
        return fuzz(seconds, name)
    runs = [[sys.executable, "-m", "tests.fuzz", seconds, name] for name in targets.NAMES]
    return sum(subprocess.run(run, env={"HOME": "test-output"}).returncode != 0 for run in runs)


sys.exit(main(*sys.argv[1:]))
