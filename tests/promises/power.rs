//! Power cuts. A trace tells what has not been synced yet: the order of writes is checked against
//! that, and then all of it is really thrown away.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use crate::{
    rig,
    scene::{Scene, Verb},
    trace::{self, Thread, WRITES},
};

/// What a disk that promises no more than POSIX does may still lose.
#[derive(Default)]
struct Unsynced {
    /// Files that were written to.
    data: BTreeSet<PathBuf>,
    /// How much has been added to the log and to the refs.
    appended: BTreeMap<PathBuf, u64>,
    /// Names that were made or replaced.
    names: BTreeSet<PathBuf>,
    /// A line of the log, or a new log, has been written.
    logged: bool,
    /// A series has been written, which may take the place of another file.
    has_new_series: bool,
    /// How often each rule had something to judge.
    judged: BTreeMap<&'static str, usize>,
}

/// The paths in the arguments of a call. `strace -y` shows a descriptor's between angle brackets.
fn paths(name: &str, arguments: &str) -> Vec<PathBuf> {
    let (mut paths, mut dir) = (Vec::new(), None);
    for argument in arguments.split(", ").take(if name.contains("write") { 1 } else { 4 }) {
        if let Some((text, _)) = argument.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            paths.push(dir.take().map_or(text.into(), |dir: PathBuf| dir.join(text)));
        } else if let Some((_, rest)) = argument.split_once('<') {
            dir = rest.split('>').next().map(PathBuf::from);
        }
    }
    paths.extend(dir);
    paths.split_off(usize::from(name == "symlinkat"))
}

/// The whole calls of a trace of many threads, each at the moment when it returned.
fn finished(trace: &str) -> Vec<String> {
    let (mut begun, mut calls) = (BTreeMap::new(), Vec::new());
    for (thread, call) in trace.lines().filter_map(|line| line.split_once(' ')) {
        match (call.trim_start().strip_suffix(" <unfinished ...>"), call.split_once(" resumed>")) {
            (Some(start), _) => drop(begun.insert(thread, start)),
            (_, Some((_, end))) => calls.push(format!("{}{end}", begun[thread])),
            _ => calls.push(call.trim_start().into()),
        }
    }
    calls
}

fn has(path: &Path, part: &str) -> bool {
    path.to_string_lossy().contains(part)
}

impl Unsynced {
    /// Whether all of the store that snapshots stand on is durable. The stat cache and the notes are disposable.
    fn is_settled(&self, but: &str) -> bool {
        let matters = |path: &&PathBuf| {
            [".git/objects", "log.jsonl", "store.json"].iter().any(|part| *part != but && has(path, part))
        };
        !self.data.iter().chain(&self.names).any(|path| matters(&path))
    }

    fn judge(&mut self, rule: &'static str, holds: bool, call: &str) {
        *self.judged.entry(rule).or_default() += 1;
        assert!(holds, "{rule}\n{call}\nunsynced data: {:#?}\nunsynced names: {:#?}", self.data, self.names);
    }

    fn after(calls: &[String], root: &Path) -> Unsynced {
        let mut state = Unsynced::default();
        calls.iter().for_each(|call| state.follow(call, root).unwrap_or_default());
        state
    }

    fn follow(&mut self, call: &str, root: &Path) -> Option<()> {
        let (name, rest) = call.split_once('(')?;
        let (arguments, result) = rest.rsplit_once(" = ").filter(|(_, result)| !result.starts_with(['-', '?']))?;
        let paths = paths(name, arguments);
        let (first, last) = (paths.first().filter(|_| trace::is_write(name, rest))?, paths.last()?.clone());
        let is_durable = self.logged && self.is_settled("");
        if last.starts_with(root) {
            self.judge("no file is touched before the snapshot of it is durable", is_durable, call);
        }
        if has(&last, "log.jsonl") && (name == "write" || name.starts_with("rename")) {
            self.judge("objects are durable before the log names them", self.is_settled("log.jsonl"), call);
            self.logged = true;
        }
        match name {
            "write" if arguments.starts_with("1<") && arguments.contains("snapshot") => {
                self.judge("a snapshot is durable before it is reported", is_durable, call)
            }
            "write" if last.ends_with("log.jsonl") || last.ends_with("packed-refs") => {
                *self.appended.entry(last.clone()).or_default() += result.parse::<u64>().unwrap();
                self.data.insert(last);
            }
            "write" | "pwrite64" | "writev" | "ftruncate" | "copy_file_range" => drop(self.data.insert(last)),
            "fsync" | "fdatasync" => {
                self.data.remove(&last);
                self.appended.remove(&last);
                self.names.retain(|name| name.parent() != Some(&last));
            }
            "mkdir" | "mkdirat" => drop(self.names.insert(last)),
            "rename" | "renameat" | "renameat2" => {
                let is_torn = self.data.remove(first);
                if has(&last, ".git/objects") || has(&last, "log.jsonl") || has(&last, "store.json") {
                    self.judge("a file of the store is durable before it has its name", !is_torn, call);
                } else if last.starts_with(root) && !arguments.contains("NOREPLACE") {
                    self.judge("a file is durable before it replaces another", !is_torn, call);
                }
                self.has_new_series |= has(&last, "objects/pack/large-") && has(&last, ".idx");
                self.data.extend(is_torn.then(|| last.clone()));
                self.names.insert(last);
            }
            "unlink" | "unlinkat" if has(&last, ".git/objects") && !self.logged && self.has_new_series => {
                let is_durable = !self.data.iter().chain(&self.names).any(|path| has(path, "objects/pack/large-"));
                self.judge("a large object's file goes only when the series that has it is durable", is_durable, call)
            }
            "unlink" | "unlinkat" if has(&last, ".git/objects") => {
                self.judge("an object goes only when the new log and packs are durable", is_durable, call)
            }
            _ => {}
        }
        Some(())
    }

    /// Makes the store what a power cut may leave: without the data, and perhaps without the names.
    fn lose(&self, top: &Path, names_too: bool) {
        let lost = self.data.iter().map(|path| (path, false));
        for (path, is_name) in lost.chain(self.names.iter().filter(|_| names_too).map(|path| (path, true))) {
            let Some(inside) = path.strip_prefix(top).ok().filter(|inside| inside.starts_with("home")) else {
                continue;
            };
            let old = fs::read(top.join("start").join(inside));
            match old {
                _ if !path.exists() => {}
                // All of the new line goes, or half of it.
                _ if !is_name && self.appended.contains_key(path) => {
                    let (file, added) = (fs::File::options().write(true).open(path).unwrap(), self.appended[path]);
                    file.set_len(file.metadata().unwrap().len() - if names_too { added } else { added / 2 }).unwrap();
                }
                Ok(old) if is_name || !self.names.contains(path) => fs::write(path, old).unwrap(),
                _ if is_name => rig::remove(path),
                _ => fs::write(path, "").unwrap(),
            }
        }
    }
}

#[test]
fn writes_are_synced_in_an_order_that_a_power_cut_cannot_break() {
    if !trace::works() {
        return;
    }
    let mut judged = BTreeMap::new();
    for verb in [Verb::FirstSnap, Verb::Snap, Verb::Restore, Verb::Revert, Verb::Prune] {
        let scene = Scene::new(verb);
        let (ran, all) = trace::run(&scene, Thread::Either, &format!("-e trace={WRITES}"));
        assert_eq!(ran.code, 0, "{ran:?}");
        let end = Unsynced::after(&finished(&all), &scene.world.root);
        assert!(end.logged && end.is_settled(""), "{verb:?} leaves {:?} and {:?}", end.data, end.names);
        end.judged.into_iter().for_each(|(rule, count)| *judged.entry(rule).or_insert(0) += count);
    }
    assert_eq!(judged.len(), 7, "some rule never applied: {judged:#?}");
    rig::report(format!("{} calls judged", judged.values().sum::<usize>()));
}

/// Where macOS empties the drive's cache, which is slow, Linux calls `fdatasync`.
#[test]
fn a_snapshot_flushes_the_drive_once() {
    if !trace::works() {
        return;
    }
    for verb in [Verb::FirstSnap, Verb::Snap] {
        let (_, all) = trace::run(&Scene::new(verb), Thread::Either, "-e trace=fsync,fdatasync");
        let flushes: Vec<&str> = all.lines().filter(|line| line.contains("fdatasync(")).collect();
        assert!(matches!(flushes[..], [only] if only.contains("log.jsonl")), "{verb:?}: {flushes:#?}");
    }
}

/// The power fails on the way into a sync, when the most is at stake, and once more after the last.
#[test]
fn nothing_relies_on_what_a_power_cut_takes() {
    if !trace::works() {
        return;
    }
    let mut cuts = 0;
    for verb in [Verb::FirstSnap, Verb::Snap, Verb::Restore, Verb::Prune] {
        let (scene, watch) = (Scene::new(verb), format!("-e trace={WRITES}"));
        scene.reset();
        let thread = if matches!(verb, Verb::FirstSnap | Verb::Snap) { Thread::Only } else { Thread::Either };
        let (_, all) = trace::run(&scene, thread, "-e trace=fsync,fdatasync");
        let syncs = BTreeSet::from_iter(trace::calls(&all, |_, _| true));
        assert!(syncs.len() >= 4, "{verb:?} syncs only at {syncs:?}");
        let kills = syncs.into_iter().step_by(if rig::is_long() { 1 } else { 4 });
        let kills = kills.map(|(name, number)| format!("-e inject={name}:signal=KILL:when={number}"));
        for (kill, names_too) in kills.chain([String::new()]).flat_map(|kill| [(kill.clone(), false), (kill, true)]) {
            println!("{verb:?} {kill}, and names are lost: {names_too}");
            scene.reset();
            let (ran, seen) = trace::run(&scene, thread, &format!("{watch} {kill}"));
            Unsynced::after(&finished(&seen), &scene.world.root).lose(&scene.world.top, names_too);
            scene.assert_recovers(&ran);
            cuts += 1;
        }
    }
    rig::report(format!("{cuts} power cuts"));
}
