"""A hook call with a watcher, on trees of four sizes, beside jj with watchman."""

import json
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rig import MB, Bench, Project, in_turns, ms


def twenty_files(bench: Bench) -> Project:
    project = Project(bench.scratch / "twenty", bench.bin_dir)
    (project.root / "src").mkdir(parents=True, exist_ok=True)
    for file in sorted((bench.trees / "small/kernel").glob("*.c"), key=lambda file: file.stat().st_size)[10:30]:
        shutil.copy(file, project.root / "src")
    project.run("sh", "-c", "git init -q && git add -A && git commit -qm first")
    return project


def by_crowding(project: Project) -> list[Path]:
    """Its files, from those with the fewest others in their directory to those with the most."""
    files = project.files()
    crowds = Counter(file.parent for file in files)
    return sorted(files, key=lambda file: crowds[file.parent])


def typical_file(project: Project) -> Path:
    files = by_crowding(project)
    return files[len(files) // 2]


def warm_up(project: Project, file: Path) -> Callable[[], float]:
    """Begins a turn, and makes the calls that a new watcher needs. Gives the trial."""
    project.begin()
    for _ in range(4):
        time.sleep(0.5)
        project.hook_after_edit(file)
    return partial(project.hook_after_edit, file)


def watcher_of(project: Project) -> Path:
    pid = json.loads(project.run("oops-watch", "--status"))["pid"]
    if not pid:
        raise SystemExit(f"{project.root} has no watcher")
    return Path(f"/proc/{pid}")


def peak_memory(process: Path) -> int:
    lines = (process / "status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def processor_time(process: Path) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in (process / "task").iterdir()) / 1e9


def count_syncs(project: Project, file: Path) -> int:
    before, after = project.call("./script")
    project.hook(before)
    project.edit(file)
    trace = project.home / "trace"
    project.run("strace", "-f", "-o", trace, "-e", "trace=fsync,fdatasync,syncfs", "oops-hook", stdin=after)
    return trace.read_text().count("sync(")


def jj_with_watchman(bench: Bench, tree: str) -> float | None:
    jj, watchman = bench.peer("jj"), bench.peer("watchman")
    if not jj or not watchman:
        return None
    project = bench.project(tree, "-jj")
    project.env["WATCHMAN_SOCK"] = str(project.home / "sock")
    own_files = [f"--{name}={project.home / name}" for name in ("logfile", "pidfile", "statefile")]
    command = [watchman, "--foreground", f"--sockname={project.env['WATCHMAN_SOCK']}", *own_files]
    with subprocess.Popen(command, env=project.env) as server:
        try:
            project.run(jj, "git", "init", "--colocate")
            project.run(jj, "config", "set", "--repo", "fsmonitor.backend", "watchman")
            file = project.a_file()

            def trial() -> float:
                project.edit(file)
                return project.time(jj, "util", "snapshot")

            in_turns(3, trial)
            [seconds] = in_turns(21, trial)
            if "working correctly" not in project.run(jj, "debug", "watchman", "status"):
                raise SystemExit("jj does not use watchman")
        finally:
            server.terminate()
    project.close()
    shutil.rmtree(project.root)
    return seconds


def watch(bench: Bench) -> None:
    few, medium, large = twenty_files(bench), bench.project("medium"), bench.project("large")
    huge = bench.generated(10)
    trials = [warm_up(project, typical_file(project)) for project in (few, medium, large)]
    trials.append(warm_up(huge, huge.root / "0" / typical_file(large).relative_to(large.root)))
    base, *others, read = in_turns(101, *trials, lambda: few.time("oops-hook", stdin=few.call("git log | head")[0]))
    bench.ratio("20 files", base, read, "a read-only call", 3.5)
    for files, seconds, most in zip(("10,000", "78,000", "780,000"), others, (1.3, 1.5, 2), strict=True):
        bench.ratio(f"{files} files", seconds, base, "20 files", most)

    crowded = by_crowding(medium)[-1]
    seconds, base = in_turns(41, partial(medium.hook_after_edit, crowded), trials[0])
    what = f"10,000 files, in a directory of {len(list(crowded.parent.iterdir())):,}"
    bench.row(what, f"{ms(seconds)}; 20 files {ms(base)}")

    file = typical_file(large)
    syncs = [count_syncs(large, file) for _ in range(21)]
    bench.row("Syncs of a call, 78,000 files", f"{min(syncs)}; {max(syncs)} when it merges packs")
    process = watcher_of(large)
    bench.row("The watcher's peak memory, 78,000 files", "", peak_memory(process) / MB, 32, " MB")
    time.sleep(3)
    before = processor_time(process)
    time.sleep(20)
    bench.row("Its processor time in 20 idle seconds", ms(processor_time(process) - before))
    for project in (few, medium, large, huge):
        project.close()

    if theirs := jj_with_watchman(bench, "medium"):
        bench.row("jj with watchman, 10,000 files", ms(theirs))
    if theirs := jj_with_watchman(bench, "large"):
        bench.ratio("78,000 files beside jj with watchman", others[1], theirs, "jj", 0.1)
