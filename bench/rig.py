"""A scratch home, copies of the trees, and ways to time whole processes in turns."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

Command = Sequence[str | Path]
MB = 1e6


def in_turns(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """The median of each trial. They alternate, so that a noisy minute hits them all alike."""
    samples = [[trial() for trial in trials] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def size(path: Path) -> int:
    """The bytes in all the files under a directory. One with several names counts once."""
    sizes = {}
    for folder, _, names in os.walk(path):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                stat = os.lstat(os.path.join(folder, name))
                sizes[stat.st_ino] = stat.st_size
    return sum(sizes.values())


class Project:
    """A directory to measure in, with a home and so a store of its own."""

    def __init__(self, root: Path, bin_dir: Path) -> None:
        self.root, self.home = root, root.parent / f"home-{uuid.uuid4().hex[:8]}"
        self.home.mkdir()
        self.env = {"HOME": str(self.home), "PATH": f"{bin_dir}:{os.environ['PATH']}", "GIT_CONFIG_NOSYSTEM": "1"}
        self.state, self.turn, self.edits = self.home / ".local/state/oops", "", 0
        for key, value in (("user.name", "Bench"), ("user.email", "bench@example.org"), ("gc.auto", "0")):
            subprocess.run(["git", "config", "--global", key, value], cwd=self.home, env=self.env, check=True)

    def run(self, *command: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            command, input=stdin, cwd=self.root, env=self.env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise SystemExit(f"{command} exited {done.returncode}: {done.stderr}")
        return done.stdout

    def time(self, *command: str | Path, stdin: str = "") -> float:
        """The seconds from starting a process to its end."""
        program = shutil.which(command[0], path=self.env["PATH"]) or command[0]
        start = time.perf_counter()
        self.run(program, *command[1:], stdin=stdin)
        return time.perf_counter() - start

    def peak(self, *command: str | Path, stdin: str = "") -> float:
        """The most bytes that a process, or a child that it waited for, had in memory."""
        report = self.home / "peak"
        self.run("/usr/bin/time", "-f", "%M", "-o", report, *command, stdin=stdin)
        return int(report.read_text()) * 1024

    def configure(self, key: str, value: str) -> None:
        self.run("git", "config", "--global", key, value)

    def files(self) -> list[Path]:
        return [self.root / name for name in self.run("git", "ls-files", "-z", "*.c", "*.h").split("\0") if name]

    def a_file(self) -> Path:
        files = self.files()
        return files[len(files) // 3]

    def edit(self, file: Path) -> None:
        self.edits += 1
        with file.open("a") as text:
            text.write(f"/* {self.home.name} {self.edits} */\n")

    def event(self, name: str, **fields: object) -> str:
        """What Claude Code sends a hook."""
        if name == "UserPromptSubmit":
            self.turn = uuid.uuid4().hex
        base = {"session_id": "bench", "prompt_id": self.turn, "cwd": str(self.root), "hook_event_name": name}
        return json.dumps({**base, "transcript_path": str(self.home / "transcript.jsonl"), **fields})

    def call(self, command: str) -> tuple[str, str]:
        """The events at the two ends of a shell call."""
        fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        return self.event("PreToolUse", **fields), self.event("PostToolUse", **fields)

    def begin(self) -> None:
        """Takes the first snapshot, lets the disk settle, and starts a turn."""
        self.run("git", "status")
        self.run("oops-snap")
        self.run("oops-prune", "--all-projects")
        os.sync()
        self.run("oops-hook", stdin=self.event("UserPromptSubmit", prompt="measure"))

    def hook_after_edit(self, file: Path) -> float:
        """The hook at the end of a script that has changed one file."""
        before, after = self.call("./script")
        self.run("oops-hook", stdin=before)
        self.edit(file)
        return self.time("oops-hook", stdin=after)

    def hook(self, event: str) -> str:
        """What the hook tells the user."""
        answer = self.run("oops-hook", stdin=event)
        return str(json.loads(answer).get("systemMessage", "")) if answer else ""

    def agent_runs(self, command: str) -> float:
        """Runs a shell call between its hooks, and gives the seconds that those took."""
        before, after = self.call(command)
        seconds = self.time("oops-hook", stdin=before)
        self.run("sh", "-c", command)
        return seconds + self.time("oops-hook", stdin=after)

    def settle(self) -> None:
        """Waits for what the hooks have left running."""
        time.sleep(0.2)
        for lock in [*self.state.glob("projects/*/oops/catch-up.lock"), self.state / "prune.lock"]:
            if lock.exists():
                self.run("flock", lock, "true")

    def git_status(self) -> float:
        return self.time("git", "status")

    def snapshots(self, count: int, files: Sequence[Path]) -> None:
        """Records snapshots with a one-line edit before each."""
        for number in range(count):
            self.edit(files[number % len(files)])
            self.run("oops-snap", "-q", "-m", f"edit {number}")

    def close(self) -> None:
        subprocess.run(["oops-watch", "--stop", "--all-projects", "-q"], env=self.env, check=True)
        shutil.rmtree(self.home)


class Bench:
    def __init__(self, bin_dir: Path, trees: Path, scratch: Path, peers: Path | None) -> None:
        self.bin_dir, self.trees, self.scratch, self.peers, self.missed = bin_dir, trees, scratch, peers, 0

    def project(self, tree: str, copy: str = "") -> Project:
        """A new home, on a copy of a tree that is shared by all who ask for the same `copy`."""
        root = self.scratch / (tree + copy)
        if not root.exists():
            subprocess.run(["cp", "-a", self.trees / tree, root], check=True)
        return Project(root, self.bin_dir)

    def generated(self, copies: int) -> Project:
        """A new home, on copies of the large tree's names. A hook reads only what has changed, so the files are empty."""
        root = self.scratch / f"generated-{copies}"
        project = Project(root, self.bin_dir)
        if not root.exists():
            root.mkdir()
            for copy in (root / str(number) for number in range(copies)):
                subprocess.run(["cp", "-r", "--attributes-only", self.trees / "large", copy], check=True)
                shutil.rmtree(copy / ".git")
            project.run("git", "init", "-q")
        return project

    def peer(self, name: str) -> str | None:
        return shutil.which(name, path=self.peers) or (shutil.which(name) if name != "oops" else None)

    def row(self, what: str, measured: str, value: float | None = None, most: float = 0, unit: str = "") -> None:
        missed = value is not None and value > most
        self.missed += missed
        result, target = ("", "") if value is None else (f"{value:.3g}{unit}", f"{most:g}{unit}")
        print(f"| {what} | {measured} | {result}{' (missed)' if missed else ''} | {target} |", flush=True)

    def ratio(self, what: str, ours: float, theirs: float, against: str, most: float) -> None:
        self.row(what, f"{ms(ours)}; {against} {ms(theirs)}", ours / theirs, most, "x")


def ms(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.1f} ms"
