//! The record of a blamed line.

use jiff::Timestamp;
use oops_common::{
    record::{is_default, millis},
    term,
};
use oops_store::effect::History;
use serde::Serialize;

use super::trace::Writing;
use crate::origin::Origin;

/// A `line` record.
#[derive(Debug, Default, Serialize)]
#[serde(tag = "type", rename = "line")]
pub struct Line {
    pub line: usize,
    pub text: String,
    /// The text, made harmless for a terminal.
    #[serde(skip)]
    pub escaped: String,
    /// What wrote it, such as `command` or `you`, or `older`.
    pub what: &'static str,
    #[serde(flatten)]
    pub written: Option<Written>,
}

/// What is known of a line that is not older than the timeline.
#[derive(Debug, Serialize)]
pub struct Written {
    /// The row: a turn, where there was one.
    pub id: String,
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    pub agent: Option<String>,
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    /// The path that the file had then.
    pub path: String,
}

impl Line {
    /// `number` counts from 1. A line with no `writing` is older than the timeline.
    pub fn new(history: &History, number: usize, bytes: &[u8], writing: Option<Writing>) -> Line {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let mut line = Line { line: number, text, escaped: term::escape_line(bytes), what: "older", written: None };
        if let Some(writing) = writing {
            let origin = Origin::of(history, writing.author);
            line.what = origin.what;
            line.written = Some(written(history, &writing, origin));
        }
        line
    }
}

fn written(history: &History, writing: &Writing, origin: Origin) -> Written {
    let entries = &history.log.entries;
    let row = origin.prompt.or(origin.span).unwrap_or(writing.from);
    Written {
        id: entries[row].id.clone(),
        time: entries[origin.span.unwrap_or(writing.from)].time,
        agent: origin.span.and_then(|span| entries[span].agent.clone()),
        prompt: origin.prompt_text(history),
        step: origin.span.filter(|span| *span != row).map(|span| entries[span].id.clone()),
        summary: origin.summary,
        path: writing.path.lossy(),
    }
}
