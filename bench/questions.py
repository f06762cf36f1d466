"""Questions put to a timeline of 5,000 turns on the medium tree, beside git over the same history as commits."""

import fcntl
import json
import os
import pty
import random
import select
import shutil
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from pathlib import Path

from rig import Bench, Project, in_turns

TURNS = int(os.environ.get("TURNS", "5000"))
# Every tenth turn edits the file that is blamed, and the others one of so many.
EDITED_FILES = 500


def edit_in_a_turn(project: Project, file: Path, number: int, rng: random.Random) -> bytes:
    """Gives the file's new content."""
    call = {"tool_name": "Edit", "tool_input": {"file_path": str(file)}, "tool_use_id": f"call{number}"}
    project.hook(project.event("UserPromptSubmit", prompt=f"make change {number}"))
    project.hook(project.event("PreToolUse", **call))
    lines = file.read_bytes().splitlines(keepends=True)
    lines.insert(rng.randrange(len(lines) + 1), b"int change_%d_made;\n" % number)
    file.write_bytes(b"".join(lines))
    project.hook(project.event("PostToolUse", **call))
    project.hook(project.event("Stop"))
    return b"".join(lines)


def play(project: Project, hot: Path, others: list[Path]) -> None:
    """Records turns of one edit each, and the same edits as commits in the repository `twin`."""
    twin = project.home / "twin"
    project.run("git", "clone", "-q", "--bare", ".", twin)
    branch = project.run("git", "symbolic-ref", "HEAD").strip()
    importer = subprocess.Popen(["git", "--git-dir", twin, "fast-import", "--quiet"], stdin=subprocess.PIPE)
    assert importer.stdin
    importer.stdin.write(f"reset {branch}\nfrom {project.run('git', 'rev-parse', 'HEAD')}\n".encode())
    rng = random.Random(1)
    for number in range(TURNS):
        file = hot if number % 10 == 0 else rng.choice(others)
        content = edit_in_a_turn(project, file, number, rng)
        head = f"commit {branch}\ncommitter B <b@example.org> {number} +0000\ndata 0\n"
        path = f"M 644 inline {file.relative_to(project.root)}\ndata {len(content)}\n"
        importer.stdin.write((head + path).encode() + content + b"\n")
    importer.communicate()
    project.run("git", "--git-dir", twin, "repack", "-adfq")
    project.run("git", "--git-dir", twin, "commit-graph", "write", "--reachable")
    # Otherwise `git status` would read the edited files each time.
    project.run("git", "add", "-u")
    project.settle()
    project.run("oops-prune")
    os.sync()


class Picker:
    """`oops-pick` on a terminal of 80 by 24."""

    def __init__(self, project: Project) -> None:
        self.terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "oops-pick"],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            cwd=project.root,
            env={**project.env, "TERM": "xterm"},
        )
        os.close(inner)

    def press(self, key: bytes, wanted: bytes) -> float:
        """The seconds from a key, or with none from the start, until some bytes have been drawn."""
        began = time.perf_counter() if key else self.began
        os.write(self.terminal, key)
        drawn = b""
        while wanted not in drawn:
            if not select.select([self.terminal], [], [], 10)[0]:
                raise SystemExit(f"after {key!r} the picker drew no {wanted!r}: {drawn!r}")
            drawn += os.read(self.terminal, 1 << 16)
        seconds = time.perf_counter() - began
        while select.select([self.terminal], [], [], 0.1)[0]:
            os.read(self.terminal, 1 << 16)
        return seconds

    def close(self) -> None:
        os.write(self.terminal, b"q")
        self.process.wait()
        os.close(self.terminal)


def picker(bench: Bench, project: Project) -> None:
    # A patch is on the screen once the colour of an added line, or of a removed one, has been drawn.
    green, red = b"38;5;2", b"38;5;1"
    keys = (
        ("first screen, with its patch", b"", green),
        ("Down, until the next patch", b"j", green),
        ("Enter", b"\r", b"command"),
        ("Tab, until what undoing would do", b"\t", red),
    )
    samples: dict[str, list[float]] = {what: [] for what, _, _ in keys}

    def browse() -> float:
        session = Picker(project)
        for what, key, wanted in keys:
            samples[what].append(session.press(key, wanted))
        session.close()
        return 0

    _, git = in_turns(11, browse, project.git_status)
    for what, seconds in samples.items():
        bench.ratio(f"`oops pick`: {what}", sorted(seconds)[5], git, "`git status`", 2)


def questions(bench: Bench) -> None:
    project = bench.project("medium", "-questions")
    project.begin()
    hot, *others = random.Random(1).sample(project.files(), EDITED_FILES)
    play(project, hot, others)
    ask(bench, project, hot)
    project.close()
    shutil.rmtree(project.root)


def ask(bench: Bench, project: Project, hot: Path) -> None:
    def timed(*command: str | Path) -> Callable[[], float]:
        return lambda: project.time(*command)

    def on_terminal(command: str) -> Callable[[], float]:
        """Without the time that `script` takes to make the terminal."""

        def trial() -> float:
            report = project.home / "took"
            timer = f"TIMEFORMAT=%R; {{ time PAGER=cat {command} 2>&1; }} 2> {report}"
            project.run("env", "SHELL=bash", "script", "-qec", timer, "/dev/null")
            return float(report.read_text())

        return trial

    listing, log, git = in_turns(21, on_terminal("oops"), timed("oops", "log", "-p", "-n", "20"), project.git_status)
    bench.ratio("`oops` on a terminal", listing, git, "`git status`", 2)
    bench.ratio("`oops log -p -n 20`", log, git, "`git status`", 2)
    picker(bench, project)

    twin = ("git", "--git-dir", project.home / "twin")
    name, text = hot.relative_to(project.root), f"change_{TURNS // 2}_made"
    [found] = map(json.loads, project.run("oops-find", text).splitlines())
    if found["prompt"] != f"make change {TURNS // 2}":
        raise SystemExit(f"oops-find gave {found}")
    # The first commit is older than the timeline, so git is spared searching it.
    ours, git = in_turns(5, timed("oops", "find", text), timed(*twin, "log", "-S", text, f"HEAD~{TURNS}.."))
    bench.ratio("`oops find`", ours, git, "`git log -S`", 1)
    ours, git = in_turns(5, timed("oops", "blame", name), timed(*twin, "blame", "-w", "HEAD", "--", name))
    bench.ratio(f"`oops blame` of a file that {TURNS // 10} turns edited", ours, git, "`git blame -w`", 1)
