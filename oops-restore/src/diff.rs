//! `--diff`: what a restore would take back, as a patch.

use oops_common::{Result, name::Name};
use oops_store::{
    gate::{self, Gate, Hidden},
    key, linked,
    objects::Objects,
    patch,
};

use crate::{draft::Draft, share::Share};

/// How to write the patch.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub options: patch::Options,
    /// `git apply` takes no path outside the project, so those are shown only to a reader.
    pub for_reading: bool,
    /// It goes from the files as they are to what they would become.
    pub reversed: bool,
}

/// The patch, and a remark on each path that is not in it.
pub fn render(shares: &[Share], form: Form) -> Result<(Vec<u8>, Vec<String>)> {
    let mut text = Vec::new();
    let mut remarks = Vec::new();
    for Share { request, draft } in shares {
        let _reading = request.store.lock_reading();
        let key_in_first = |path: &[u8]| linked::translate(path, &request.store.root, &shares[0].request.store.root);
        let (more_text, more_remarks) = one_project(draft, &request.store.objects(), &key_in_first, form)?;
        text.extend(more_text);
        remarks.extend(more_remarks);
    }
    Ok((text, remarks))
}

/// `key_in_first` turns a key of this project into the first project's key for the same path.
fn one_project(
    draft: &Draft,
    objects: &Objects,
    key_in_first: &dyn Fn(&[u8]) -> Name,
    form: Form,
) -> Result<(Vec<u8>, Vec<String>)> {
    let plan = &draft.plan;
    let mut text = Vec::new();
    let mut remarks = Vec::new();
    let mut gate = Gate::new(objects);
    for (path, action) in &plan.actions {
        gate.learn(path, &action.have);
        gate.learn(path, &action.want);
    }
    for (path, action) in &plan.actions {
        if !action.whole && action.have.blob().is_none() && action.want.blob().is_none() {
            continue;
        }
        let path = &key_in_first(path);
        let sides = if form.reversed { [&action.have, &action.want] } else { [&action.want, &action.have] };
        let contents = if action.whole { Err(Hidden::Git) } else { gate.read_both(path, sides, &plan.blobs)? };
        match contents {
            Err(why) => remarks.push(format!("{path} changes too, and is not shown: {why}.")),
            Ok(_) if key::is_outside(path) && !form.for_reading => {
                remarks.push(format!("{path} changes too, and is not shown: it is outside the project."));
            }
            Ok(contents) => gate::write_patch(&mut text, path, sides, &contents, form.options),
        }
    }
    remarks.extend(
        plan.kept.iter().map(|(path, kept)| format!("{} would be kept: {}.", key_in_first(path), kept.reason())),
    );
    for line in draft.git.repositories.iter().flat_map(|plan| &plan.lines) {
        remarks.push(format!("No patch shows {}.", line.standing));
    }
    Ok((text, remarks))
}
