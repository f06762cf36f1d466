"""Run the real Claude Code against a scripted model, in the working directory.

    python3 claude.py CLIENT [ARGUMENT]... < SCRIPT

The client reads $HOME/.claude and really runs the hooks and the tools, so both directories must be
scratch ones. It gets a dummy key and no network but the model. SCRIPT is the turns of one conversation:

    [{"prompt": "clean up", "steps": [
        {"tool": "Bash", "input": {"command": "rm a"}},
        {"tool": "Agent", "input": {"description": "d", "prompt": "unique text"}, "steps": [...]}]},
     {"prompt": "again", "steps": [{"http_error": 400}]}]

A step is one reply of the model: a call, or an error. A call with "steps" of its own scripts a
subagent. A turn with "interrupt_when": PATH is interrupted once that file exists.

Prints a list with, for each turn:
    calls     [{tool, input, is_error, result}], as the model saw them
    context   each system, user and tool-result text that the model had not seen before
    requests  the number of model calls
    notices   what the client showed the user beside the conversation
    result    the turn's last words
"""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterable, Iterator

from loopback import Json, bare_environment, isolate, serve

PATIENCE_SECONDS = 300


def texts(content: str | list[Json] | None) -> list[str]:
    """Every piece of text in a message's content."""
    if isinstance(content, str):
        return [content]
    return [text for block in content or [] for text in texts(block.get("text") or block.get("content"))]


class Model:
    """Plays the current turn, and records what it is sent."""

    def __init__(self) -> None:
        self.calls: dict[str, Json] = {}
        self.subagents: dict[str, Json] = {}
        self.seen: set[str] = set()
        self.begin({})

    def begin(self, turn: Json) -> None:
        self.turn = turn
        self.report: Json = {"calls": [], "context": [], "requests": 0, "notices": []}

    def respond(self, path: str, request: Json) -> Iterable[Json] | int:
        if path != "/v1/messages":
            return 404
        block = self.reply(request) if request.get("tools") else {"type": "text", "text": "a title"}
        return block if isinstance(block, int) else stream(request["model"], block)

    def record(self, request: Json) -> None:
        self.report["requests"] += 1
        sent = [message["content"] for message in request["messages"] if message["role"] != "assistant"]
        for content in [request.get("system"), *sent]:
            self.report["context"] += [text for text in texts(content) if text not in self.seen]
            self.seen.update(texts(content))
            for block in content if isinstance(content, list) else []:
                if block.get("tool_use_id") in self.calls:
                    self.calls.pop(block["tool_use_id"]).update(
                        is_error=bool(block.get("is_error")), result="\n".join(texts(block.get("content")))
                    )

    def reply(self, request: Json) -> Json | int:
        self.record(request)
        opening = [text.strip() for text in texts(request["messages"][0]["content"])]
        script = next((call for prompt, call in self.subagents.items() if prompt in opening), self.turn)
        if not script.get("steps"):
            return {"type": "text", "text": script.get("text", "done")}
        if "http_error" in script["steps"][0]:  # It stays, so that retries fail too.
            return int(script["steps"][0]["http_error"])
        call, call_id = script["steps"].pop(0), "toolu_" + uuid.uuid4().hex[:24]
        if "steps" in call:
            call["input"].setdefault("run_in_background", False)
            self.subagents[call["input"]["prompt"]] = call
        self.calls[call_id] = {"tool": call["tool"], "input": call["input"]}
        self.report["calls"].append(self.calls[call_id])
        return {"type": "tool_use", "id": call_id, "name": call["tool"], "input": call["input"]}


def stream(model: str, block: Json) -> Iterator[Json]:
    """The events of a reply with one block."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_" + uuid.uuid4().hex[:24], "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    if block["type"] == "text":
        start, stop = {**block, "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": block["text"]}
    else:
        start, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "content_block_start", "index": 0, "content_block": start}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def environment(model: Model) -> dict[str, str]:
    return {
        **bare_environment(),
        "ANTHROPIC_API_KEY": "dummy-key",
        "ANTHROPIC_BASE_URL": serve(model.respond),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def play(client: "subprocess.Popen[str]", turn: Json, report: Json) -> Json:
    def send(**message: object) -> None:
        print(json.dumps(message), file=client.stdin, flush=True)

    def interrupt() -> None:
        while not os.path.exists(turn["interrupt_when"]):
            time.sleep(0.05)
        send(type="control_request", request_id="1", request={"subtype": "interrupt"})

    send(type="user", message={"role": "user", "content": turn["prompt"]})
    if "interrupt_when" in turn:
        threading.Thread(target=interrupt, daemon=True).start()
    for message in (json.loads(line) for line in client.stdout or [] if line.startswith("{")):
        if message["type"] == "system" and message.get("subtype") != "init":
            report["notices"].append(message)
        if message["type"] == "result":
            return {**report, "result": message.get("result")}
    sys.exit("the client exited before the turn ended")


def main() -> None:
    isolate()
    model, reports = Model(), []
    command = [sys.argv[1], "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    command += ["--allowedTools", "Bash,Read,Write,Edit,Agent", "--permission-mode", "acceptEdits", *sys.argv[2:]]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment(model)) as client:
        watchdog = threading.Timer(PATIENCE_SECONDS, client.kill)
        watchdog.daemon = True
        watchdog.start()
        for turn in json.load(sys.stdin):
            model.begin(turn)
            reports.append(play(client, turn, model.report))
        client.communicate()
    print(json.dumps(reports))


if __name__ == "__main__":
    main()
