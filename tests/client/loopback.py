"""A scripted stand-in for a model's API, on loopback in a network namespace that has nothing else."""

import fcntl
import http.server
import json
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

Json = dict[str, Any]
# From a request's path and body to the events of a streamed reply, a plain reply, or an HTTP status.
Responder = Callable[[str, Json], Iterable[Json] | Json | int]


def isolate() -> None:
    """Run this program again in a network namespace of its own, and bring loopback up there."""
    if os.environ.pop("HARNESS_ISOLATED", None) is None:
        os.environ["HARNESS_ISOLATED"] = "1"
        os.execvp("unshare", ["unshare", "-rn" if os.geteuid() else "-n", sys.executable, "-B", *sys.argv])
    set_flags, up_and_running = 0x8914, 0x49
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up_and_running))


def serve(respond: Responder) -> str:
    """Answer requests, one at a time, for as long as this program runs. Return the URL."""
    lock = threading.Lock()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with lock:
                reply = respond(self.path.split("?")[0], json.loads(body))
            status, kind = 200, "application/json"
            if isinstance(reply, int):
                error = {"type": "invalid_request_error", "message": "scripted error"}
                status, text = reply, json.dumps({"type": "error", "error": error})
            elif isinstance(reply, dict):
                text = json.dumps(reply)
            else:
                kind, text = "text/event-stream", "".join(map(server_sent, reply))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def bare_environment() -> dict[str, str]:
    """All that a client gets of this program's environment."""
    return {name: os.environ[name] for name in ("HOME", "PATH", "TMPDIR", "LANG")}
