//! What serving a request gives back.

use std::path::PathBuf;

use oops_common::record::Record;

/// The answer to a request.
#[derive(Debug)]
pub struct Answer {
    pub record: Record,
    /// Some file could not be read.
    pub partial: bool,
    /// The projects that were saved, if the turn is in several.
    pub roots: Vec<PathBuf>,
}

impl From<Record> for Answer {
    fn from(record: Record) -> Answer {
        Answer { record, partial: false, roots: Vec::new() }
    }
}
