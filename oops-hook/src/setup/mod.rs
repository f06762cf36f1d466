//! Wiring the hook into a host, taking it out again, and checking it.

mod doctor;
mod file;
mod install;
mod output;
mod purge;
mod receipt;
mod skill;
mod target;
mod tools;
mod uninstall;
mod wired;
mod wiring;

pub use doctor::doctor;
pub use install::install;
pub use purge::purge;
pub use uninstall::uninstall;
pub use wired::wired;
pub use wiring::{found, lacks_tool_hooks, wired_hosts};
