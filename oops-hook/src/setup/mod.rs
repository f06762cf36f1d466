//! Wiring the hook into a host, taking it out again, and checking it.

mod blocks;
mod doctor;
mod file;
mod install;
mod settings;
mod splice;
mod uninstall;
mod wired;
mod wiring;

pub use doctor::doctor;
pub use install::install;
pub use uninstall::{purge, uninstall};
pub use wired::wired;
pub use wiring::lacks_tool_hooks;
