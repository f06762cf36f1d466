//! What stands in for `namespace.rs` where there is no OverlayFS. No layer is ever made there.

use std::{path::Path, process::Command, time::Duration};

use oops_common::{Error, Result};

use crate::unix::sandbox::Sandbox;

pub fn require_support() -> Result<()> {
    Err(Error::new("it exists only on Linux"))
}

#[derive(Debug)]
pub struct Entrance;

impl Entrance {
    pub fn arrange(_: &mut Command, _: &Sandbox, _: &Path) -> Result<Entrance> {
        require_support().map(|()| Entrance)
    }

    pub fn failure(self) -> Option<Error> {
        require_support().err()
    }
}

pub fn override_modes() {}

pub fn occupants(_: &Sandbox, _: Duration) -> Vec<String> {
    Vec::new()
}
