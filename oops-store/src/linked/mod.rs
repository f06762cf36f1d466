//! Timelines that belong together: those that share a turn (`turns`), and those of projects inside one another
//! (`nested`).

mod nested;
mod turns;

pub use nested::{around, holder_of, holders, store_at, touches};
pub use turns::{
    Elsewhere, Part, Whereabouts, elsewhere, has_links, has_work_elsewhere, last_undo, scope_in, subjects, translate,
    with_its_killed_runs,
};
