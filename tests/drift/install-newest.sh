#!/usr/bin/env bash
# Installs the newest release of each agent into .drift, apart from the pinned ones in .tools.
set -euo pipefail
cd "$(dirname "$0")/../.."

TOOLS=$PWD/.tools
NEWEST=$PWD/.drift
# The harness needs tmux, and the Node that code-server brings.
[[ -x $TOOLS/code-server/bin/node ]] || tests/real/install-programs.sh

# The folders have the names that tests/real/install-programs.sh gives them.
install_newest() {
  local folder=$NEWEST/$1
  shift
  npm install --prefix "$folder" --save-exact --no-package-lock --no-audit --no-fund \
    --loglevel=error "${@/%/@latest}"
}

mkdir -p "$NEWEST"
echo "*" >"$NEWEST/.gitignore"
install_newest agents @anthropic-ai/claude-code @openai/codex
# Where npm blocks install scripts, Claude Code's command is a placeholder until this one runs.
node "$NEWEST/agents/node_modules/@anthropic-ai/claude-code/install.cjs"
install_newest opencode-1 opencode-ai
install_newest opencode-2 @opencode/cli
install_newest copilot @github/copilot
PATH=$TOOLS/code-server/bin:$PATH install_newest gemini-qwen @google/gemini-cli @qwen-code/qwen-code
install_newest kilo @kilocode/cli-linux-x64
PATH=$TOOLS/code-server/bin:$PATH install_newest pi @earendil-works/pi-coding-agent
PATH=$TOOLS/code-server/bin:$PATH install_newest cline cline
