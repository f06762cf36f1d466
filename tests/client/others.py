"""Run one turn of the real client of an agent against a scripted model, in the working directory.

    python3 others.py codex|copilot|gemini|opencode|qwen CLIENT < TURN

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

    def chat(self, path: str, request: Json) -> Iterable[Json] | Json | int:
        """OpenAI's chat completions. A request with no tools is for a title or the like."""
        if not path.endswith("/chat/completions"):
            return 404
        message: Json = {"role": "assistant", "content": "done"}
        if request.get("tools"):
            self.context = request
        if request.get("tools") and self.steps:
            step = self.steps.pop(0)
            function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
            call = {"index": 0, "id": f"call_{len(self.steps)}", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply: Json = {"id": f"reply_{len(self.steps)}", "created": 0, "model": "mock", "usage": usage}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return {**reply, "object": "chat.completion", "choices": [choice]}
        choices: list[Json] = [{"delta": message, "finish_reason": None}, {"delta": {}, "finish_reason": finish}]
        return [{**reply, "object": "chat.completion.chunk", "choices": [{"index": 0, **it}]} for it in choices]


def prepare(host: str, prompt: str, model: Model) -> tuple[list[str], dict[str, str]]:
    """A client's arguments, and what it needs in its environment."""
    if host == "codex":
        provider = f'{{name="mock", base_url="{serve(model.codex)}/v1", wire_api="responses"}}'
        words = ["exec", "-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"]
        # Nobody is there to approve a call, or to trust the hooks in /hooks.
        return [*words, "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", prompt], {}
    if host == "gemini":
        env = {"GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": serve(model.gemini)}
        return ["--yolo", "--skip-trust", "--model", "gemini-2.5-pro", "--prompt", prompt], env
    url = serve(model.chat) + "/v1"
    if host == "copilot":
        env = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "mock"}
        return ["-p", prompt, "--allow-all"], {**env, "COPILOT_ALLOW_ALL": "true"}
    if host == "qwen":
        env = {"OPENAI_API_KEY": "dummy-key", "OPENAI_BASE_URL": url, "OPENAI_MODEL": "mock"}
        return ["--auth-type", "openai", "--yolo", "-p", prompt], env
    mock = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"mock": {}}}
    # It would put quotes around an argument that has a space.
    return ["run", *prompt.split()], {
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"provider": {"mock": mock}, "model": "mock/mock", "permission": "allow"}
        ),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "npm_config_offline": "true",
    }


def main() -> None:
    isolate()
    (host, client), turn = sys.argv[1:], json.load(sys.stdin)
    model = Model(turn["steps"])
    words, own_env = prepare(host, turn["prompt"], model)
    command, env = [client, *words], {**bare_environment(), **own_env}
    done = subprocess.run(
        command, env=env, input="", capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )
    if done.returncode:
        sys.exit(f"{host} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    print(json.dumps({"context": model.context, "output": done.stdout + done.stderr}))


if __name__ == "__main__":
    main()
