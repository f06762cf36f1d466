"""Large files, live databases and large histories, at default settings."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from rig import MB, Bench, Project, in_turns, ms, size

WRITER = """
import os, sqlite3, time
db = sqlite3.connect("app.db", isolation_level=None, timeout=30)
while True:
    number = db.execute("insert into t(text) values(hex(randomblob(50)))").lastrowid
    os.write(1, b"%d\\n" % number)
    time.sleep({pause})
"""

APPENDER = """
import time
while True:
    open("app.db", "a").write("one more line\\n")
    time.sleep(0.002)
"""


def repository(bench: Bench, name: str) -> Project:
    """Twenty committed files, in a repository that ignores app.db."""
    root = bench.scratch / name / "app"
    root.mkdir(parents=True)
    project = Project(root, bench.bin_dir)
    project.run("sh", "-c", "for n in $(seq 20); do seq $n > $n.c; done; echo 'app.db*' > .gitignore")
    project.run("sh", "-c", "git init -q; git add -A; git commit -qm first")
    return project


@contextlib.contextmanager
def scratch(bench: Bench, name: str) -> Iterator[Project]:
    project = repository(bench, name)
    yield project
    project.settle()
    shutil.rmtree(bench.scratch / name)


def fill(project: Project, megabytes: int, mode: str) -> int:
    """Makes app.db, of rows that compress to about half, and gives its size."""
    with contextlib.closing(sqlite3.connect(project.root / "app.db")) as db:
        db.execute(f"pragma journal_mode={mode}")
        db.execute("create table t(id integer primary key, text)")
        db.executemany("insert into t(text) values(hex(randomblob(500)))", [()] * int(megabytes * MB / 1024))
        db.commit()
    return (project.root / "app.db").stat().st_size


@contextlib.contextmanager
def running(project: Project, code: str) -> Iterator[None]:
    with (project.home / "committed").open("w") as out:
        writer = subprocess.Popen([sys.executable, "-c", code], cwd=project.root, stdout=out, stderr=subprocess.DEVNULL)
    try:
        time.sleep(0.5)
        yield
    finally:
        writer.kill()
        writer.wait()


def prompt(project: Project) -> float:
    return project.time("oops-hook", stdin=project.event("UserPromptSubmit", prompt="work"))


def unrelated_call(bench: Bench, project: Project, what: str) -> None:
    """Both hooks of a call that changes one small file, beside those of a project with nothing large."""
    with scratch(bench, "usual") as usual:
        prompt(usual)
        ours, theirs = in_turns(41, lambda: project.agent_runs("echo >> 1.c"), lambda: usual.agent_runs("echo >> 1.c"))
    bench.ratio(f"An unrelated call beside {what}", ours, theirs, "alone", 2)


def live_database(bench: Bench, megabytes: int, mode: str, pause: float, what: str) -> None:
    with scratch(bench, mode) as project:
        fill(project, megabytes, mode)
        with running(project, WRITER.format(pause=pause)):
            project.hook(project.event("SessionStart"))
            project.settle()
            start = prompt(project)
            unrelated_call(bench, project, what)
            prompt(project)
            for number in range(8):
                (project.root / f"note{number}").write_text("precious")
                project.agent_runs(f"rm note{number}")
            committed = int((project.home / "committed").read_text().split()[-1])
            named = project.agent_runs("rm -f app.db app.db-wal app.db-shm app.db-journal")
            project.hook(project.event("Stop"))
        project.run("sh", "-c", "rm -f app.db*; oops undo -f")
        with contextlib.closing(sqlite3.connect(project.root / "app.db")) as db:
            is_sound = db.execute("pragma integrity_check").fetchone() == ("ok",)
            missing = committed - db.execute("select count(*) from t where id <= ?", [committed]).fetchone()[0]
        missed = sum(not (project.root / f"note{number}").exists() for number in range(8))
        bench.row(
            f"Rows and source files lost with {what}",
            f"{'sound' if is_sound else 'CORRUPT'}; a prompt {ms(start)}, the call that deletes it {ms(named)}",
            missing + missed + (not is_sound),
        )


def growing_file(bench: Bench) -> None:
    with scratch(bench, "growing") as project:
        project.run("sh", "-c", "head -c 225M /dev/urandom | base64 > app.db")
        with running(project, APPENDER):
            project.hook(project.event("SessionStart"))
            project.settle()
            prompt(project)
            unrelated_call(bench, project, "a 300 MB file that grows")


def appends(bench: Bench) -> None:
    with scratch(bench, "appends") as project:
        project.run("sh", "-c", "head -c 200000000 /dev/urandom > events")
        prompt(project)
        project.settle()
        sizes, done = [], threading.Event()

        def watch() -> None:
            while not done.wait(0.02):
                sizes.append(size(project.state))

        watcher = threading.Thread(target=watch)
        watcher.start()
        seconds = sum(project.agent_runs("echo line >> events") for _ in range(34))
        done.set()
        watcher.join()
        what = "34 calls that each append a line to a 200 MB source file"
        bench.row(f"{what}, the most at any time", f"{ms(seconds / 34)} a call", max(sizes) / 200 / MB, 3, " copies")
        project.run("oops-prune")
        bench.row("The same after a prune", "", size(project.state) / 200 / MB, 1.2, " copies")
        project.run("sh", "-c", "echo line >> events")
        saving = project.peak("oops-snap", "-m", "last")
        restoring = project.peak("sh", "-c", "oops-list --grep last | oops-restore --into ../out")
        memory = f"saving {saving / MB:.0f} MB, restoring {restoring / MB:.0f} MB"
        bench.row("Peak memory for its last version", memory, max(saving, restoring) / MB, 64, " MB")


def scattered_rows(bench: Bench) -> None:
    with scratch(bench, "scattered") as project:
        whole = fill(project, 100, "delete")
        prompt(project)
        project.settle()
        first, rng = size(project.state), random.Random(1)
        for _ in range(30):
            prompt(project)
            rows = ",".join(str(rng.randrange(1, whole // 1100)) for _ in range(100))
            update = f"update t set text = hex(randomblob(500)) where id in ({rows})"
            (project.home / "task").write_text(f"sqlite3 app.db '{update}'")
            project.agent_runs("sh ~/task")
            project.hook(project.event("Stop"))
        project.run("oops-prune")
        [store] = project.state.glob("projects/*")
        sides = project.run("jq", "-r", '.side + ":project/+app.db"', store / "oops/log.jsonl")
        found = project.run("git", "--git-dir", store, "cat-file", "--batch-check=%(objectname)", stdin=sides)
        versions = {line for line in found.splitlines() if not line.endswith("missing")}
        each = (size(project.state) - first) / 30 / first
        what = "100 scattered rows changed in a 100 MB database, each of 30 turns"
        bench.row(
            what, f"{len(versions)} of 31 versions kept", each * 100 if len(versions) == 31 else 100, 10, "% of a copy"
        )


def commit_history(project: Project, megabytes: int, commits: int = 100) -> None:
    """Packed history of files of 100 kB, of which the last commit has none."""
    importer = subprocess.Popen(
        ["git", "fast-import", "--quiet"], stdin=subprocess.PIPE, cwd=project.root, env=project.env
    )
    assert importer.stdin
    for number in range(commits):
        importer.stdin.write(b"commit refs/heads/old\ncommitter B <b@example.org> %d +0000\ndata 0\n" % number)
        for file in range(megabytes * 10 // commits):
            importer.stdin.write(b"M 644 inline %d\ndata 100000\n%s\n" % (file, os.urandom(100_000)))
    importer.communicate()
    project.run("git", "-c", "pack.window=0", "gc", "-q")


def worktrees(bench: Bench) -> None:
    with scratch(bench, "worktrees") as project:
        commit_history(project, 100)
        for number in range(10):
            project.run("git", "worktree", "add", "-q", f"../tree{number}")
            project.run("oops-snap", "-C", f"../tree{number}")
        copies = size(project.state) / size(project.root / ".git/objects")
        bench.row("Ten worktrees of a 100 MB history", "", copies, 1.3, " copies")


def repacks(bench: Bench) -> None:
    with scratch(bench, "repacks") as project:
        commit_history(project, 900)
        project.run("oops-snap")
        for _ in range(3):
            prompt(project)
            project.agent_runs("echo more >> 1.c; git commit -qam more; git -c pack.window=0 gc -q")
            project.settle()
        copies = size(project.state) / size(project.root / ".git/objects")
        bench.row("Three `git gc` of a 900 MB history", "", copies, 1.3, " copies")


def over_the_budget(bench: Bench) -> None:
    with scratch(bench, "over") as project:
        commit_history(project, 1200)
        said = [project.hook(project.event("UserPromptSubmit", prompt="work"))]
        slowest = 0.0
        for _ in range(5):
            command = "echo more >> 1.c; git commit -qam more"
            slowest = max(slowest, project.agent_runs(command))
            said += map(project.hook, project.call("./script"))
        project.settle()
        measured = f"slowest call {ms(slowest)}, {size(project.state) / MB:.1f} MB stored"
        bench.row("Five commits to a 1.2 GB history with no remote, times said", measured, sum(map(bool, said)), 1)


def crowded_directory(bench: Bench) -> None:
    with scratch(bench, "crowded") as project:
        (project.root / "many").mkdir()
        for number in range(200_000):
            (project.root / f"many/{number}").touch()
        project.run("oops-snap")
        [objects] = project.state.glob("projects/*/objects")
        before = size(objects)
        project.snapshots(10, [project.root / f"many/{number * 19_000}" for number in range(10)])
        bench.row("An edit in a directory of 200,000 files", "", (size(objects) - before) / 10 / 1e3, 100, " kB")


def large(bench: Bench) -> None:
    live_database(bench, 300, "wal", 0.002, "a 300 MB SQLite database, WAL, a commit every 2 ms")
    live_database(bench, 250, "delete", 0.05, "a 250 MB one, rollback journal, 20 commits a second")
    for part in (growing_file, appends, scattered_rows, worktrees, repacks, over_the_budget, crowded_directory):
        part(bench)
