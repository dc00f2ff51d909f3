#!/usr/bin/env bash
# Installs what is missing of the programs that tests/real drives, on a Debian-like Linux.
set -euo pipefail
cd "$(dirname "$0")/../.."

CODE_SERVER=4.114.0
NEOVIM=0.12.2
AGENTS=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
GEMINI_QWEN=(@google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4)
TOOLS=$PWD/.tools

fail() {
  echo "$1" >&2
  exit 1
}

install_system_packages() {
  local missing=() sudo=() package
  for package in chromium tmux iproute2 fonts-dejavu-core fonts-liberation; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update --quiet
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --quiet --yes --no-install-recommends "${missing[@]}"
}

install_from_conda() {
  compgen -G "$TOOLS/$1/conda-meta/$1-$2-*.json" >/dev/null && return
  command -v micromamba >/dev/null ||
    fail "Install micromamba, which these tests use to get $1, and run this again."
  rm -rf "${TOOLS:?}/$1"
  micromamba create --yes --quiet --prefix "$TOOLS/$1" \
    --override-channels --channel conda-forge "$1=$2"
}

install_agents() {
  local agent missing=0 claude=$TOOLS/agents/node_modules/@anthropic-ai/claude-code
  for agent in "${AGENTS[@]}"; do
    grep -qsF "\"version\": \"${agent##*@}\"" "$TOOLS/agents/node_modules/${agent%@*}/package.json" ||
      missing=1
  done
  if ((missing)); then
    npm install --prefix "$TOOLS/agents" --save-exact --no-package-lock --no-audit --no-fund \
      --loglevel=error "${AGENTS[@]}"
  fi
  # Where npm blocks install scripts, Claude Code's command is a placeholder until this one runs.
  runs claude || node "$claude/install.cjs"
  for agent in claude codex; do
    runs "$agent" || fail "$agent does not run: delete .tools/agents and run this again."
  done
}

# Both need Node 22, which code-server brings.
install_gemini_qwen() {
  local agent folder=$TOOLS/gemini-qwen
  for agent in "${GEMINI_QWEN[@]}"; do
    grep -qsF "\"version\": \"${agent##*@}\"" "$folder/node_modules/${agent%@*}/package.json" ||
      PATH=$TOOLS/code-server/bin:$PATH npm install --prefix "$folder" --save-exact \
        --no-package-lock --no-audit --no-fund --loglevel=error "${GEMINI_QWEN[@]}"
  done
}

# Asks an agent for its version, away from the user's home, keys and network.
runs() {
  local home status=0 isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-root-user)
  "${isolate[@]}" true || fail "These tests need network namespaces: allow them, or run as root."
  home=$(mktemp --directory)
  "${isolate[@]}" env -i HOME="$home" PATH="$PATH" \
    "$TOOLS/agents/node_modules/.bin/$1" --version >/dev/null 2>&1 || status=$?
  rm -rf "$home"
  return "$status"
}

install_system_packages
install_from_conda code-server "$CODE_SERVER"
install_from_conda nvim "$NEOVIM"
install_agents
install_gemini_qwen
