#!/usr/bin/env python3
"""Measures oops beside git and the peers that are installed, and prints a Markdown table.

Every figure is of whole processes. The trees are copied first, and are never changed.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from large import large
from questions import questions
from rig import MB, Bench, Project, in_turns, ms, size
from watch import watch


def request(project: Project) -> str:
    """What the hook sends oops-snap, which is the process that needs memory."""
    return json.dumps({"agent": "claude", "session": "bench", "trigger": "pre-bash", "cwd": str(project.root)})


def hook_on(bench: Bench, tree: str, most: float) -> None:
    project = bench.project(tree)
    project.configure("oops.watch", "false")
    project.begin()
    file = project.a_file()
    ours, git = in_turns(41, lambda: project.hook_after_edit(file), project.git_status)
    if tree == "small":
        bench.row(
            "Hook, one changed file, small", f"{ms(ours)}; `git status` {ms(git)}", (ours - git) * 1e3, most, " ms more"
        )
    else:
        bench.ratio(f"Hook, one changed file, {tree}", ours, git, "`git status`", most)

    def undo() -> float:
        project.run("oops-hook", stdin=project.event("UserPromptSubmit", prompt="edit"))
        project.hook_after_edit(file)
        project.run("oops-hook", stdin=project.event("Stop"))
        return project.time("oops", "undo", "-f")

    if tree != "small":
        ours, git = in_turns(11, undo, project.git_status)
        bench.ratio(f"`oops undo -f` of one file, {tree}", ours, git, "`git status`", 2.5)
    if tree == "large":
        [read] = in_turns(101, lambda: project.time("oops-hook", stdin=project.call("git log | head")[0]))
        bench.row("Hook, a read-only call, large", "", read * 1e3, 2, " ms")
        project.edit(file)
        bench.row(
            "Peak memory of a hook call, large",
            "",
            project.peak("oops-snap", "--stdin", stdin=request(project)) / MB,
            64,
            " MB",
        )
    project.close()


def hook(bench: Bench) -> None:
    for tree, most in (("small", 4), ("medium", 0.9), ("large", 0.7)):
        hook_on(bench, tree, most)


def peers_on(bench: Bench, tree: str) -> None:
    project = bench.project(tree, "-peers")
    file, script = project.a_file(), project.call("./script")[0]
    for name, set_up, command, stdin in (
        ("claude-oops", [], ["snap"], ""),
        ("doover", [], ["hook", "pre"], script),
        ("jj", ["git", "init", "--colocate"], ["util", "snapshot"], ""),
    ):
        program = bench.peer(name)
        if program:
            project.run(program, *(set_up or command), stdin=stdin)

            def trial(words: tuple[str, ...] = (program, *command), stdin: str = stdin) -> float:
                project.edit(file)
                return project.time(*words, stdin=stdin and project.call("./script")[0])

            theirs, git = in_turns(3, trial, project.git_status)
            bench.row(f"{name}, one changed file, {tree}", f"{ms(theirs)}, or {theirs / git:.3g}x `git status`")
    project.close()
    shutil.rmtree(project.root)


def peers(bench: Bench) -> None:
    for tree in ("medium", "large"):
        peers_on(bench, tree)


def first_on(bench: Bench, tree: str, rounds: int) -> None:
    project, sizes = bench.project(tree), {}
    project.configure("oops.maxGit", "0")

    def ours() -> float:
        shutil.rmtree(project.state, ignore_errors=True)
        os.sync()
        seconds, sizes["oops"] = project.time("oops-snap"), size(project.state)
        return seconds

    def git() -> float:
        other = project.home / "git"
        project.run("git", "init", "-q", "--bare", other)
        os.sync()
        seconds, sizes["git"] = project.time("git", "--git-dir", other, "--work-tree", ".", "add", "-A"), size(other)
        shutil.rmtree(other)
        return seconds

    mine, theirs = in_turns(rounds, ours, git)
    bench.ratio(f"First snapshot of the source, {tree}", mine, theirs, "`git add -A`", 0.33)
    bench.row(
        f"Its bytes, {tree}",
        f"{sizes['oops'] / MB:.0f} MB; git's {sizes['git'] / MB:.0f} MB",
        sizes["oops"] / sizes["git"],
        1.35,
        "x",
    )
    project.close()


def first(bench: Bench) -> None:
    first_on(bench, "medium", 3)
    first_on(bench, "large", 1)
    project = bench.project("large")
    bench.row("Peak memory of the first snapshot, large", "", project.peak("oops-snap") / MB, 256, " MB")
    project.close()


def first_prompt(bench: Bench, project: Project, what: str) -> None:
    project.run("git", "status")
    os.sync()
    start, held = (
        time.perf_counter(),
        project.time("oops-hook", stdin=project.event("UserPromptSubmit", prompt="first")),
    )
    while "deadline" in (project.run("oops-list", "--projects") or "deadline") and time.perf_counter() < start + 300:
        time.sleep(0.5)
    bench.row(f"First prompt, {what}", f"all saved after {ms(time.perf_counter() - start)}", held, 5, " s")
    project.run("oops-prune", "--all-projects")
    project.close()


def deadline(bench: Bench) -> None:
    first_prompt(bench, bench.project("large"), "large")
    project = bench.project("small", "-untracked")
    project.run("sh", "-c", "head -c 4000000000 /dev/urandom | split -b 100000000 - untracked-")
    first_prompt(bench, project, "small with 4 GB untracked")
    shutil.rmtree(project.root)


def restore(bench: Bench) -> None:
    project = bench.project("medium")
    snapshot = json.loads(project.run("oops-snap"))["id"]

    def after_rm(*command: str) -> Callable[[], float]:
        def trial() -> float:
            project.run("rm", "-rf", "fs", "net", "include", ".gitignore")
            os.sync()
            return project.time(*command)

        return trial

    ours, git = in_turns(5, after_rm("oops-restore", "-f", snapshot), after_rm("git", "checkout-index", "-a"))
    bench.ratio("Restoring all of medium", ours, git, "`git checkout-index -a`", 0.75)
    project.close()

    project = bench.project("small")
    project.begin()
    plain, big = project.peak("oops-snap"), project.root / "big"
    project.run("sh", "-c", "head -c 375000000 /dev/urandom | base64 -w 0 > big")
    saving, snapshot = project.peak("oops-snap"), json.loads(project.run("oops-snap"))["id"]
    big.unlink()
    restoring = project.peak("oops-restore", "-f", snapshot)
    big.unlink()
    both = f"saving {saving / MB:.0f} MB, restoring {restoring / MB:.0f} MB, without it {plain / MB:.0f} MB"
    bench.row("Memory that a 500 MB file adds", both, (max(saving, restoring) - plain) / MB, 32, " MB")
    project.close()


def history(bench: Bench) -> None:
    few, many = bench.project("small", "-few"), bench.project("small", "-many")
    for project, count in ((few, 8), (many, 9998)):
        project.begin()
        project.snapshots(count, project.files())
    # What the hook would have done along the way.
    start = time.perf_counter()
    peak = many.peak("oops-prune", "--all-projects")
    bench.row("Prune of 10,000 snapshots, none packed yet", "", time.perf_counter() - start, 10, " s")
    bench.row("Its peak memory", "", peak / MB, 256, " MB")
    [idle] = in_turns(21, lambda: many.time("oops-prune"))
    bench.row("Prune with nothing to do, 10,000 snapshots", "", idle * 1e3, 20, " ms")
    os.sync()
    slow, quick = in_turns(
        61, lambda: many.time("oops-list", "--limit", "20"), lambda: few.time("oops-list", "--limit", "20")
    )
    bench.ratio("`oops-list --limit 20`, 10,000 snapshots", slow, quick, "with 10", 1.2)
    file, other = many.a_file(), few.a_file()
    slow, quick = in_turns(41, lambda: many.hook_after_edit(file), lambda: few.hook_after_edit(other))
    bench.ratio("Hook, 10,000 snapshots", slow, quick, "with 10", 1.2)
    start, waits = time.perf_counter(), []
    with subprocess.Popen(
        [bench.bin_dir / "oops-prune", "-q", "--keep-within", "0s"], cwd=many.root, env=many.env
    ) as prune:
        while prune.poll() is None:
            waits.append(many.time("oops-hook", stdin=many.call("./script")[0]))
    bench.row("Prune that drops all but 30 of them", "", time.perf_counter() - start, 10, " s")
    bench.row("The slowest hook meanwhile", f"of {len(waits)}", max(waits) * 1e3, 100, " ms")
    few.close()
    many.close()


def git_state(bench: Bench) -> None:
    saved, unsaved = bench.project("small", "-loose"), bench.project("small", "-loose")
    commits = (
        f"commit refs/heads/b{n % 100}\ncommitter Bench <bench@example.org> 0 +0000\ndata 5\n{n:5}\n"
        for n in range(10_000)
    )
    saved.run("git", "-c", "fastimport.unpackLimit=100000", "fast-import", "--quiet", stdin="".join(commits))
    unsaved.configure("oops.maxGit", "0")
    file = saved.a_file()
    for project in (saved, unsaved):
        project.begin()
    on, off = in_turns(41, lambda: saved.hook_after_edit(file), lambda: unsaved.hook_after_edit(file))
    bench.row(
        "Unchanged git state: 10,000 loose objects, 100 branches",
        f"{ms(on)}; not saved {ms(off)}",
        (on - off) * 1e3,
        5,
        " ms more",
    )


def growth(bench: Bench) -> None:
    project = bench.project("medium", "-edits")
    project.begin()
    before = size(project.state)
    project.snapshots(1000, random.Random(1).sample(project.files(), 1000))
    project.run("oops-prune")
    bench.row(
        "1,000 one-line edits of as many files, pruned, medium", "", (size(project.state) - before) / MB, 10, " MB"
    )
    project.close()


def generated(bench: Bench, copies: int) -> tuple[float, float]:
    """A hook's time and memory with no watcher."""
    project = bench.generated(copies)
    project.configure("oops.watch", "false")
    file = project.root / "0/Makefile"
    project.begin()
    [seconds] = in_turns(7, lambda: project.hook_after_edit(file))
    project.edit(file)
    peak = project.peak("oops-snap", "--stdin", stdin=request(project))
    project.close()
    return seconds, peak


def scale(bench: Bench) -> None:
    (one, one_peak), (ten, ten_peak) = generated(bench, 1), generated(bench, 10)
    bench.ratio("Hook, ten times large", ten, one, "once", 12)
    bench.row("Its peak memory", f"{ten_peak / MB:.0f} MB; once {one_peak / MB:.0f} MB", ten_peak / one_peak, 12, "x")


def sandbox(bench: Bench) -> None:
    project, other = bench.project("medium"), bench.peer("oops")
    ours = [lambda: project.time("oops-run", "true"), lambda: project.time("oops-run", "--discard")]
    if other:
        start, discard, their_start, their_discard = in_turns(
            41, *ours, lambda: project.time(other, "run", "true"), lambda: project.time(other, "undo")
        )
        bench.ratio("Sandbox start, medium", start, their_start, "oops-sh", 1.5)
        bench.ratio("Sandbox discard, medium", discard, their_discard, "oops-sh", 1.5)
    else:
        bench.row("Sandbox start and discard, medium", " and ".join(map(ms, in_turns(41, *ours))))
    large = bench.project("large")

    def discard_all() -> float:
        large.run("oops-run", "--backend", "overlay", "rm -rf ./* ./.[!.]*")
        return large.time("oops-run", "--discard")

    bench.row("Sandbox discard after `rm -rf`, large", "", in_turns(3, discard_all)[0] * 1e3, 100, " ms")


PARTS = {
    part.__name__: part
    for part in (
        watch,
        hook,
        first,
        deadline,
        restore,
        history,
        git_state,
        growth,
        large,
        questions,
        scale,
        sandbox,
        peers,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="where the oops tools are")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument(
        "--trees", type=Path, default=os.environ.get("TREES", "target/trees"), help="made if they are not there"
    )
    parser.add_argument(
        "--peers",
        type=Path,
        default=os.environ.get("PEERS"),
        help="searched before PATH; the only place for oops-sh's `oops`",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    trees = options.trees.resolve()
    subprocess.run([Path(__file__).with_name("make-trees"), trees], check=True)
    print("| What | Measured | Result | At most |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=trees, ignore_cleanup_errors=True) as scratch:
        bench = Bench(options.bin_dir.resolve(), trees, Path(scratch), options.peers)
        for name in options.parts or PARTS:
            PARTS[name](bench)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
