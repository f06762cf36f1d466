//! A command, the files and the store that it starts from, and what must hold however it is cut short.

use std::fs;

use crate::{
    rig::{self, Tools},
    support::{self, Ran, Tree, World, assert_same},
};

/// Enough files for a pack, two large ones, a database with a log, and one of every kind that `DAMAGE` turns into another.
const SETUP: &str = "mkdir -p many gone/deep to-file ro; for n in $(seq 26); do echo $n > many/$n; done
    echo one | tee gone/deep/f to-file/f to-dir to-link mode ro/old .env; seq 9 > text; ln -s text link
    echo '*.db' > .gitignore; echo rows > gone/x.db; head -c 1100000 /dev/zero > large; chmod 555 ro
    (echo log; cat large) > growing; printf 'SQLite format 3\\0' | tee gone/y.db > gone/y.db-wal";

const DAMAGE: &str = "rm -r gone to-* link; echo two | tee to-file link new; mkdir -p to-dir/new; echo three > to-dir/new/f
    ln -s text to-link; chmod 600 mode; seq 50000 > bulky; echo more | tee -a growing >> large; perl -pi -e s/1/X/ text; chmod 755 ro; mv ro/old ro/new; chmod 555 ro";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    FirstSnap,
    Snap,
    Restore,
    Revert,
    Prune,
}

pub struct Scene {
    pub world: World,
    pub verb: Verb,
    /// The command takes its order on standard input where it can, and so waits for a tracer.
    pub command: &'static str,
    pub input: String,
    /// The snapshots that were reported and must stay, with what they hold.
    reported: Vec<(String, Tree)>,
    pub before: Tree,
    pub after: Tree,
}

fn without_secrets(mut tree: Tree) -> Tree {
    tree.retain(|path, _| !path.ends_with(".env"));
    tree
}

impl Scene {
    pub fn new(verb: Verb) -> Scene {
        let world = rig::world(SETUP);
        let mut reported = Vec::new();
        let mut snap = |script: &str| {
            world.sh(script);
            reported.push((world.snap(), without_secrets(world.tree())));
            format!(r#"{{"type":"snapshot","id":"{}"}}"#, reported[0].0)
        };
        let mut after = world.tree();
        let (command, input) = match verb {
            Verb::FirstSnap => ("oops-snap --stdin", "{}".into()),
            // One large file starts a series, and the other's is replaced by a longer one.
            Verb::Snap => {
                snap(":");
                snap("echo earlier >> growing");
                world.sh(DAMAGE);
                ("oops-snap --stdin", "{}".into())
            }
            Verb::Restore => ("oops-restore -f", (snap(":"), world.sh(DAMAGE)).0),
            Verb::Revert => {
                let input = (snap(":"), snap(DAMAGE), world.sh("echo mine >> text")).0;
                after.get_mut(std::path::Path::new("text")).unwrap().1.extend(b"mine\n");
                ("oops-restore -f --revert", input)
            }
            Verb::Prune => {
                let _ = [":", "rm many/1*; echo more >> large", "echo newest >> text"].map(&mut snap);
                reported.remove(0);
                ("oops-prune --keep-last 2 --keep-within 0s", String::new())
            }
        };
        let before = world.tree();
        if !matches!(verb, Verb::Restore | Verb::Revert) {
            after = before.clone();
        }
        world.sh("cd ../..; mkdir start; cp -a home work start");
        Scene { world, verb, command, input, reported, before, after }
    }

    /// Puts the project and the store back as they were at the start.
    pub fn reset(&self) {
        ["home", "work"].iter().for_each(|dir| rig::remove(&self.world.top.join(dir)));
        assert!(self.world.command("cp").args(["-a", "start/home", "start/work", "."]).status().unwrap().success());
    }

    /// Runs the command behind some words, such as a tracer's.
    pub fn run(&self, behind: &str) -> Ran {
        let script = format!("{} {behind} {}; exit $?", rig::unprivileged(), self.command);
        self.world.feed(&script, self.input.as_bytes())
    }

    /// Every file is as it was or as it will be, and a file that both sides have is not missing.
    pub fn assert_whole(&self) {
        let (found, sides) = (self.world.tree(), [&self.before, &self.after]);
        let is_ours = |path: &std::path::Path| path.to_string_lossy().contains(".oops-tmp-");
        for (path, entry) in found.iter().filter(|(path, entry)| !rig::is_dir(entry) && !is_ours(path)) {
            assert!(sides.iter().any(|side| side.get(path) == Some(entry)), "{path:?} is half written");
        }
        for (path, old) in &self.before {
            let stays = self.after.get(path).is_some_and(|new| rig::is_dir(old) == rig::is_dir(new));
            assert!(!stays || found.contains_key(path), "{path:?} is missing");
        }
    }

    /// The snapshot that a run has reported, if it has.
    fn reported_by(&self, ran: &Ran) -> Option<(String, Tree)> {
        let record = ran.records().pop().filter(|record| record["type"] == "snapshot")?;
        Some((rig::text(&record["id"]), without_secrets(self.before.clone())))
    }

    /// After a run that was cut short: nothing is damaged or lost, and running it again finishes the job.
    pub fn assert_recovers(&self, cut_short: &Ran) {
        let world = &self.world;
        world.ok("oops-prune --check");
        let again = self.run("");
        assert_eq!(again.code, 0, "the second run: {again:?}");
        world.expect(&self.after);
        if matches!(self.verb, Verb::Restore | Verb::Revert) {
            let first = world.listed().into_iter().rfind(|(_, trigger)| trigger == "pre-restore").unwrap().0;
            assert_same(&world.written_out(&first), &without_secrets(self.before.clone()));
        }
        if self.verb == Verb::Prune {
            assert_eq!(world.listed().len(), 2);
        } else {
            world.ok("oops-prune");
        }
        let new: Vec<_> = [cut_short, &again].into_iter().filter_map(|ran| self.reported_by(ran)).collect();
        for (id, tree) in self.reported.iter().chain(&new) {
            assert_same(&world.written_out(id), tree);
        }
        let store = rig::store(world);
        assert_eq!(fs::read_dir(store.join("oops/tmp")).unwrap().count(), 0, "a prune leaves no temporary file");
        let fsck = support::finish(world.command("git").arg("--git-dir").arg(store).args(["fsck", "--strict"]), b"");
        assert_eq!(fsck.code, 0, "{fsck:?}");
    }
}
