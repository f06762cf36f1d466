//! Who made a change, in words.

use oops_common::term;
use oops_store::effect::{Author, History};

/// The `what` of a record whose changes no agent made.
pub const USER: &str = "you";

/// The row that made a change.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// What it is, such as `command`, `undo` or `you`.
    pub what: &'static str,
    /// The command, or what a restore was about.
    pub summary: String,
    /// The position of the call or the restore.
    pub span: Option<usize>,
    /// The position of the prompt that led to it.
    pub prompt: Option<usize>,
}

impl Origin {
    pub fn of(history: &History, author: Author) -> Origin {
        match author {
            Author::Span(at) => Origin {
                what: history.noun(at),
                summary: history.summary(at),
                span: Some(at),
                prompt: history.prompt_of(at),
            },
            Author::User => Origin { what: USER, ..Origin::default() },
            _ => Origin { what: "pruned", summary: "in rows that have been pruned".into(), ..Origin::default() },
        }
    }

    /// The prompt, if there was one, on one line.
    pub fn prompt_text(&self, history: &History) -> Option<String> {
        self.prompt.map(|at| term::one_line(&history.log.entries[at].message))
    }
}
