//! Random histories under a real watcher that is killed, stopped and flooded. Every scan that takes its word must give
//! what a scan gives that reads every file, into a store of its own.

#![cfg(target_os = "linux")]

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    panic::catch_unwind,
    path::{Path, PathBuf},
    process::Child,
    thread,
    time::Duration,
};

use oops_snap::scan::{self, Options};
use oops_store::{
    Store,
    objects::Batch,
    settings::Config,
    state::{Reader, State},
    sys,
    watch::{
        Trouble,
        line::{self, Inode},
    },
};
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    model::edits,
    rig::{self, Dice},
    support::{self, World},
    trace,
};

struct History {
    world: World,
    dice: Dice,
    store: Store,
    oracle: Store,
    config: Config,
    watcher: Option<Child>,
    /// The files that are known to have several names.
    linked: BTreeSet<u64>,
    counts: Counts,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    scans: usize,
    /// Scans that passed over some directory.
    shortened: usize,
    overflows: usize,
}

impl Drop for History {
    fn drop(&mut self) {
        self.kill_watcher();
    }
}

fn paths(root: &Path, wanted: fn(&fs::Metadata) -> bool) -> Vec<PathBuf> {
    let all = support::tree(root).into_keys().map(|path| root.join(path));
    all.filter(|path| wanted(&path.symlink_metadata().unwrap())).collect()
}

impl History {
    fn new(seed: u64) -> History {
        let world = rig::empty();
        for dir in ["a/a/b", "a/c", "b/data/c", "c/b/b", "c/node_modules/x", "d/e/f"] {
            fs::create_dir_all(world.root.join(dir)).unwrap();
            for dir in Path::new(dir).ancestors() {
                fs::write(world.root.join(dir).join("file"), "first\n").unwrap();
            }
        }
        History {
            dice: Dice(seed),
            store: Store::create(&world.home.join(".local/state/oops"), &world.root).unwrap(),
            oracle: Store::create(&world.home.join("oracle"), &world.root).unwrap(),
            config: Config::load(None),
            watcher: None,
            linked: BTreeSet::new(),
            counts: Counts::default(),
            world,
        }
    }

    fn kill_watcher(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            watcher.kill().unwrap();
            watcher.wait().unwrap();
        }
    }

    fn start_watcher(&mut self) {
        self.kill_watcher();
        self.watcher = Some(self.world.command(rig::bin_dir().join("oops-watch")).arg("--auto").spawn().unwrap());
        let root = Inode::of(&sys::stat_path(&self.world.root).unwrap());
        let answers = |_| {
            thread::sleep(Duration::from_millis(1));
            line::ask(&self.store, root, None).is_some()
        };
        assert!((0..20_000).any(answers), "the watcher does not answer");
        // It takes a few scans, and a look through /proc, until it vouches for anything.
        for _ in 0..20 {
            if self.compare(true) {
                break;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(watcher) = &self.watcher {
            kill_process(Pid::from_child(watcher), signal).unwrap();
        }
    }

    fn scan(&self, store: &Store, trusts: bool, rehash: bool) -> (State, usize) {
        let settings = self.config.settings();
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let options = Options { rehash, ..Options::new(&self.config, &settings) };
        let (mut scan, entries) = scan::scan_and_count(store, &objects, &batch, &options, trusts).unwrap();
        batch.finish().unwrap();
        scan.remember(store);
        (scan.state, entries)
    }

    /// Tells whether the watcher has shortened the scan.
    fn compare(&mut self, trusts: bool) -> bool {
        let (found, entries) = self.scan(&self.store, trusts, false);
        let (wanted, all_entries) = self.scan(&self.oracle, false, true);
        if found != wanted {
            self.scan(&self.store, false, true);
            panic!("{:#?}", Reader::new(&self.store.objects()).diff(found, wanted));
        }
        self.counts.scans += 1;
        self.counts.shortened += usize::from(entries < all_entries);
        entries < all_entries
    }

    fn change(&mut self) {
        let root = &self.world.root;
        let files = paths(root, fs::Metadata::is_file);
        let dirs = paths(root, fs::Metadata::is_dir);
        match self.dice.below(8) {
            0 | 1 if !files.is_empty() => {
                let file = self.dice.pick(&files);
                rig::chmod(&file, 0o644);
                fs::write(file, self.dice.below(10).to_string()).unwrap();
            }
            // Two directories change places, or one moves into another, or out of the project and back.
            2 if !dirs.is_empty() => {
                let [one, other] = [self.dice.pick(&dirs), self.dice.pick(&dirs)];
                let outside = root.with_file_name("outside");
                rig::remove(&outside);
                fs::rename(&one, &outside).unwrap();
                if self.dice.one_in(2) {
                    let _ = fs::rename(&other, &one);
                }
                let _ = fs::write(outside.join("moved"), "while it was away\n");
                let _ = fs::rename(&outside, if other.is_dir() { other.join("c") } else { other });
            }
            _ => edits::change(root, &mut self.dice),
        }
        // Nothing announces a new link. It is found at the next turn's start, which is here.
        let metas = paths(root, |meta| !meta.is_dir() && meta.nlink() > 1);
        let linked: BTreeSet<u64> = metas.iter().map(|path| path.symlink_metadata().unwrap().ino()).collect();
        if !linked.is_subset(&self.linked) {
            self.compare(false);
        }
        self.linked = linked;
    }

    fn overflow(&mut self) {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
        // Anything may have taken the place of an earlier flood's files.
        let names = ["one", "two"].map(|name| format!("{name}-{}", self.counts.overflows));
        let files = names.map(|name| fs::File::create_new(self.world.root.join(name)).unwrap());
        // Equal events in a row would be merged.
        for file in files.iter().cycle().take(limit.trim().parse::<usize>().unwrap() + 1) {
            file.set_len(0).unwrap();
        }
        self.counts.overflows += 1;
    }

    fn play(&mut self) {
        self.start_watcher();
        for _ in 0..6 {
            let mishap = self.dice.below(40);
            match mishap {
                0 => self.kill_watcher(),
                1..=4 => self.signal(Signal::STOP),
                _ => {}
            }
            if mishap == 1 {
                self.overflow();
            }
            for _ in 0..=self.dice.below(3) {
                self.change();
            }
            match mishap {
                0 if self.dice.one_in(2) => self.start_watcher(),
                2 => drop(self.compare(true)),
                _ => {}
            }
            self.signal(Signal::CONT);
            let is_a_call = !self.dice.one_in(8);
            self.compare(is_a_call);
        }
        assert_eq!(Trouble::Missed.noted(&self.store), None, "a false alarm");
    }
}

#[test]
fn every_watched_scan_equals_a_full_one() {
    let first = rig::setting("OOPS_TEST_SEED").unwrap_or(0);
    let count = rig::setting("OOPS_TEST_HISTORIES").unwrap_or(100);
    let mut total = Counts::default();
    let mut failed = Vec::new();
    for seed in first..first + count {
        let played = catch_unwind(|| {
            let mut history = History::new(seed);
            history.play();
            history.counts
        });
        let Ok(counts) = played else {
            failed.push(seed);
            continue;
        };
        total.scans += counts.scans;
        total.shortened += counts.shortened;
        total.overflows += counts.overflows;
    }
    rig::report(format!("{count} histories: {total:?}"));
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(count < 20 || total.shortened as u64 > count, "the watcher hardly shortens a scan");
}

#[test]
fn a_step_does_not_look_at_the_quiet_directories_beside_the_way_to_a_change() {
    if !trace::works() {
        return;
    }
    let mut history = History::new(0);
    history.world.sh("mkdir quiet a/quiet; echo 1 | tee quiet/file a/quiet/file");
    history.start_watcher();
    let step = "strace -f -o $TMPDIR/trace -e trace=%file,%fstat oops-snap --stdin";
    // On a busy machine the watcher may answer too late.
    let is_passed_over = |number: u32| {
        fs::write(history.world.root.join("a/c/file"), number.to_string()).unwrap();
        let saved = history.world.feed(step, br#"{"trigger":"post-tool"}"#).records();
        assert_eq!(history.world.sh(&format!("oops cat {} a/c/file", saved[0]["id"])), number.to_string());
        !history.world.read(history.world.top.join("tmp/trace")).unwrap().contains("quiet\"")
    };
    assert!((0..100).any(is_passed_over));
}
