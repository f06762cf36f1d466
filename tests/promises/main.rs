//! The seven promises, tried the hard way. `tests/README.md` says which test stands for which.

#![cfg(unix)]
#![allow(clippy::print_stdout, reason = "the harness shows which fault a failed check followed")]

#[path = "../support/mod.rs"]
mod support;

mod crashes;
mod damage;
mod faults;
mod hostile;
mod input;
mod model;
mod power;
mod races;
mod rig;
mod scene;
mod trace;
mod turns;
mod watched;
