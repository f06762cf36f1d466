//! `--into`: writing a snapshot to another directory. This does not look at the project.

use std::{collections::BTreeSet, path::Path};

use oops_common::{Error, Result, cli::Args, record::Outcome};
use oops_store::{
    Class, key,
    log::{self, Log, Scope},
    state::{Reader, Top},
    sys,
    timeline::Timeline,
};

use crate::{
    apply::Job,
    plan::{Plan, Planner, rewind},
    request::{RestoreRequest, Rows},
};

/// Writes a snapshot to a directory that is empty or not there yet. With `--dry-run`, it only plans that.
pub fn write(args: &Args, request: &RestoreRequest, dir: &Path) -> Result<(Plan, Outcome)> {
    let is_occupied = match sys::if_present(fs_err::read_dir(dir))? {
        Some(mut entries) => entries.next().is_some(),
        None => dir.exists(),
    };
    if is_occupied {
        return Err(Error::new(format!("{} is not an empty directory; name a new one for --into", dir.display())));
    }
    let _reading = request.store.lock_reading();
    let objects = request.store.objects();
    let log = Log::read(&request.store)?;
    let Rows::Named(ids) = &request.rows else { return Err(Error::usage("--into takes the ID of a snapshot")) };
    let reader = Reader::new(&objects);
    let row = log::find(&log.entries, &ids[0])?;
    let scope = &request.options.scope;
    let timeline = Timeline::stored(&log.entries, &reader, || Ok(log.last().unwrap_or(&log.entries[row]).state()));
    let empty_dir = Top::default();
    let doomed = BTreeSet::new();
    let planner = Planner::new(&reader, &empty_dir, &request.options, &doomed, &|_| None);
    let mut plan = rewind::plan(planner, &timeline, row)?;
    plan.actions
        .retain(|path, action| !key::is_outside(path) && (!action.want.is(Class::Git) || wants_git_at(scope, path)));
    plan.kept.retain(|path, _| !key::is_outside(path) && (key::base(path) != b".git" || scope.git));
    if let Some(path) = scope.only.iter().find(|path| key::is_outside(path)) {
        return Err(Error::new(format!(
            "{path} is outside the project, and --into writes only the project; restore it in place"
        )));
    }
    if args.has("--dry-run") {
        return Ok((plan, Outcome::default()));
    }
    let job = Job { root: dir, reader: &reader, plan: &plan, stamps: Default::default(), store: None };
    let errors = job.run(&job.pieces()?, &[], || Ok(fs_err::create_dir_all(dir)?))?.errors;
    Ok((plan, Outcome { applied: true, errors, ..Outcome::default() }))
}

/// Git state is copied only with `--git` or by name, since a `.git` file would tie the copy to the project's
/// repository.
fn wants_git_at(scope: &Scope, path: &[u8]) -> bool {
    scope.git
        || scope.only.iter().any(|given| {
            let top_dir = key::parts(given).next().unwrap_or_default();
            key::parts(given).any(|part| part == b".git") && key::within(path, top_dir)
        })
}
