//! The log: one line of JSON for each snapshot, oldest first. Its order is the timeline's, whatever the clock did.

mod address;
mod entry;
mod line;
mod read;
mod write;

pub use address::{find, is_address, is_start_of_id};
pub use entry::{Details, Entry, Purpose, Restore, Scope, TakenBack};
pub use read::Log;
pub(crate) use write::append_log;
pub use write::{Revision, Rewrite, append, append_with, revise};
