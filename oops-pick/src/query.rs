//! What the picker asks the other tools, and what they have answered.

use std::sync::Arc;

use oops_common::record::Row;

use crate::target::Target;

/// So many answers are remembered. A row's patches can be large.
const REMEMBERED: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// The newest so many rows.
    Rows(usize),
    /// What a row did, as `oops-show` tells it.
    Show(Arc<Row>),
    /// What taking this back would do now.
    Undo(Target),
}

#[derive(Debug)]
pub enum Answer {
    Rows(Vec<Row>),
    Show(Box<Row>),
    Undo(Preview),
    Failed(String),
}

/// What a revert would do.
#[derive(Debug)]
pub struct Preview {
    /// From the files as they are to what they would become, with markers at the conflicts.
    pub patch: String,
    pub remarks: String,
    /// As it stands, it would be refused.
    pub is_blocked: bool,
}

/// The answers so far.
#[derive(Debug, Default)]
pub struct Answers {
    oldest_first: Vec<(Query, Answer)>,
}

impl Answers {
    pub fn get(&self, query: &Query) -> Option<&Answer> {
        self.oldest_first.iter().find(|(asked, _)| asked == query).map(|(_, answer)| answer)
    }

    pub fn add(&mut self, query: Query, answer: Answer) {
        if self.oldest_first.len() == REMEMBERED {
            self.oldest_first.remove(0);
        }
        self.oldest_first.push((query, answer));
    }

    /// The files may have changed since a preview was made.
    pub fn forget_previews(&mut self) {
        self.oldest_first.retain(|(query, _)| !matches!(query, Query::Undo(_)));
    }
}
