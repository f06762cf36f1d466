//! What a restore does to each repository, so that its refs, stash, index and settings are as they were.

mod describe;
mod plan;
mod planner;
mod refill;
mod write;

pub use describe::{Line, short_id, short_name};
pub use plan::{GitPlan, RepositoryPlan};
pub use planner::{plan_revert, plan_rewind};
pub use write::carry_out;
