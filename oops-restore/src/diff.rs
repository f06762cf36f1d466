//! `--diff`: what a restore would take back, as a patch.

use oops_common::{Result, name::Name};
use oops_store::{
    gate::{self, Gate, Hidden},
    key, linked,
    objects::Objects,
    patch,
};

use crate::{draft::Draft, preview::Share};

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
    for (order, draft) in shares {
        let _reading = order.store.lock_reading();
        let seen = |path: &[u8]| linked::translate(path, &order.store.root, &shares[0].0.store.root);
        let (more_text, more_remarks) = one_project(draft, &order.store.objects(), &seen, form)?;
        text.extend(more_text);
        remarks.extend(more_remarks);
    }
    Ok((text, remarks))
}

/// `seen` gives a key as the first project spells it.
fn one_project(
    draft: &Draft,
    objects: &Objects,
    seen: &dyn Fn(&[u8]) -> Name,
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
    for (path, action) in
        plan.actions.iter().filter(|(_, action)| action.whole || action.have.blob().or(action.want.blob()).is_some())
    {
        let path = &seen(path);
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
    remarks.extend(plan.kept.iter().map(|(path, kept)| format!("{} would be kept: {}.", seen(path), kept.reason())));
    for line in draft.git.repositories.iter().flat_map(|plan| &plan.lines) {
        remarks.push(format!("No patch shows {}.", line.standing));
    }
    Ok((text, remarks))
}
