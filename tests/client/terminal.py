"""Drive the terminal UI of the real Claude Code, in tmux, against the scripted model of claude.py.

    python3 terminal.py CLIENT < SCRIPT

As with claude.py, $HOME and the working directory must be scratch ones. SCRIPT is a list of actions:

    {"type": TEXT, "steps": [...]}       send a prompt, and wait for the end of its turn
    {"type": TEXT, "until": PATTERN}     send a command, and wait for the screen to match
    {"copy": PATTERN, "until": PATTERN}  the same, with the last match on the screen as the command
    {"keys": [KEY, ...], "until": ...}   press keys, by tmux's names for them

Prints a list with, for each action, {"screen": the text at its end, "sent": the texts of the model's last request}.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from claude import Model, environment, texts
from loopback import Json, isolate

PATIENCE_SECONDS = 120
READY = "accept edits on"


class RememberingModel(Model):
    def __init__(self) -> None:
        super().__init__()
        self.sent: list[str] = []

    def record(self, request: Json) -> None:
        super().record(request)
        self.sent = [text for message in request["messages"] for text in texts(message["content"])]


class Terminal:
    def __init__(self, env: dict[str, str]) -> None:
        self.env = env

    def tmux(self, *words: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", os.path.join(self.env["TMPDIR"], "tmux"), *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p", "-J")

    def wait(self, what: str, is_there: Callable[[str], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_there(screen := self.screen()):
            if time.monotonic() > deadline:
                sys.exit(f"waited in vain for {what!r}:\n{screen}")
            time.sleep(0.1)

    def settle(self) -> None:
        """Wait until the client is idle. While it works, its spinner turns."""
        last = None
        while (screen := self.screen()) != last:
            last = screen
            time.sleep(0.7)

    def send(self, text: str) -> None:
        self.tmux("send-keys", "-l", text)
        self.settle()
        self.tmux("send-keys", "Enter")


def skip_the_welcome(key: str) -> None:
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [key], "rejected": []},
        "projects": {os.getcwd(): {"hasTrustDialogAccepted": True}},
    }
    Path.home().joinpath(".claude.json").write_text(json.dumps(answers))


def act(terminal: Terminal, model: RememberingModel, action: Json, number: int) -> Json:
    last_words = f"Reply {number} ends."
    model.begin({**action, "text": last_words})
    if "keys" in action:
        for key in action["keys"]:
            terminal.tmux("send-keys", key)
            terminal.settle()
    elif "copy" in action:
        terminal.send(re.findall(action["copy"], terminal.screen())[-1])
    else:
        terminal.send(action["type"])
    pattern = action.get("until", last_words)
    terminal.wait(pattern, lambda screen: re.search(pattern, screen))
    terminal.settle()
    return {"screen": terminal.screen(), "sent": model.sent}


def main() -> None:
    isolate()
    model = RememberingModel()
    terminal = Terminal(environment(model))
    skip_the_welcome(terminal.env["ANTHROPIC_API_KEY"])
    client = [sys.argv[1], "--allowedTools", "Bash,Read,Write,Edit", "--permission-mode", "acceptEdits"]
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "150", *client)
    try:
        terminal.wait(READY, lambda screen: READY in screen)
        terminal.settle()
        reports = [act(terminal, model, action, number) for number, action in enumerate(json.load(sys.stdin))]
        terminal.tmux("set-option", "remain-on-exit", "on")
        terminal.send("/exit")
        terminal.wait("the client's end", lambda screen: "claude --resume" in screen)
    finally:
        terminal.tmux("kill-server")
    print(json.dumps(reports))


if __name__ == "__main__":
    main()
