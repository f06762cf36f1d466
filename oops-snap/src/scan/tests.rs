//! The scan's edge cases that need a hand on its clock or its deadline.

use std::{fs, path::PathBuf};

use oops_store::{Node, settings::Config, state::Reader, sys};

use super::*;

struct Project {
    _scratch: tempfile::TempDir,
    store: Store,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let project =
            Project { store: Store::create(&top.join("state"), &top.join("app")).unwrap(), _scratch: scratch };
        for (name, content) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), content).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.store.root.join(name)
    }

    /// Scans as if the scan began `after` nanoseconds after `a` last changed.
    fn scan(&self, after: i64, adjust: impl FnOnce(&mut Options)) -> Scan {
        let config = Config::load(None);
        let settings = config.settings();
        let objects = self.store.objects();
        let batch = Batch::new(&objects);
        let a = sys::stat_path(&self.path("a")).unwrap();
        let mut options = Options::new(&config, &settings);
        adjust(&mut options);
        let clock = Clock { time: a.stamp.ctime + after, device: a.device };
        let mut scan =
            scan_once(&self.store, &objects, &batch, &options, &Occasion::default(), clock, &Progress::default())
                .unwrap();
        batch.finish().unwrap();
        scan.remember(&self.store);
        scan
    }

    fn node(&self, scan: &Scan, key: &str) -> Node {
        let objects = self.store.objects();
        let reader = Reader::new(&objects);
        reader.lookup(&reader.top(scan.state).unwrap(), key.as_bytes()).unwrap()
    }

    fn content(&self, scan: &Scan, key: &str) -> Vec<u8> {
        self.store.objects().read(self.node(scan, key).blob().unwrap()).unwrap()
    }

    /// Changes `a`, and makes the cache believe that this left its stamp alone, as it does within one tick.
    fn change_within_the_tick(&self, content: &str) {
        fs::write(self.path("a"), content).unwrap();
        let cache = Cache::open(&self.store, &self.store.objects());
        let mut head = cache.head.clone().unwrap();
        let mut record = cache.load(head.project.below).unwrap();
        record.items[0].stamp = sys::stat_path(&self.path("a")).unwrap().stamp;
        head.project.below = cache.add(&record);
        cache.save(&self.store, &head).unwrap();
    }
}

const LATER: i64 = 60_000_000_000;

#[test]
fn a_file_that_changes_within_the_tick_of_its_scan_is_read_again() {
    let project = Project::new(&[("a", "one")]);
    project.scan(0, |_| {});
    // Writing the cache again must not launder the entry.
    project.scan(0, |options| options.unlocked = true);
    project.change_within_the_tick("two");
    assert_eq!(project.content(&project.scan(LATER, |_| {}), "a"), b"two");
}

#[test]
fn a_file_with_a_trusted_stamp_is_not_read_unless_all_are() {
    let project = Project::new(&[("a", "one")]);
    project.scan(LATER, |_| {});
    project.change_within_the_tick("two");
    assert_eq!(project.content(&project.scan(LATER, |_| {}), "a"), b"one");
    assert_eq!(project.content(&project.scan(LATER, |options| options.rehash = true), "a"), b"two");
}

#[test]
fn past_the_deadline_named_files_are_saved_and_the_rest_is_not_taken_for_absent() {
    let names: Vec<String> = (0..100).map(|n| format!("many/{n:03}")).chain(["a".into(), "z/named".into()]).collect();
    let project = Project::new(&names.iter().map(|name| (name.as_str(), name.as_str())).collect::<Vec<_>>());
    let late = project.scan(LATER, |options| {
        options.stop_reading = Some(Instant::now());
        options.named = vec!["z".into()];
    });
    assert_eq!(project.content(&late, "z/named"), b"z/named");
    assert_eq!(project.node(&late, "many/099"), Node::skipped(Reason::Deadline));

    let cut = project.scan(LATER, |options| options.stop_walking = Some(Instant::now()));
    assert_eq!(project.node(&cut, "many/no such file"), Node::skipped(Reason::Deadline));
    assert_eq!(project.scan(LATER, |_| {}).left_out, []);
}

#[test]
fn what_appears_in_an_empty_directory_of_gits_is_saved() {
    let project = Project::new(&[("a", "one"), (".git/HEAD", "ref: refs/heads/main\n"), (".git/objects/info/x", "")]);
    let tags = project.path(".git/refs/tags");
    fs::create_dir_all(&tags).unwrap();
    // However coarse the clock, the next change gives the directory another stamp.
    fs::File::open(&tags).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let empty = project.scan(LATER, |_| {}).state;
    assert_eq!(project.scan(LATER, |_| {}).state, empty);
    fs::write(tags.join("v1"), "tag").unwrap();
    project.scan(LATER, |_| {});
    fs::write(tags.join("v1"), "moved").unwrap();
    assert_eq!(project.content(&project.scan(LATER, |_| {}), ".git/refs/tags/v1"), b"moved");
}

#[test]
fn a_damaged_cache_changes_no_result() {
    let project = Project::new(&[("a", "one"), ("d/b", "two")]);
    let state = project.scan(LATER, |_| {}).state;
    let sound = fs::read(project.store.cache_path()).unwrap();
    for at in (0..sound.len()).step_by(7) {
        let mut flipped = sound.clone();
        flipped[at] ^= 1;
        for bytes in [&flipped[..], &sound[..at]] {
            fs::write(project.store.cache_path(), bytes).unwrap();
            assert_eq!(project.scan(LATER, |_| {}).state, state, "byte {at}");
        }
    }
}
