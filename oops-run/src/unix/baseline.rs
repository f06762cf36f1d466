//! What the real files were like when the sandbox took them over.
//!
//! It is the base of a three-way comparison: under `overlay` it tells the sandbox's changes from
//! the user's later ones, and under `clone` it spares reading files that nobody has written.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::RangeInclusive,
};

use oops_common::{name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use super::files::{Change, Entry, Pair, Stamp, ancestors};

/// What is known about one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Base {
    /// The real entry, if there was one.
    #[serde(skip_serializing_if = "is_default")]
    real: Option<Stamp>,
    /// The layer's entry, if it was a mere copy of the real one.
    #[serde(skip_serializing_if = "is_default")]
    copy: Option<Stamp>,
    /// The real entry was written during the run, so the command may have seen an older one.
    #[serde(skip_serializing_if = "is_default")]
    raced: bool,
    /// Every real entry under this path is listed, so any other came later.
    #[serde(skip_serializing_if = "is_default")]
    hides: bool,
}

impl Base {
    fn still_holds(&self, real: Option<Entry>) -> bool {
        !self.raced
            && self.real.zip(real).map_or(self.real.is_none() && real.is_none(), |(then, now)| then.fits(now.stamp()))
    }
}

/// What to do about a difference between a real file and the layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Only the sandbox changed it.
    Apply,
    /// Only the real file changed.
    Skip,
    /// Both did.
    Conflict,
}

/// The base of every path that the sandbox has taken over.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(Name, Base)>")]
pub struct Baseline(#[serde(serialize_with = "as_list")] BTreeMap<Name, Base>);

/// JSON keys are text, and paths are not.
fn as_list<S: serde::Serializer>(map: &BTreeMap<Name, Base>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map)
}

impl From<Vec<(Name, Base)>> for Baseline {
    fn from(list: Vec<(Name, Base)>) -> Baseline {
        Baseline(list.into_iter().collect())
    }
}

impl Baseline {
    /// The baseline of real entries that have just been cloned.
    pub fn of<'a>(entries: impl Iterator<Item = (&'a Name, Entry)>) -> Baseline {
        let base = |entry: Entry| Base { real: Some(entry.stamp()), ..Base::default() };
        Baseline(
            entries.filter(|(_, entry)| !entry.is_dir()).map(|(path, entry)| (path.clone(), base(entry))).collect(),
        )
    }

    /// Whether a real file is certainly the one that was cloned.
    pub fn vouches_for(&self, path: &[u8], real: Option<Entry>) -> bool {
        real.is_some_and(|real| self.0.get(path).is_some_and(|base| base.real == Some(real.stamp())))
    }

    /// Whether the layer's file is a mere copy of a real one that has changed since.
    pub fn is_stale_copy(&self, pair: &Pair) -> bool {
        let copy = pair.new.filter(|new| !new.is_dir() && !new.is_linked()).map(|new| new.stamp());
        copy.is_some() && self.0.get(&pair.path).is_some_and(|base| base.copy == copy && !base.still_holds(pair.old))
    }

    /// Notes that the two sides are alike at a path, one having just been copied to the other.
    pub fn copied(&mut self, path: &Name, real: Option<Entry>, copy: Option<Entry>) {
        let base = self.0.entry(path.clone()).or_default();
        (base.real, base.copy) = (real.map(|real| real.stamp()), copy.map(|copy| copy.stamp()));
        base.raced = false;
    }

    pub fn forget(&mut self, path: &[u8]) {
        self.0.remove(path);
    }

    fn get(&self, path: &[u8]) -> Option<Base> {
        let hidden = || ancestors(path).any(|dir| self.0.get(dir).is_some_and(|base| base.hides));
        self.0.get(path).copied().or_else(|| hidden().then(Base::default))
    }

    /// The baseline after a run that took the nanoseconds `during`. A path keeps its first base.
    pub fn after<E>(
        &self,
        pairs: &[Pair],
        during: RangeInclusive<i128>,
        mut same_content: impl FnMut(&Pair) -> Result<bool, E>,
    ) -> Result<Baseline, E> {
        let (mut bases, moved) = (Vec::with_capacity(pairs.len()), moved_dirs(pairs, &during));
        for pair in pairs {
            let mut base = self.get(&pair.path).unwrap_or_else(|| Base {
                real: pair.old.map(|real| real.stamp()),
                raced: was_written(pair, &during)
                    || pair.old.is_some()
                        && ancestors(&pair.path).chain([&pair.path[..]]).any(|dir| moved.contains(dir)),
                ..Base::default()
            });
            base.hides = pair.hides;
            if base.still_holds(pair.old) {
                let alike = pair.old.zip(pair.new).is_some_and(|(real, copy)| real.mode == copy.mode);
                base.copy = if alike && same_content(pair)? { pair.new.map(|copy| copy.stamp()) } else { None };
            }
            bases.push((pair.path.clone(), base));
        }
        Ok(bases.into())
    }

    /// Judges each change. `begun` says that a commit has already been at work on a path.
    pub fn judge(&self, changes: &[Change], begun: impl Fn(&Change) -> bool) -> Vec<Verdict> {
        let mut verdicts: Vec<_> = changes.iter().map(|change| self.judge_alone(change, begun(change))).collect();
        if !verdicts.contains(&Verdict::Skip) {
            return verdicts;
        }
        // A later real change cannot stand if it is in a directory that the sandbox removes, or if
        // it removed a directory that the sandbox writes in.
        let index: HashMap<&[u8], usize> =
            changes.iter().enumerate().map(|(n, change)| (&change.path[..], n)).collect();
        let is_dir = |entry: Option<Entry>| entry.is_some_and(|entry| entry.is_dir());
        for (inner, change) in changes.iter().enumerate() {
            for &outer in ancestors(&change.path).filter_map(|dir| index.get(dir)) {
                match [outer, inner].map(|n| verdicts[n] == Verdict::Skip) {
                    [false, true] if !is_dir(changes[outer].new) => verdicts[inner] = Verdict::Conflict,
                    [true, false] if !is_dir(changes[outer].old) => verdicts[outer] = Verdict::Conflict,
                    _ => {}
                }
            }
        }
        verdicts
    }

    fn judge_alone(&self, change: &Change, begun: bool) -> Verdict {
        let base = self.get(&change.path).unwrap_or(Base { raced: true, ..Base::default() });
        let left_alone = match change.new {
            None => base.real.is_none() && !base.raced,
            Some(new) => base.copy.is_some_and(|copy| copy == new.stamp()),
        };
        if base.still_holds(change.old) {
            Verdict::Apply
        } else if left_alone {
            Verdict::Skip
        } else if begun && change.same_content && change.new.is_some_and(|new| new.is_linked()) {
            // Its other names may still be to make.
            Verdict::Apply
        } else if !change.visible {
            Verdict::Skip
        } else if begun && (change.same_content || change.old.is_none_or(|real| real.is_dir())) {
            // These are the states that a commit passes through, and none holds bytes to lose.
            Verdict::Apply
        } else {
            Verdict::Conflict
        }
    }
}

/// Whether a real file was written at some time, or a real directory got a mode that the layer's lacks.
fn was_written(pair: &Pair, during: &RangeInclusive<i128>) -> bool {
    let new_mode =
        |real: Entry| real.ctime != real.mtime && pair.new.is_some_and(|new| new.is_dir() && new.mode != real.mode);
    pair.old.is_some_and(|real| during.contains(&real.ctime) && (!real.is_dir() || new_mode(real)))
}

/// The real directories that may have been moved to their place at some time. That changes their own ctime and their
/// parent's mtime, and nothing in them. Where the layer hides nothing, one that has merely gained an entry is let pass.
fn moved_dirs<'a>(pairs: &'a [Pair], during: &RangeInclusive<i128>) -> HashSet<&'a [u8]> {
    let dirs = pairs.iter().filter_map(|pair| Some((pair, pair.old.filter(Entry::is_dir)?)));
    let written: HashSet<&[u8]> =
        dirs.clone().filter(|(_, real)| during.contains(&real.mtime)).map(|(pair, _)| &pair.path[..]).collect();
    let moved = dirs.filter(|(pair, real)| {
        let in_written = ancestors(&pair.path).next().is_some_and(|parent| written.contains(parent));
        in_written && during.contains(&real.ctime) && (pair.hides || real.ctime != real.mtime)
    });
    moved.map(|(pair, _)| &pair.path[..]).collect()
}

#[cfg(test)]
mod tests {
    use rustix::fs::{FileType, Mode};

    use super::{Verdict::*, *};

    fn file(time: i128) -> Option<Entry> {
        let (kind, mode) = (FileType::RegularFile, Mode::RUSR);
        Some(Entry {
            kind,
            mode,
            uid: 0,
            gid: 0,
            size: 1,
            volume: 1,
            inode: 1,
            links: 1,
            device: 0,
            mtime: 0,
            ctime: time,
        })
    }

    fn dir() -> Option<Entry> {
        file(0).map(|entry| Entry { kind: FileType::Directory, ..entry })
    }

    type Row = (&'static str, Option<Entry>, Option<Entry>);

    /// Real and layer entries at the end of a run from time 10 to 20, then at the commit.
    fn judge(then: &[Row], now: &[Row], begun: bool) -> Vec<Verdict> {
        let pair = |&(path, old, new): &Row| Pair { path: path.into(), old, new, hides: new != dir(), sealed: false };
        let change =
            |&(path, old, new): &Row| Change { path: path.into(), old, new, same_content: false, visible: true };
        let pairs: Vec<_> = then.iter().map(pair).collect();
        let baseline = Baseline::default().after(&pairs, 10..=20, |pair| Ok::<_, ()>(pair.old == pair.new)).unwrap();
        baseline.judge(&now.iter().map(change).collect::<Vec<_>>(), |_| begun)
    }

    #[test]
    fn a_path_conflicts_when_both_sides_changed_it() {
        for (real_then, layer, real_now, verdict) in [
            (file(1), file(15), file(1), Apply),
            (file(1), None, file(1), Apply),
            (None, file(15), None, Apply),
            (file(1), file(15), file(30), Conflict),
            (file(1), file(15), None, Conflict),
            (file(1), None, file(30), Conflict),
            (None, file(15), file(30), Conflict),
            (file(12), file(15), file(12), Conflict),
            (file(99), file(15), file(99), Apply),
            (file(1), file(1), file(30), Skip),
            (file(1), file(1), None, Skip),
        ] {
            let found = judge(&[("a", real_then, layer)], &[("a", real_now, layer)], false);
            assert_eq!(found, [verdict], "{real_then:?} {layer:?} {real_now:?}");
        }
    }

    #[test]
    fn a_path_with_no_base_is_never_replaced() {
        assert_eq!(judge(&[], &[("a", file(1), None), ("b", file(1), file(15))], false), [Conflict, Conflict]);
    }

    #[test]
    fn a_new_file_holds_up_the_removal_of_its_directory() {
        let then = [("d", dir(), None)];
        assert_eq!(judge(&then, &[then[0], ("d/mine", file(30), None)], false), [Apply, Conflict]);
    }

    #[test]
    fn a_removed_directory_holds_up_a_new_file_in_it() {
        let then = [("d", dir(), dir()), ("d/new", None, file(15))];
        assert_eq!(judge(&then, &[("d", None, dir()), then[1]], false), [Conflict, Apply]);
    }

    #[test]
    fn a_killed_commit_goes_on_but_not_over_an_edit() {
        let then = [("a", file(1), dir())];
        assert_eq!(judge(&then, &[("a", None, dir())], true), [Apply]);
        assert_eq!(judge(&then, &[("a", file(30), dir())], true), [Conflict]);
    }
}
