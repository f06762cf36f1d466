//! One module for each thing that a user can ask for, and two that they share: `pending` and `outcome`.

mod commit;
mod diff;
mod discard;
mod outcome;
mod pending;
mod run;
mod status;

pub use commit::commit;
pub use diff::diff;
pub use discard::discard;
pub use run::run;
pub use status::status;
