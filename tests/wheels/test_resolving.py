"""The installer's options find a wheel of every dependency, for each system and each Python.

This asks the package index, so neither `make test` nor tests/real can hold it.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from scripts.install import wheel_options

ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools/installers/bin/uv"
PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
SYSTEMS = [
    f"{processor}-{system}"
    for system in ("apple-darwin", "pc-windows-msvc", "manylinux_2_28", "unknown-linux-musl")
    for processor in ("x86_64", "aarch64")
]
# Each test gets a clean environment, and these variables tell uv how to reach the index.
_INDEX_VARIABLES = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX_URL|NATIVE_TLS)|SSL_CERT_\w+|(?i:\w+_proxy)"
)
INDEX_ACCESS = {name: os.environ[name] for name in filter(_INDEX_VARIABLES.fullmatch, os.environ)}


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("uv")


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_core_and_the_extras_resolve(system, python, cache):
    command = [UV, "pip", "compile", ROOT / "pyproject.toml", "--extra", "all"]
    command += ["--python-platform", system, "--python-version", python]
    command += ["--python", sys.executable, "--cache-dir", cache]
    command += wheel_options(is_musl=system.endswith("musl"))
    done = subprocess.run(command, env=os.environ | INDEX_ACCESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["all"]]
    names = {re.match(r"[\w-]+", one)[0] for one in wanted if ";" not in one}
    assert names <= set(re.findall(r"(?m)^([\w-]+)==", done.stdout))
