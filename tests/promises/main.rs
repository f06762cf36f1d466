//! The six promises, tried the hard way. `docs/promises.md` says which test stands for which.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod model;
mod rig;
