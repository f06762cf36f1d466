//! What to say when the store is damaged.

use std::io;

use oops_common::Error;

use crate::Id;

/// The way out of any damage to a store.
pub const REPAIR: &str = "run `oops-prune --check --repair`";

/// What to say of an object that is not as it was written.
pub(crate) fn damaged(id: Id, how: &str) -> Error {
    Error::new(format!("the store is damaged: object {id} {how}; {REPAIR}"))
}

/// What to say of an object that cannot be read at all.
pub(crate) fn unreadable(id: Id, error: &io::Error) -> Error {
    damaged(id, &format!("cannot be read ({error})"))
}
