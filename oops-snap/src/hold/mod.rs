//! Held copies. While a turn runs, oops keeps a copy of some files that snapshots leave out, such as `.env`. A copy enters
//! a snapshot only if a call changes its file.

mod changes;
mod copies;

pub use changes::enter_changes;
pub use copies::{Wanted, files_of, update};
