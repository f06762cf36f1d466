//! `--diff`: what a restore would take back, as a patch.

use oops_common::{Result, name::Name, secret};
use oops_store::{
    Class, Node, key, linked,
    objects::Objects,
    patch::{self, Side},
    tree,
};

use crate::{draft::Draft, preview::Share};

/// The patch, and a remark on each path that is not in it. `git apply` takes no path outside the
/// project, so those are shown only `for_reading`.
pub fn render(shares: &[Share], options: patch::Options, for_reading: bool) -> Result<(Vec<u8>, Vec<String>)> {
    let mut text = Vec::new();
    let mut remarks = Vec::new();
    for (order, draft) in shares {
        let _reading = order.store.lock_reading();
        let seen = |path: &[u8]| linked::translate(path, &order.store.root, &shares[0].0.store.root);
        let (more_text, more_remarks) = one_project(draft, &order.store.objects(), &seen, options, for_reading)?;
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
    options: patch::Options,
    for_reading: bool,
) -> Result<(Vec<u8>, Vec<String>)> {
    let plan = &draft.plan;
    let mut text = Vec::new();
    let mut remarks = Vec::new();
    // A secret that has been moved is one under its new name too.
    let nodes = plan.actions.values().flat_map(|action| [action.have, action.want]);
    let secrets: Vec<_> = nodes.filter(|node| node.is(Class::Secret) && node.size > 0).map(|node| node.body).collect();
    for (path, action) in
        plan.actions.iter().filter(|(_, action)| action.whole || action.have.blob().or(action.want.blob()).is_some())
    {
        let path = &seen(path);
        let sides = [action.want, action.have];
        let size =
            |node: &Node| node.blob().filter(|id| !plan.blobs.contains_key(id)).map_or(Ok(0), |id| objects.size(id));
        let hidden = if action.whole {
            Some("it is git's own state")
        } else if sides.iter().any(|node| {
            secrets.contains(&node.body) || secret::is_file(path) && node.is_saved() && node.class != Class::Source
        }) {
            Some("it is a secret")
        } else if key::is_outside(path) && !for_reading {
            Some("it is outside the project")
        } else if size(&action.have)?.max(size(&action.want)?) > patch::MAX_TEXT {
            Some("it is too large")
        } else {
            None
        };
        if let Some(why) = hidden {
            remarks.push(format!("{path} changes too, and is not shown: {why}."));
            continue;
        }
        let read = |node: &Node| {
            node.blob().map(|id| plan.blobs.get(&id).cloned().map_or_else(|| objects.read(id), Ok)).transpose()
        };
        let contents = [read(&action.want)?, read(&action.have)?];
        let [old, new] = [0, 1]
            .map(|at| contents[at].as_deref().map(|content| Side { mode: tree::git_mode(&sides[at]).into(), content }));
        patch::file(&mut text, path.strip_prefix(key::OUTSIDE).unwrap_or(path), old, new, options);
    }
    remarks.extend(plan.kept.iter().map(|(path, kept)| format!("{} would be kept: {}.", seen(path), kept.reason())));
    for line in draft.git.repositories.iter().flat_map(|plan| &plan.lines) {
        remarks.push(format!("No patch shows {}.", line.standing));
    }
    Ok((text, remarks))
}
