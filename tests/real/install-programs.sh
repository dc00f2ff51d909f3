#!/usr/bin/env bash
# Installs what is missing of the programs that tests/real drives, on a Debian-like Linux.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/support/installing.sh

TOOLS=$PWD/.tools

install_from_npm() {
  local folder=$TOOLS/$1 package
  shift
  for package in "$@"; do
    grep -qsF "\"version\": \"${package##*@}\"" "$folder/node_modules/${package%@*}/package.json" ||
      npm install --prefix "$folder" --save-exact --no-package-lock --no-audit --no-fund \
        --loglevel=error "$@"
  done
}

# The tests have no network, so what an install would download is fetched beforehand.
download_wheels() {
  [[ $TOOLS/wheels/ready -nt pyproject.toml ]] && return
  local pip=(.venv/bin/python -m pip --quiet --disable-pip-version-check)
  "${pip[@]}" wheel --wheel-dir "$TOOLS/wheels" ".[all]" hatchling pip
  rm "$TOOLS"/wheels/agentgauge-*
  .venv/bin/python -m venv "$TOOLS/installers"
  "${pip[@]}" --python "$TOOLS/installers/bin/python" install "pipx>=1.7,<2" "uv>=0.8"
  touch "$TOOLS/wheels/ready"
}

finish_agents() {
  local agent
  # Where npm blocks install scripts, Claude Code's command is a placeholder until this one runs.
  runs claude || node "$TOOLS/agents/node_modules/@anthropic-ai/claude-code/install.cjs"
  for agent in claude codex; do
    runs "$agent" || fail "$agent does not run: delete .tools/agents and run this again."
  done
}

# These releases lie on both sides of changes to the windows, and each gets a folder.
install_older_claude() {
  local version folder
  for version in 2.1.112 2.1.219 2.1.300; do
    folder=claude-$version
    install_from_npm "$folder" "@anthropic-ai/claude-code@$version"
    runs claude "$folder" || node "$TOOLS/$folder/node_modules/@anthropic-ai/claude-code/install.cjs"
    runs claude "$folder" || fail "Claude Code $version does not run: delete .tools/$folder."
  done
}

# Asks an agent for its version, away from the user's home, keys and network.
runs() {
  local home status=0 isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-root-user)
  "${isolate[@]}" true || fail "These tests need network namespaces: allow them, or run as root."
  home=$(mktemp --directory)
  "${isolate[@]}" env -i HOME="$home" PATH="$PATH" \
    "$TOOLS/${2:-agents}/node_modules/.bin/$1" --version >/dev/null 2>&1 || status=$?
  rm -rf "$home"
  return "$status"
}

install_system_packages chromium tmux iproute2 fonts-dejavu-core fonts-liberation bubblewrap socat \
  xvfb xdotool dbus dunst libnotify-bin curl jq systemd zsh
install_from_conda code-server 4.114.0
install_from_conda nvim 0.12.2
install_from_conda actionlint 1.7.12
install_from_conda redis-server 8.8.0
install_from_conda prometheus 2.34.0
install_from_conda powershell 7.6.6
download_wheels
install_from_npm agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
finish_agents
install_older_claude
# Its two major versions have the same command, so each gets a folder.
install_from_npm opencode-1 opencode-ai@1.19.5
install_from_npm opencode-2 @opencode/cli@2.2.5
install_from_npm copilot @github/copilot@1.0.102
# This release keeps its usage only in a database.
install_from_npm copilot-1.0.80 @github/copilot@1.0.80
# Both need Node 22, which code-server brings.
PATH=$TOOLS/code-server/bin:$PATH install_from_npm gemini-qwen \
  @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4
# Kilo's launcher has no release of this number, so the program comes from its own package.
install_from_npm kilo @kilocode/cli-linux-x64@7.7.9
PATH=$TOOLS/code-server/bin:$PATH install_from_npm pi @earendil-works/pi-coding-agent@1.10.0
PATH=$TOOLS/code-server/bin:$PATH install_from_npm cline cline@3.0.76
