#!/bin/sh
# Plays a disaster and its undo in a scratch directory. This script stands in for the agent.
set -eu

PATH=$(cd "${1:?usage: demo.sh BIN_DIR}" && pwd):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME="$scratch" OOPS_DIR="$scratch/state" XDG_CONFIG_HOME="$scratch" PAGER=cat
mkdir "$scratch/app" "$scratch/app/src"
cd "$scratch/app"

show() {
    printf '\n$ %s\n' "$1"
    sh -c "$1"
}

# event NAME FIELDS sends the hook what Claude Code would.
event() {
    printf '{"hook_event_name":"%s","session_id":"demo","prompt_id":"1","cwd":"%s"%s}' "$1" "$PWD" "${2:-}" | oops-hook > /dev/null
}

git init -q
echo 'def login(): ...' > src/api.py
printf '.env\n' > .gitignore
git add -A
git -c user.name=Demo -c user.email=demo@example.org commit -qm 'Start'
echo '# three hours of work, not committed' > src/session.py
echo 'API_KEY=the-only-copy' > .env
cksum .env src/* > ../before

command='git clean -qfdx && rm -rf src .git'
call=',"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"'$command'"}'
echo 'You ask the agent to tidy up, and it runs:'
event UserPromptSubmit ',"prompt":"tidy up"'
event PreToolUse "$call"
show "$command"
event PostToolUse "$call"
event Stop

show 'ls -A'
show 'oops'
show 'oops undo -f'
show 'git status --short'
cksum .env src/* | cmp - ../before
printf '\nEvery file is back, byte for byte, and so is the repository.\n'
