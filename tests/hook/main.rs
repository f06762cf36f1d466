//! `oops-hook` as hosts and users meet it.

#![cfg(unix)]

mod doctor;
mod events;
mod hosts;
mod install;
mod leaving;
mod plugin;
mod shells;
mod silence;
mod slash;
mod spy;
#[path = "../support/mod.rs"]
mod support;
