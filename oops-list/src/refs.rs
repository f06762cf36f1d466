//! What a span did to git's refs, which is no change to any file.

use oops_common::Result;
use oops_store::{Class, git::Refs, key, state::Reader, timeline::Timeline};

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
        for delta in timeline
            .diff(at, timeline.spans[at].end)?
            .iter()
            .filter(|d| d.before.is(Class::Git) && d.after.is(Class::Git))
        {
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
            let is_own = |name: &[u8]| name.starts_with(b"refs/heads/") || name.starts_with(b"refs/tags/");
            if before.all().iter().any(|(name, id)| is_own(name) && test(id, refs.get(name)))
                || before.stash().iter().any(|entry| !stash.contains(entry))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
