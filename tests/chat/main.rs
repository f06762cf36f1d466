//! `oops-chat`, on transcripts in the shape that Claude Code gives them. `tests/client` has the real client.

#![cfg(unix)]

mod rescue;
mod rewind;
#[path = "../support/mod.rs"]
mod support;
mod transcript;
