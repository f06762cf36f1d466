"""Run one turn of the real Codex CLI or Gemini CLI against a scripted model, in the working directory.

    python3 others.py codex|gemini CLIENT < TURN

TURN is {"prompt": TEXT, "steps": [{"tool": NAME, "input": VALUE}, ...]}, one call for each reply of the
model. As with claude.py, $HOME and the working directory must be scratch ones.

Prints {"context": the last request to the model, "output": what the client printed}.
"""

import json
import subprocess
import sys
from collections.abc import Iterable

from loopback import Json, bare_environment, isolate, serve

PATIENCE_SECONDS = 300


class Model:
    def __init__(self, steps: list[Json]) -> None:
        self.steps = steps
        self.context: Json = {}

    def codex(self, path: str, request: Json) -> Iterable[Json] | int:
        if path != "/v1/responses":
            return 404
        self.context = request
        item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        if self.steps:
            step = self.steps.pop(0)
            item = {"call_id": f"call_{len(self.steps)}", "name": step["tool"]}
            if isinstance(step["input"], str):
                item.update(type="custom_tool_call", input=step["input"])
            else:
                item.update(type="function_call", arguments=json.dumps(step["input"]))
        response = {"id": f"response_{len(self.steps)}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]

    def gemini(self, path: str, request: Json) -> Iterable[Json] | int:
        if not path.endswith(":streamGenerateContent"):
            return 404
        self.context = request
        part: Json = {"text": "done"}
        if self.steps:
            step = self.steps.pop(0)
            part = {"functionCall": {"name": step["tool"], "args": step["input"]}}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def main() -> None:
    isolate()
    (host, client), turn = sys.argv[1:], json.load(sys.stdin)
    model, env = Model(turn["steps"]), bare_environment()
    if host == "codex":
        provider = f'{{name="mock", base_url="{serve(model.codex)}/v1", wire_api="responses"}}'
        command = [client, "exec", "-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"]
        # Nobody is there to approve a call, or to trust the hooks in /hooks.
        command += ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", turn["prompt"]]
    else:
        env.update(GEMINI_API_KEY="dummy-key", GOOGLE_GEMINI_BASE_URL=serve(model.gemini))
        command = [client, "--yolo", "--skip-trust", "--model", "gemini-2.5-pro", "--prompt", turn["prompt"]]
    done = subprocess.run(
        command, env=env, input="", capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )
    if done.returncode:
        sys.exit(f"{host} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    print(json.dumps({"context": model.context, "output": done.stdout + done.stderr}))


if __name__ == "__main__":
    main()
