//! What follows the walk, in order: fitting git's history into its budget, reading the files that have changed, and
//! writing the trees above them.

mod finisher;
mod git_budget;
mod jobs;
mod read;
mod trees;
mod units;
mod unpushed;

use std::io;

pub use finisher::Finisher;
use jobs::Reading;
use oops_common::{name::Name, term::Progress};
use oops_store::{
    Reason,
    state::{Meta, State, Top},
};

use super::{cache::Item, clock::Clock, todo::Walked};

/// A walk whose files and trees are all in the batch.
pub struct Finished {
    pub state: State,
    pub project: Item,
    pub outside: Item,
    /// Sorted by key.
    pub left_out: Vec<(Name, Reason)>,
    pub reading: Reading,
}

impl Finisher<'_> {
    /// Does the work that a walk has left in the project and outside it.
    pub fn finish(
        &self,
        project: Walked,
        outside: Walked,
        mut meta: Meta,
        clock: Clock,
        progress: &Progress,
    ) -> io::Result<Finished> {
        let mut todos = [project.todo, outside.todo];
        self.fit_git(&mut todos)?;
        let mut reading = self.read_files(&mut todos, clock, progress)?;

        let [project_todo, outside_todo] = todos;
        let mut project = project.item;
        let mut outside = outside.item;
        let mut left_out = self.write_trees(&mut project, project_todo)?;
        left_out.extend(self.write_trees(&mut outside, outside_todo)?);
        left_out.sort_by(|(a, _), (b, _)| a.cmp(b));
        // A file that was left to the background may have been left out for good since, as over its budget.
        reading
            .deferred
            .retain(|path| left_out.iter().any(|(other, reason)| other == path && *reason == Reason::Unstable));

        meta.excludes.sort();
        meta.git_dirs.sort();
        let folder = |item: &Item| item.node().folder().unwrap_or_default();
        let top = Top { meta, project: folder(&project), outside: folder(&outside).side };
        let state = top.write(self.batch, self.cache.head.as_ref().map(|head| head.state))?;
        Ok(Finished { state, project, outside, left_out, reading })
    }
}
