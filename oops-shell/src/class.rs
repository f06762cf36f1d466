//! The three degrees of harm.

use serde::Serialize;

/// How much harm a call can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// It provably changes no file.
    #[default]
    Read,
    /// It may change files.
    Write,
    /// It destroys or overwrites by design.
    Risky,
}
