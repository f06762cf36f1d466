//! Wiring the hook into a host, taking it out again, and checking it.

mod doctor;
mod file;
mod install;
mod settings;
mod splice;
mod wiring;

pub use doctor::doctor;
pub use install::{install, uninstall};
pub use wiring::lacks_tool_hooks;
