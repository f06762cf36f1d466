//! `oops-run`, through its binary. One suite runs against each backend, as root and as a user.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod rig;

mod clone;
mod command;
mod commit;
#[cfg(target_os = "linux")]
mod crashes;
mod diff;
mod model;
#[cfg(target_os = "linux")]
mod overlay;
mod state;
#[cfg(target_os = "linux")]
mod terminal;
mod timeline;
