//! `oops pick` and `oops undo -p`, in tmux.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{TWO_HUNKS, World, assert_has, assert_lacks, support::skip, turn};

/// How long a screen may take to come before the test gives up.
const PATIENCE: Duration = Duration::from_secs(60);

/// A shell in a terminal of 80 by 24.
struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    fn open(world: &'a World) -> Option<Terminal<'a>> {
        if world.run("command -v tmux").code != 0 {
            skip("tmux is not installed");
            return None;
        }
        let terminal = Terminal(world);
        terminal.tmux("-f /dev/null new-session -d -x 80 -y 24 env PS1='% ' bash --norc > /dev/null 2>&1");
        terminal.wait_for("%");
        Some(terminal)
    }

    fn tmux(&self, arguments: &str) -> String {
        self.0.sh(&format!("tmux -S ~/tmux {arguments}"))
    }

    fn keys(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }

    /// Runs a command, and then says how it ended, and whether the terminal's settings are as before.
    fn start(&self, command: &str) {
        let script = format!("old=$(stty -g); {command}; code=$?; [ $old = $(stty -g) ] && echo \"ended $code\"");
        std::fs::write(self.0.home.join("run"), script).unwrap();
        self.keys("'clear; . ~/run' Enter");
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> String {
        let began = Instant::now();
        loop {
            let screen = self.tmux("capture-pane -p -J");
            if screen.contains(text) {
                return screen;
            }
            assert!(began.elapsed() < PATIENCE, "no `{text}` in:\n{screen}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    fn expect_restored(&self, text: &str) {
        self.wait_for(text);
        assert_eq!(self.tmux("display -p '#{alternate_on} #{cursor_flag}'"), "0 1\n");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.run("tmux -S ~/tmux kill-server");
    }
}

fn project() -> World {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("write the notes", &[r"printf 'note \033[2J\n' > notes"]);
    agent.turn("spell the numbers", &[TWO_HUNKS, "rm b"]);
    world
}

#[test]
fn enter_goes_down_to_the_hunks_and_never_writes() {
    let world = project();
    let before = world.tree();
    let Some(terminal) = Terminal::open(&world) else { return };
    terminal.start("NO_COLOR=1 oops pick");
    assert_has(&terminal.wait_for("$ rm b"), &["write the notes", "What it did", "u: oops revert"]);
    assert_lacks(&terminal.tmux("capture-pane -p -e"), &["[31m", "[32m", "[36m", "[38;"]);
    terminal.keys("Enter");
    terminal.wait_for("all of this turn");
    terminal.keys("Enter");
    terminal.wait_for("oops: files of");
    terminal.keys("j Enter");
    assert_has(&terminal.wait_for("oops: hunks"), &["src/api.py:3", "src/api.py:25", "+three", "--hunk"]);
    terminal.keys("Enter Enter Enter '?'");
    terminal.wait_for("clear all marks");
    terminal.keys("x h h h / n o t e s Enter");
    assert_lacks(&terminal.wait_for("+note "), &["spell"]);
    terminal.keys("q");
    terminal.expect_restored("ended 0");
    world.expect(&before);
}

#[test]
fn undo_p_takes_back_the_marked_hunks_and_does_not_offer_them_again() {
    let world = project();
    let Some(terminal) = Terminal::open(&world) else { return };
    terminal.start("oops undo -p");
    terminal.wait_for("1/3");
    terminal.keys("Space j Space u");
    let command = format!("$ oops revert {} --hunk", turn(&world, "spell"));
    assert_has(&terminal.wait_for("Go ahead?"), &[&command, "Take back part of the turn", "only the chosen hunks"]);
    terminal.keys("y Enter");
    terminal.expect_restored("ended 0");
    assert_eq!(world.sh("grep '[a-z]' src/api.py; cat b"), "three\nb\n");

    terminal.start("oops undo -p");
    assert_lacks(&terminal.wait_for("1/1"), &["src/api.py:25"]);
    terminal.keys("u");
    terminal.wait_for("Go ahead?");
    terminal.keys("Enter");
    terminal.expect_restored("ended 3");
    assert_eq!(world.sh("grep '[a-z]' src/api.py"), "three\n");
}

#[test]
fn tab_shows_what_undoing_would_do_now_with_its_conflicts() {
    let world = project();
    world.sh("sed s/three/drei/ src/api.py > t; cat t > src/api.py; rm t");
    let Some(terminal) = Terminal::open(&world) else { return };
    terminal.start(&format!("oops pick {} src/api.py", turn(&world, "spell")));
    terminal.wait_for("+three");
    terminal.keys("Tab");
    assert_has(&terminal.wait_for("Conflict"), &["What undoing it would do now", "<<<<<<<", "drei"]);
    terminal.keys("j");
    assert_lacks(&terminal.wait_for("+25"), &["Conflict"]);
    terminal.tmux("resize-window -x 140 -y 30");
    terminal.wait_for("     ─ What undoing");
    terminal.tmux("resize-window -x 5 -y 3");
    terminal.tmux("resize-window -x 80 -y 24");
    terminal.keys("Tab");
    terminal.wait_for("+twenty-five");
}

#[test]
fn in_a_pipe_it_prints_records_that_restore_takes() {
    let world = project();
    let before = world.tree();
    let Some(terminal) = Terminal::open(&world) else { return };
    terminal.start("oops-list --trigger prompt | oops-pick > ~/chosen");
    terminal.wait_for("u: print 1 record");
    terminal.keys("Space Space u");
    terminal.expect_restored("ended 0");
    world.expect(&before);
    assert_eq!(world.records("cat ~/chosen").len(), 2);
    world.sh("oops-restore -f < ~/chosen");
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn the_terminal_is_given_back_however_it_ends() {
    let world = project();
    let Some(terminal) = Terminal::open(&world) else { return };
    for (signal, code) in [("TERM", 143), ("HUP", 129), ("QUIT", 131)] {
        terminal.start("sh -c 'ulimit -c 0; echo $$ > ~/pid; exec oops-pick'");
        terminal.wait_for("What it did");
        world.sh(&format!("kill -{signal} $(cat ~/pid)"));
        terminal.expect_restored(&format!("ended {code}"));
    }
    terminal.start("oops pick");
    terminal.wait_for("What it did");
    terminal.keys("C-z");
    terminal.expect_restored("Stopped");
    terminal.keys("fg Enter");
    terminal.wait_for("What it did");
    terminal.keys("C-c");
    terminal.expect_restored("Stopped");
}

#[test]
fn older_rows_are_fetched_when_they_are_needed() {
    let world = World::project("for n in $(seq 100 170); do oops snap -m point$n; done");
    let Some(terminal) = Terminal::open(&world) else { return };
    terminal.start("oops pick");
    terminal.wait_for("1/60+");
    terminal.keys("/ p o i n t 1 0 0");
    terminal.wait_for("1/1  /point100");
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    let world = project();
    for command in ["oops pick", "oops undo -p"] {
        assert_has(&world.exits(2, command).stderr, &["needs a terminal", "oops log -p", "oops revert"]);
    }
}
