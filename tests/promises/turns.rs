//! Promise 7. After a good turn comes a random one, with effects of every kind. `oops undo --all -f` must give back
//! files, data and git exactly, or else fail and name the difference, and must never touch the good turn.

use crate::{
    rig::{self, Dice},
    support::{Agent, Tree, World},
};

const SET_UP: &str = r#"
mkdir src data; seq 30 > src/api.py; echo a > a; echo b > b; echo c > c; printf 'data/\n.env\n' > .gitignore
git init -qb main; git add -A; git commit -qm first; git config oops.maxFile 100k
git checkout -qb feat; echo feat > a; git commit -qam feat; echo f > f; git add f; git commit -qm f; git checkout -q main
echo main > a; git commit -qam main; git tag v1; git branch spare; echo stashed >> c; git stash -q
git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main
git clone -q ../origin ../mate; (cd ../mate; echo m > mate.py; git add -A; git commit -qm mate; git push -q)
seq 50 > data/labels.csv; seq 9 > data/more.csv; echo KEY=1 > .env; echo mine > notes; echo outside > ~/outside
head -c 204800 /dev/zero > film.mov; echo film.mov >> .git/info/exclude
"#;

/// What a step may do. Any may fail, after what the others have done.
const COMMANDS: &[&str] = &[
    "echo agent >> src/api.py",
    "rm -f b",
    "rm -rf src",
    "mkdir -p new/dir; echo new > new/dir/file",
    "chmod 755 c",
    "mv notes moved",
    ": > data/labels.csv",
    "echo row >> data/more.csv",
    "rm -f data/more.csv",
    "rm -rf data",
    "echo new > data/new.csv",
    "rm -f film.mov",
    "head -c 204800 /dev/zero > notes",
    "git add -A",
    "git add -A; git commit -qm agent",
    "git commit -q --amend -m other",
    "git reset -q --hard HEAD~",
    "git reset -q",
    "git checkout -qb new",
    "git checkout -q feat",
    "git checkout -q --detach",
    "git branch -qD spare",
    "git branch -m spare spare/old",
    "git tag -d v1; git tag v2",
    "git stash -qu",
    "git stash pop -q",
    "git stash clear",
    "git merge -q --no-edit feat",
    "git rebase -q feat",
    "git cherry-pick feat~ feat",
    "git revert --no-commit HEAD",
    "git merge --abort || git rebase --abort",
    "git pull -q --ff-only",
    "git remote remove origin",
    "git clean -fdq",
    "git reflog expire --expire=now HEAD; git gc -q --prune=now",
    "echo exit 1 > .git/hooks/pre-push",
    "rm -rf .git",
    "rm -rf .git; git init -qb main",
];

/// These are saved only for a call that names them.
const NAMED_ONLY: &[&str] = &["echo KEY=2 > .env", "echo other > ~/outside"];

/// All of git that a user would miss. What mirrors the remote is left out.
const GIT: &str = "export GIT_CEILING_DIRECTORIES=$PWD/..; git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD
git for-each-ref refs/heads refs/tags; git stash list --format='%H %gs'; git ls-files -s; cat .git/config
ls .git .git/hooks | grep -E 'MERGE_HEAD|rebase-|CHERRY_PICK_HEAD|REVERT_HEAD|sequencer|^pre-push$'
git fsck --no-dangling --connectivity-only > /dev/null 2>&1; echo $?";

#[derive(PartialEq)]
struct Everything {
    files: Tree,
    git: String,
}

fn everything(world: &World) -> Everything {
    let mut files = world.tree();
    files.insert("outside".into(), (0, std::fs::read(world.home.join("outside")).unwrap_or_default()));
    Everything { files, git: world.run(GIT).stdout }
}

/// Plays one step, by a command that shows what it does or by a script.
fn step(world: &World, agent: &Agent, dice: &mut Dice) -> String {
    if dice.one_in(15) {
        let command = dice.pick(NAMED_ONLY);
        agent.bash(command);
        return command.into();
    }
    let command = dice.pick(COMMANDS);
    if dice.one_in(2) {
        agent.bash(command);
        return command.into();
    }
    // The watcher may save at any moment.
    let save = dice.pick(&["", "oops-snap -q --trigger watcher"]);
    std::fs::write(world.home.join("script"), format!("{}\n{save}", command.replace("; ", &format!("\n{save}\n"))))
        .unwrap();
    agent.bash("sh ~/script");
    format!("(in a script, with `{save}`) {command}")
}

/// Tells whether the turn came back exactly.
fn play(seed: u64) -> Option<bool> {
    let mut dice = Dice(seed);
    let world = rig::world(SET_UP);
    world.sh(dice.pick(&["", "", "echo staged >> b; git add b", "git merge -q feat > /dev/null || true"]));
    let agent = world.agent("s");
    agent.turn("good", &["echo good > good; git tag good"]);
    let before = everything(&world);
    agent.prompt("random");
    let steps: Vec<String> = (0..=dice.below(4)).map(|_| step(&world, &agent, &mut dice)).collect();
    agent.stop();
    let after = everything(&world);
    if after == before {
        return None;
    }

    let ran = world.run("oops undo --all -f");
    let said = format!("{}{}", ran.stdout, ran.stderr);
    let story = format!("seed {seed}: {steps:#?}\nexit {}\n{said}", ran.code);
    let found = everything(&world);
    let turns = world.records("oops-list --trigger prompt --grep good");
    assert!(said.contains("\n  random\n") && turns[0]["reverted"].is_null(), "the good turn was touched; {story}");
    let paths = found.files.keys().chain(before.files.keys());
    for path in paths.filter(|path| found.files.get(*path) != before.files.get(*path)) {
        assert!(ran.code != 0 && said.contains(path.to_str().unwrap()), "{path:?} differs; {story}");
    }
    if found.git != before.git {
        assert!(ran.code != 0 && said.contains(".git"), "git was:\n{}\nand is:\n{}\n{story}", before.git, found.git);
    }
    // oops deletes no repository, so a redo leaves one that has come back.
    if ran.code == 0 && after.git.contains("[core]") {
        let redone = world.run("oops redo -f");
        let found = everything(&world);
        assert_eq!(found.git, after.git, "{redone:?}\n{story}");
        assert!(found.files == after.files, "the files after a redo; {redone:?}\n{story}");
    }
    Some(ran.code == 0)
}

#[test]
fn undo_all_gives_a_random_turn_back_or_names_the_difference() {
    let first = rig::setting("OOPS_TEST_SEED").unwrap_or(0);
    let count = rig::setting("OOPS_TEST_HISTORIES").unwrap_or(100);
    let outcomes: Vec<_> = (first..first + count).map(|seed| (seed, std::panic::catch_unwind(|| play(seed)))).collect();
    let failed: Vec<u64> = outcomes.iter().filter(|(_, outcome)| outcome.is_err()).map(|(seed, _)| *seed).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let results: Vec<bool> = outcomes.into_iter().filter_map(|(_, outcome)| outcome.ok()?).collect();
    let exact = results.iter().filter(|is_exact| **is_exact).count();
    rig::report(format!("{} turns with effects, {exact} of them given back exactly", results.len()));
    assert!(count < 20 || exact * 3 > results.len() * 2, "too few turns came back");
}
