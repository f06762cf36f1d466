//! What a span did to git's refs, which is no change to any file.

use oops_common::{Result, name::Name};
use oops_store::{
    Class,
    git::Refs,
    key,
    state::Reader,
    timeline::{Timeline, change},
};

/// Whether a ref is gone, given what it pointed to before and after.
pub fn is_lost(_: &String, after: Option<&String>) -> bool {
    after.is_none()
}

/// Whether a ref is gone or points elsewhere.
pub fn is_moved(before: &String, after: Option<&String>) -> bool {
    after != Some(before)
}

/// Whether some spans lost a stash, changed a path in `.git` that they name, or did something to a branch or a tag that passes `test`.
pub fn any(
    timeline: &Timeline,
    reader: &Reader,
    spans: &[usize],
    test: fn(&String, Option<&String>) -> bool,
) -> Result<bool> {
    for &at in spans {
        for delta in timeline.diff(at, timeline.spans[at].end)?.iter().filter(|delta| change::is_within_git(delta)) {
            for named in timeline.entries[at].named.iter().filter(|named| key::within(named, &delta.path)) {
                let inner = &named[delta.path.len()..];
                if reader.below(delta.before, inner)?.is_saved()
                    && reader.below(delta.before, inner)? != reader.below(delta.after, inner)?
                {
                    return Ok(true);
                }
            }
            let [before, after] =
                [delta.before, delta.after].map(|dir| Refs { own: (reader, dir), common: (reader, dir) });
            let (refs, stash) = (after.all(), after.stash());
            if before.all().iter().any(|(name, id)| is_own(name) && test(id, refs.get(name)))
                || before.stash().iter().any(|entry| !stash.contains(entry))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether a branch, a tag or a stash that some spans moved is still as they left it. A revert without `--git` leaves it so.
pub fn left_moved(timeline: &Timeline, reader: &Reader, spans: &[usize]) -> Result<bool> {
    let Some((start, end)) = spans.first().zip(spans.iter().map(|at| timeline.spans[*at].end).max()) else {
        return Ok(false);
    };
    let later = (end..timeline.entries.len()).filter(|at| !timeline.is_reverted(*at));
    let moves = later.flat_map(|at| &timeline.entries[at].restore).flat_map(|restore| &restore.moves);
    let never_put_back =
        |name: &[u8], id: &String| !moves.clone().any(|one| *one.name == *name && one.to.as_ref() == Some(id));
    for delta in timeline.diff(*start, end)?.iter().filter(|delta| delta.before.is(Class::Git)) {
        let since = timeline.diff(end, timeline.entries.len())?;
        let now = since.iter().find(|later| later.path == delta.path).map_or(delta.after, |later| later.after);
        let [before, after, now] =
            [delta.before, delta.after, now].map(|dir| Refs { own: (reader, dir), common: (reader, dir) });
        let (left, found, stash) = (after.all(), now.all(), [after.stash(), now.stash()].concat());
        let stays = |name: &Name, id| is_moved(id, left.get(name)) && left.get(name) == found.get(name);
        if before.all().iter().any(|(name, id)| is_own(name) && stays(name, id) && never_put_back(name, id))
            || before.stash().iter().any(|entry| !stash.contains(entry) && never_put_back(b"stash", &entry.id))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_own(name: &[u8]) -> bool {
    name.starts_with(b"refs/heads/") || name.starts_with(b"refs/tags/")
}
