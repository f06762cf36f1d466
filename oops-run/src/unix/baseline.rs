//! What the real files were like when the sandbox took them over.
//!
//! It is the base of a three-way comparison: under `overlay` it tells the sandbox's changes from
//! the user's later ones, and under `clone` it spares reading files that nobody has written.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::RangeInclusive,
};

use oops_common::{name::Name, record::is_default};
use oops_store::key;
use serde::{Deserialize, Serialize};

use super::files::{Change, FileInfo, Pair, Stamp, is_dir};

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
    /// Whether the real entry, which is `real` now, is certainly the one that the command saw.
    fn still_holds(&self, real: Option<FileInfo>) -> bool {
        if self.raced {
            return false;
        }
        match (self.real, real) {
            (Some(then), Some(now)) => then.fits(now.stamp()),
            (None, None) => true,
            _ => false,
        }
    }
}

/// What to do about a difference between a real file and the layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Only the sandbox changed it.
    Apply,
    /// Only the real file changed.
    Skip,
    /// Both did.
    Conflict,
}

/// The base of every path that the sandbox has taken over.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<(Name, Base)>")]
pub struct Baseline {
    bases: BTreeMap<Name, Base>,
}

/// It is stored as a list of pairs, since the keys of a JSON object are text, and paths need not be.
impl Serialize for Baseline {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.bases)
    }
}

impl From<Vec<(Name, Base)>> for Baseline {
    fn from(list: Vec<(Name, Base)>) -> Baseline {
        Baseline { bases: list.into_iter().collect() }
    }
}

impl Baseline {
    /// The baseline of real entries that have just been cloned.
    pub fn of<'a>(entries: impl Iterator<Item = (&'a Name, FileInfo)>) -> Baseline {
        let base = |info: FileInfo| Base { real: Some(info.stamp()), ..Base::default() };
        let files = entries.filter(|(_, info)| !info.is_dir());
        Baseline { bases: files.map(|(path, info)| (path.clone(), base(info))).collect() }
    }

    /// Whether a real file is certainly the one that was cloned.
    pub fn vouches_for(&self, path: &[u8], real: Option<FileInfo>) -> bool {
        real.is_some_and(|real| self.bases.get(path).is_some_and(|base| base.real == Some(real.stamp())))
    }

    /// Whether the layer's file is a mere copy of a real one that has changed since.
    pub fn is_stale_copy(&self, pair: &Pair) -> bool {
        let Some(copy) = pair.new.filter(|new| !new.is_dir() && !new.is_linked()) else { return false };
        self.bases.get(&pair.path).is_some_and(|base| base.copy == Some(copy.stamp()) && !base.still_holds(pair.old))
    }

    /// Notes that the two sides are alike at a path, one having just been copied to the other.
    pub fn copied(&mut self, path: &Name, real: Option<FileInfo>, copy: Option<FileInfo>) {
        let base = self.bases.entry(path.clone()).or_default();
        base.real = real.map(|real| real.stamp());
        base.copy = copy.map(|copy| copy.stamp());
        base.raced = false;
    }

    pub fn forget(&mut self, path: &[u8]) {
        self.bases.remove(path);
    }

    /// A path's base. Under a directory whose entries are all listed, a path with no base of its own was not there.
    fn get(&self, path: &[u8]) -> Option<Base> {
        if let Some(base) = self.bases.get(path) {
            return Some(*base);
        }
        let was_absent = key::ancestors(path).any(|dir| self.bases.get(dir).is_some_and(|base| base.hides));
        was_absent.then(Base::default)
    }

    /// The baseline after a run that took the nanoseconds `during`. A path keeps its first base.
    pub fn after<E>(
        &self,
        pairs: &[Pair],
        during: RangeInclusive<i128>,
        mut same_content: impl FnMut(&Pair) -> Result<bool, E>,
    ) -> Result<Baseline, E> {
        let moved = moved_dirs(pairs, &during);
        let was_moved_here = |pair: &Pair| {
            pair.old.is_some()
                && (moved.contains(&pair.path[..]) || key::ancestors(&pair.path).any(|dir| moved.contains(dir)))
        };
        let mut bases = Vec::with_capacity(pairs.len());
        for pair in pairs {
            let mut base = self.get(&pair.path).unwrap_or_else(|| Base {
                real: pair.old.map(|real| real.stamp()),
                raced: was_written(pair, &during) || was_moved_here(pair),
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
    pub fn judge(&self, changes: &[Change], begun: impl Fn(&Change) -> bool) -> Vec<Resolution> {
        let mut resolutions: Vec<_> = changes.iter().map(|change| self.judge_alone(change, &begun)).collect();
        if !resolutions.contains(&Resolution::Skip) {
            return resolutions;
        }
        // A later real change cannot stand if it is in a directory that the sandbox removes, or if
        // it removed a directory that the sandbox writes in.
        let index: HashMap<&[u8], usize> =
            changes.iter().enumerate().map(|(n, change)| (&change.path[..], n)).collect();
        for (inner, change) in changes.iter().enumerate() {
            for &outer in key::ancestors(&change.path).filter_map(|dir| index.get(dir)) {
                let skips_outer = resolutions[outer] == Resolution::Skip;
                let skips_inner = resolutions[inner] == Resolution::Skip;
                if skips_inner && !skips_outer && !is_dir(changes[outer].new) {
                    resolutions[inner] = Resolution::Conflict;
                } else if skips_outer && !skips_inner && !is_dir(changes[outer].old) {
                    resolutions[outer] = Resolution::Conflict;
                }
            }
        }
        resolutions
    }

    fn judge_alone(&self, change: &Change, begun: impl Fn(&Change) -> bool) -> Resolution {
        let begun = begun(change);
        // Of a path with no base nothing is known, so its real file is never taken for unchanged.
        let base = self.get(&change.path).unwrap_or(Base { raced: true, ..Base::default() });
        // Whether the command has not changed this path itself.
        let left_alone = match change.new {
            None => base.real.is_none() && !base.raced,
            Some(new) => base.copy.is_some_and(|copy| copy == new.stamp()),
        };
        if base.still_holds(change.old) {
            Resolution::Apply
        } else if left_alone {
            Resolution::Skip
        } else if begun && change.same_content && change.new.is_some_and(|new| new.is_linked()) {
            // The killed commit may not have made the file's other hard links yet.
            Resolution::Apply
        } else if !change.visible {
            Resolution::Skip
        } else if begun && (change.same_content || change.old.is_none_or(|real| real.is_dir())) {
            // These are the states that a commit passes through, and none holds bytes to lose.
            Resolution::Apply
        } else {
            Resolution::Conflict
        }
    }
}

/// Whether a real file was written during a run, or a real directory got a mode then that the layer's lacks.
fn was_written(pair: &Pair, during: &RangeInclusive<i128>) -> bool {
    let Some(real) = pair.old.filter(|real| during.contains(&real.ctime)) else { return false };
    if !real.is_dir() {
        return true;
    }
    // A new entry in a directory sets both of its times, and a `chmod` only the ctime.
    real.ctime != real.mtime && pair.new.is_some_and(|new| new.is_dir() && new.mode != real.mode)
}

/// The real directories that may have been moved to their place during a run. A move changes their own ctime and their
/// parent's mtime, and nothing in them. A directory that has merely gained an entry can look the same, except that its
/// two times are equal. Such a one counts only if the layer hides what it holds.
fn moved_dirs<'a>(pairs: &'a [Pair], during: &RangeInclusive<i128>) -> HashSet<&'a [u8]> {
    let has_new_entry = |pair: &&Pair| pair.old.is_some_and(|real| real.is_dir() && during.contains(&real.mtime));
    let written: HashSet<&[u8]> = pairs.iter().filter(has_new_entry).map(|pair| &pair.path[..]).collect();
    let mut moved = HashSet::new();
    for pair in pairs {
        let Some(real) = pair.old.filter(FileInfo::is_dir) else { continue };
        let is_in_written = key::ancestors(&pair.path).next().is_some_and(|parent| written.contains(parent));
        if is_in_written && during.contains(&real.ctime) && (pair.hides || real.ctime != real.mtime) {
            moved.insert(&pair.path[..]);
        }
    }
    moved
}

#[cfg(test)]
mod tests {
    use rustix::fs::{FileType, Mode};

    use super::{Resolution::*, *};

    fn file(time: i128) -> Option<FileInfo> {
        Some(FileInfo {
            kind: FileType::RegularFile,
            mode: Mode::RUSR,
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

    fn dir() -> Option<FileInfo> {
        file(0).map(|entry| FileInfo { kind: FileType::Directory, ..entry })
    }

    type Row = (&'static str, Option<FileInfo>, Option<FileInfo>);

    /// Real and layer entries at the end of a run from time 10 to 20, then at the commit.
    fn judge(then: &[Row], now: &[Row], begun: bool) -> Vec<Resolution> {
        let pair =
            |&(path, old, new): &Row| Pair { path: path.into(), old, new, hides: new != dir(), unreadable: false };
        let change =
            |&(path, old, new): &Row| Change { path: path.into(), old, new, same_content: false, visible: true };
        let pairs: Vec<_> = then.iter().map(pair).collect();
        let baseline = Baseline::default().after(&pairs, 10..=20, |pair| Ok::<_, ()>(pair.old == pair.new)).unwrap();
        baseline.judge(&now.iter().map(change).collect::<Vec<_>>(), |_| begun)
    }

    #[test]
    fn a_path_conflicts_when_both_sides_changed_it() {
        for (real_then, layer, real_now, resolution) in [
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
            assert_eq!(found, [resolution], "{real_then:?} {layer:?} {real_now:?}");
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
