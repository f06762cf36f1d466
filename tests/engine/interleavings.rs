//! Two agents and a user at work in one tree, in random order. Everyone's changes are to lines or
//! files of their own, so the right result of any revert is known.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use crate::{support::Agent, *};

const FILES: usize = 3;
const MOST_ACTS: usize = 24;

#[derive(Clone, Copy, Debug)]
enum Act {
    Line(usize),
    Create,
    Delete,
    Chmod,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    User(Act),
    Bash(usize, Act),
    Edit(usize, usize),
    /// One agent edits a file while the other's shell call is running.
    EditDuringBash(usize, usize),
    EndTurn(usize),
}

fn event() -> impl Strategy<Value = Event> {
    let act = || prop_oneof![3 => (0..FILES).prop_map(Act::Line), 1 => Just(Act::Create), 1 => Just(Act::Delete), 1 => Just(Act::Chmod)];
    prop_oneof![
        3 => act().prop_map(Event::User),
        4 => (0..2usize, act()).prop_map(|(who, act)| Event::Bash(who, act)),
        3 => (0..2usize, 0..FILES).prop_map(|(who, file)| Event::Edit(who, file)),
        1 => (0..2usize, 0..FILES).prop_map(|(who, file)| Event::EditDuringBash(who, file)),
        2 => (0..2usize).prop_map(Event::EndTurn),
    ]
}

/// The tree after some acts, each with its number.
fn expected(acts: impl Iterator<Item = (usize, Act)>) -> support::Tree {
    let slots = 2 * MOST_ACTS;
    let mut lines = vec![(0..3 * slots).map(|n| format!("line {n}\n")).collect::<Vec<_>>(); FILES];
    let mut tree: support::Tree = (0..slots).map(|n| (format!("old{n}").into(), (0o100644, b"old".into()))).collect();
    for (n, act) in acts {
        match act {
            Act::Line(file) => lines[file][3 * n] = format!("changed {n}\nand added {n}\n"),
            Act::Create => drop(tree.insert(format!("new{n}").into(), (0o100644, b"new".into()))),
            Act::Delete => drop(tree.remove(std::path::Path::new(&format!("old{n}")))),
            Act::Chmod => drop(tree.insert(format!("old{n}").into(), (0o100600, b"old".into()))),
        }
    }
    tree.extend(
        lines.iter().enumerate().map(|(file, lines)| (format!("text{file}").into(), (0o100644, lines.concat().into()))),
    );
    tree
}

struct Play<'a> {
    world: &'a World,
    agents: [Agent<'a>; 2],
    turns: [Option<String>; 2],
    /// Each act with the turn that it belongs to.
    acts: Vec<(Option<String>, Act)>,
    /// The file that each agent has edited since its last snapshot. A change to it counts as a formatter's.
    lingering: [Option<usize>; 2],
}

impl Play<'_> {
    fn act(&mut self, turn: Option<String>, act: Act) {
        self.acts.push((turn, act));
        self.lay_out();
    }

    fn lay_out(&self) {
        let (now, wanted) = (self.world.tree(), self.without(&[]));
        for path in now.keys().filter(|path| !wanted.contains_key(*path)) {
            std::fs::remove_file(self.world.root.join(path)).unwrap();
        }
        for (path, (mode, content)) in wanted.iter().filter(|(path, entry)| now.get(*path) != Some(entry)) {
            std::fs::write(self.world.root.join(path), content).unwrap();
            std::fs::set_permissions(self.world.root.join(path), std::os::unix::fs::PermissionsExt::from_mode(*mode))
                .unwrap();
        }
    }

    fn without(&self, turns: &[&String]) -> support::Tree {
        let stays = |turn: &Option<String>| turn.as_ref().is_none_or(|turn| !turns.contains(&turn));
        expected(self.acts.iter().enumerate().filter(|(_, (turn, _))| stays(turn)).map(|(n, (_, act))| (n, *act)))
    }

    fn call(&mut self, who: usize, tool: &str, input: Value, during: impl FnOnce(&mut Self, Option<String>)) {
        let prompt = format!("turn <{}>", self.acts.len() * 2 + who);
        let turn = self.turns[who].get_or_insert_with(|| (self.agents[who].prompt(&prompt), prompt).1).clone();
        let call = self.agents[who].begin(tool, input);
        self.lingering[who] = None;
        during(self, Some(turn));
        self.agents[who].end(call);
    }

    fn play(&mut self, event: Event) {
        let script = json!({"command": "./script"});
        match event {
            Event::User(Act::Line(file)) if self.lingering.contains(&Some(file)) => {}
            Event::User(act) => self.act(None, act),
            Event::Bash(who, act) => self.call(who, "Bash", script, |play, turn| play.act(turn, act)),
            Event::Edit(who, file) => {
                let input = json!({"file_path": self.world.root.join(format!("text{file}"))});
                self.call(who, "Edit", input, |play, turn| play.act(turn, Act::Line(file)));
                self.lingering[who] = Some(file);
            }
            Event::EditDuringBash(who, file) => self.call(1 - who, "Bash", script, |play, turn| {
                play.play(Event::Edit(who, file));
                play.act(turn, Act::Line(file));
            }),
            Event::EndTurn(who) => {
                self.turns[who].take().inspect(|_| drop(self.agents[who].stop()));
                self.lingering[who] = None;
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 60, ..Config::default() })]

    #[test]
    fn a_revert_removes_exactly_its_turn_and_redo_is_its_inverse(events in prop::collection::vec(event(), 4..MOST_ACTS)) {
        let world = World::empty();
        let mut play = Play { world: &world, agents: [world.agent("one"), world.agent("two")], turns: [None, None], acts: Vec::new(), lingering: [None; 2] };
        play.lay_out();
        events.into_iter().chain([Event::EndTurn(0), Event::EndTurn(1)]).for_each(|event| play.play(event));

        let rows = world.records("oops-list --undoable");
        let ids: BTreeMap<String, String> = field(&rows, "message").into_iter().zip(field(&rows, "id")).collect();
        prop_assert_eq!(ids.keys().collect::<std::collections::BTreeSet<_>>(), play.acts.iter().filter_map(|(turn, _)| turn.as_ref()).collect());
        for (turn, id) in &ids {
            world.sh(&format!("oops revert -f {id}"));
            world.expect(&play.without(&[turn]));
            world.sh("oops redo -f");
            world.expect(&play.without(&[]));
        }
        world.sh(&"oops undo -f\n".repeat(ids.len()));
        world.expect(&play.without(&ids.keys().collect::<Vec<_>>()));
    }
}
