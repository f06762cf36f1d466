//! The coding agents that oops plugs into. Each has one file in `agents/`, with its events, tools, replies and settings.
//!
//! `agent` says what such a file must give. `event` and `call` read what an agent sends, and `reply` is the answer.
//! `settings` adds our hooks to an agent's settings, `wired` finds them there, and `setup` is all its settings for a project.

mod agent;
mod agents;
mod call;
mod entry;
mod event;
mod hook;
mod launch;
mod reply;
pub mod settings;
mod setup;
mod splice;
mod tool;
mod wired;

pub use agent::{Agent, Format, Host};
pub use agents::{CLAUDE, all, sender};
pub use call::{Action, Call};
pub use entry::TIMEOUT;
pub use event::{Event, EventKind};
pub use hook::{Hook, Moment, Version};
pub use launch::Launch;
pub use reply::Reply;
pub use setup::{Obstacle, SettingsFile, Setup, shown};
pub use tool::ToolKind;
pub use wired::{Wired, our_hooks, plugin_enabled};
