//! What a line of the log says.

use std::io;

use jiff::Timestamp;
use oops_common::{
    name::Name,
    record::{RefMove, Snapshot, is_default, millis, trigger},
};
use serde::{Deserialize, Serialize};

use crate::{
    Id, Store,
    objects::{Batch, Kind},
    state::State,
    trigger::{Listed, Trigger},
};

/// What a restore was for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// To make files match a snapshot.
    #[default]
    Restore,
    /// To take some changes back.
    Revert,
    /// To take a revert back.
    Redo,
}

/// What the two ends of a restore record about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restore {
    /// What it was for.
    pub purpose: Purpose,
    /// At its end: the snapshots whose changes it has taken back in full.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: Vec<String>,
    /// At its start: what it moves in git's own state.
    #[serde(skip_serializing_if = "is_default")]
    pub moves: Vec<RefMove>,
}

/// One snapshot. The fields that it shares with a request mean the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "see `Request` and `Snapshot`")]
pub struct Entry {
    pub id: String,
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    pub trigger: String,
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    #[serde(skip_serializing_if = "is_default")]
    pub risky: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// The keys that its own call names.
    #[serde(skip_serializing_if = "is_default")]
    pub named: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub sweep: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub spares_ignored: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub background: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub no_tool_hooks: bool,
    pub commit: Id,
    pub tree: Id,
    pub side: Id,
    #[serde(skip_serializing_if = "is_default")]
    pub head: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub restore: Option<Restore>,
    /// It is the first snapshot that the project ever had.
    #[serde(skip_serializing_if = "is_default")]
    pub first: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// It has been pruned, and stays only because another snapshot's span needs it.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: bool,
}

impl Entry {
    /// A new entry, with an ID and the time.
    pub fn new(trigger: &str) -> Entry {
        Entry { id: crate::random_hex(), time: Timestamp::now(), trigger: trigger.into(), ..Entry::default() }
    }

    /// The files that it saw.
    pub fn state(&self) -> State {
        State { tree: self.tree, side: self.side }
    }

    /// Points it at a state, with a new commit unless `previous` has one for the same source.
    pub fn set_state(&mut self, state: State, previous: Option<&Entry>, batch: &Batch) -> io::Result<()> {
        self.commit = match previous {
            Some(previous) if previous.tree == state.tree && batch.has(previous.commit) => previous.commit,
            _ => {
                let who = format!("oops <oops@localhost> {} +0000", self.time.as_second().max(0));
                let commit = format!("tree {}\nauthor {who}\ncommitter {who}\n\nSnapshot {}\n", state.tree, self.id);
                batch.put(Kind::Commit, commit.as_bytes())?
            }
        };
        self.tree = state.tree;
        self.side = state.side;
        Ok(())
    }

    /// What its trigger means.
    pub fn meaning(&self) -> &'static Trigger {
        Trigger::named(&self.trigger)
    }

    /// Whether it came from another tool, and so stands outside the order of events.
    pub fn is_import(&self) -> bool {
        self.trigger == trigger::IMPORT
    }

    /// Whether it only marks a moment in an agent's or a tool's work, and nobody asked for it.
    pub fn is_automatic(&self) -> bool {
        matches!(self.meaning().listed, Listed::BeforeOwnEdits | Listed::Never)
    }

    /// Whether it only adds a moment between two others. Every row means the same without it.
    pub fn is_interim(&self) -> bool {
        self.meaning().listed == Listed::Never
    }

    /// Its public record, with no changes counted.
    pub fn record(&self, store: &Store) -> Snapshot {
        let root = Name::from(store.root.as_path());
        Snapshot {
            id: self.id.clone(),
            time: self.time,
            root: root.lossy(),
            root_hex: root.hex_if_lossy(),
            trigger: self.trigger.clone(),
            message: self.message.clone(),
            risky: self.risky,
            agent: self.agent.clone(),
            session: self.session.clone(),
            turn: self.turn.clone(),
            commit: self.commit.to_string(),
            head: self.head.clone(),
            pinned: self.pinned,
            ..Snapshot::default()
        }
    }
}

/// The fields that format 2 has added to a line. They stand beside those of its [`Entry`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// The ID of the oldest earlier snapshot whose span goes on after this one.
    #[serde(skip_serializing_if = "is_default")]
    pub open: Option<String>,
    /// At a call's start: the paths in `named` that the call did not name itself. They had held copies, and it changed
    /// them.
    #[serde(skip_serializing_if = "is_default")]
    pub held: Vec<Name>,
    /// At a call's start: `oops.secrets` was `never`.
    #[serde(skip_serializing_if = "is_default")]
    pub holds_nothing: bool,
    /// At a prompt: the roots of the other projects that its turn has reached, or else of the one where it began.
    #[serde(skip_serializing_if = "is_default")]
    pub others: Vec<Name>,
    /// At a prompt: the file in which the agent keeps the conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub transcript: Option<Name>,
    /// The files that it could not save, or left to the background, because a program keeps writing to them.
    #[serde(skip_serializing_if = "is_default")]
    pub busy: Vec<Name>,
    /// Its scan ran out of time, so a catch-up follows.
    #[serde(skip_serializing_if = "is_default")]
    pub backlog: bool,
    /// At a call's start: the agent's process.
    #[serde(skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// At a restore's start: the IDs of the rows that were asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Vec<String>,
    /// At the end of a revert: the IDs of the hunks that it was limited to.
    #[serde(skip_serializing_if = "is_default")]
    pub hunks: Vec<String>,
    /// At the end of a revert: what it has taken back.
    #[serde(skip_serializing_if = "is_default")]
    pub taken_back: Option<TakenBack>,
}

/// Which effects a revert has taken back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TakenBack {
    /// The IDs of the spans that had them.
    pub spans: Vec<String>,
    /// Which of their effects.
    #[serde(flatten)]
    pub scope: Scope,
}

/// Which of a row's effects a revert takes back. Those on source files always count, unless the paths rule them out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Scope {
    /// What it did in git too.
    #[serde(skip_serializing_if = "is_default")]
    pub git: bool,
    /// Modified local data too.
    #[serde(skip_serializing_if = "is_default")]
    pub data: bool,
    /// Only these keys, if there are any.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<Name>,
    /// Not these keys.
    #[serde(skip_serializing_if = "is_default")]
    pub except: Vec<Name>,
}
