//! `oops blame`, held to `git blame -w` over the same history.

use std::fs;

use crate::{World, assert_has};

/// For each line, its prompt, or else what wrote it.
fn authors(world: &World, arguments: &str) -> Vec<String> {
    let lines = world.records(&format!("oops-find --blame {arguments}"));
    lines.iter().map(|line| line["prompt"].as_str().or(line["what"].as_str()).unwrap().into()).collect()
}

#[test]
fn each_line_is_a_prompts_or_yours_or_older() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("add one", &["echo one >> a"]);
    world.sh("echo mine >> a");
    agent.turn("indent and move", &[r"sed 's/^/\t/' a > moved", "rm a"]);
    world.sh("echo unsaved >> moved");
    assert_eq!(authors(&world, "moved"), ["older", "add one", "you", "you"]);
    assert_eq!(authors(&world, "moved -L 2,3"), ["add one", "you"]);
    assert_has(&world.sh("oops blame moved"), &["claude add one 2) \tone"]);
    assert_has(&world.exits(1, "oops blame a").stderr, &["oops find --deleted"]);
    assert_has(&world.exits(1, "oops blame moved -L 9,10").stderr, &["only 4 lines"]);
}

#[test]
fn a_line_that_an_undo_brought_back_keeps_its_author() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("add one", &["echo one >> a"]);
    agent.turn("wreck", &["rm a"]);
    world.sh("oops undo -f");
    assert_eq!(authors(&world, "a"), ["older", "add one"]);
}

#[test]
fn a_line_that_git_took_away_and_brought_back_keeps_its_author() {
    let world = World::project("git branch old");
    let agent = world.agent("s");
    agent.turn("add one", &["echo one >> a; echo new > c"]);
    agent.turn("try without", &["git stash -qu", "git stash pop -q"]);
    agent.turn("commit", &["git add -A; git commit -qm one"]);
    world.sh("git checkout -q old; oops snap; git checkout -q main");
    assert_eq!(authors(&world, "a"), ["older", "add one"]);
    assert_eq!(authors(&world, "c"), ["add one"]);
}

/// Takes a snapshot, and gives the ID of its top tree.
fn snap_tree(world: &World) -> String {
    let commit = world.records("oops-snap")[0]["commit"].as_str().unwrap().to_owned();
    world.sh(&format!("git --git-dir '{}' rev-parse '{commit}^{{tree}}'", world.store().display())).trim().into()
}

/// Removes one object from the store. Git first unpacks them all, so that each is a file of its own.
fn remove_object(world: &World, id: &str) {
    let objects = world.store().join("objects");
    world.sh(&format!(
        "cd '{}'; mv pack ~/packs; mkdir pack
        for pack in ~/packs/*.pack; do git --git-dir .. unpack-objects -q < \"$pack\"; done",
        objects.display()
    ));
    fs::remove_file(objects.join(&id[..2]).join(&id[2..])).unwrap();
}

#[test]
fn a_damaged_snapshot_stops_only_a_blame_that_needs_it() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("early", &["echo one >> b"]);
    let tree = snap_tree(&world);
    agent.turn("middle", &["echo two >> b"]);
    agent.turn("late", &["echo late >> a; echo new > c"]);
    remove_object(&world, &tree);
    assert_eq!(authors(&world, "c"), ["late"]);
    assert_eq!(authors(&world, "a -L 2,2"), ["late"]);
    assert_has(&world.exits(1, "oops blame a").stderr, &[&tree]);

    // A search needs every snapshot: it gives what it has found, and says that this may not be all.
    let searched = world.exits(4, "oops find late");
    assert_has(&searched.stdout, &["+ a:2"]);
    assert_has(&searched.stderr, &[&tree]);
}

#[test]
fn a_damaged_snapshot_is_reported_if_git_may_have_brought_its_lines_back() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("write", &["echo new > c"]);
    let tree = snap_tree(&world);
    agent.turn("put aside", &["git stash -qu", "echo more >> b"]);
    agent.turn("bring back", &["git stash pop -q"]);
    assert_eq!(authors(&world, "c"), ["write"]);
    remove_object(&world, &tree);
    assert_has(&world.exits(1, "oops blame c").stderr, &[&tree]);
}

/// A file that changes at random. No two lines with text are alike, so one alignment is the right one.
struct Editor {
    seed: u64,
    lines: Vec<String>,
    written: usize,
}

impl Editor {
    fn random_below(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as usize % limit
    }

    fn insert(&mut self, at: usize, count: usize) {
        for _ in 0..count {
            self.written += 1;
            self.lines.insert(at, format!("let value_{0} = compute({0});", self.written));
        }
    }

    fn edit(&mut self) {
        let at = self.random_below(self.lines.len() - 3);
        let count = 1 + self.random_below(3);
        match self.random_below(5) {
            0 | 1 => self.insert(at, count),
            2 => {
                self.lines.drain(at..at + count);
            }
            3 => {
                self.lines.drain(at..at + count);
                self.insert(at, 2);
            }
            _ => {
                // Only white space changes.
                for line in &mut self.lines[at..at + count] {
                    *line = format!("\t{} ", line.replace('=', " ="));
                }
            }
        }
    }

    fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }
}

#[test]
fn it_agrees_with_git_on_random_histories() {
    for seed in 0..4 {
        let mut editor = Editor { seed, lines: Vec::new(), written: 0 };
        editor.insert(0, 60);
        let world = World::empty();
        let mut name = String::from("code");
        fs::write(world.root.join(&name), editor.text()).unwrap();
        world.sh("git init -q; git init -q --bare ../twin");
        let commit = |subject: &str| {
            world.sh(&format!("export GIT_DIR=../twin GIT_WORK_TREE=.; git add -A; git commit -qm '{subject}'"))
        };
        commit("older");
        let agent = world.agent("s");
        for round in 0..20 {
            for _ in 0..1 + editor.random_below(3) {
                editor.edit();
            }
            if editor.random_below(4) == 0 {
                fs::write(world.root.join(&name), editor.text()).unwrap();
                world.sh("oops snap");
                commit("you");
                continue;
            }
            let prompt = format!("prompt {round}");
            agent.prompt(&prompt);
            if editor.random_below(4) == 0 {
                agent.bash(&format!("mv {name} code{round}"));
                name = format!("code{round}");
            }
            agent.write(&name, &editor.text());
            agent.stop();
            commit(&prompt);
        }
        let by_git = world.sh(&format!("git --git-dir ../twin blame -w --line-porcelain HEAD -- {name}"));
        let by_git: Vec<&str> = by_git.lines().filter_map(|line| line.strip_prefix("summary ")).collect();
        assert_eq!(authors(&world, &name), by_git, "seed {seed}");
    }
}
