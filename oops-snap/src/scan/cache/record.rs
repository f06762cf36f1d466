//! What a scan knows of each directory and of each entry in it. The stat cache keeps this for the next scan.

use oops_common::name::Name;
use oops_store::{
    Body, Class, Node, Reason,
    classes::{Verdict, Zone},
    state::State,
    sys::{Kind, Stamp},
    watch::line::Token,
};

use crate::scan::fingerprint::fingerprint;

/// Where a directory's record is. The default points nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointer {
    pub(super) offset: u64,
    pub(super) length: u32,
    pub(super) crc: u32,
}

/// What a directory's whole tree was made from, beside its files. While this is the same and the watcher reports no
/// change in the directory, a scan need not open it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settled {
    /// The fingerprint of the rules and settings that the directory inherited.
    pub context: u64,
    /// The fingerprint of git's index, if any verdict in or below it depends on that.
    pub index: u64,
}

/// One entry of a directory.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: Name,
    pub stamp: Stamp,
    /// While the stamp is the same, so is the content.
    pub trusted: bool,
    /// It can be changed by way of another directory: it has a second name, or is mounted here.
    pub is_shared: bool,
    pub verdict: Verdict,
    /// The verdict depends on git's index.
    pub asked_index: bool,
    pub class: Class,
    pub body: Body,
    /// A directory's record.
    pub below: Pointer,
    /// A directory that a scan may pass over on the watcher's word has this.
    pub settled: Option<Settled>,
    /// The size of all the git state in a directory.
    pub weight: u64,
    /// A note for the next scan, or 0. Its meaning depends on the entry:
    /// - for a directory with too many entries, until when it is not looked at again, in seconds since 1970;
    /// - for an `objects` directory over git's budget, a fingerprint of the refs whose unpushed objects were sought;
    /// - for a large file, its `Unrest`.
    pub memo: u64,
}

impl Item {
    /// An entry of which nothing is known yet.
    pub fn new(name: Name, stamp: Stamp) -> Item {
        Item {
            name,
            stamp,
            trusted: false,
            is_shared: false,
            verdict: Verdict { class: Ok(Class::Source), zone: Zone::Source },
            asked_index: false,
            class: Class::Source,
            body: Body::Absent,
            below: Pointer::default(),
            settled: None,
            weight: 0,
            memo: 0,
        }
    }

    /// A number by which an entry that is left out can be recognised after a rename. It is 0 for an entry whose changes
    /// should not make one snapshot differ from the next, such as a build's log.
    fn identity(&self, reason: Reason) -> u64 {
        let Stamp { kind, size, inode, mtime, .. } = self.stamp;
        let is_unnamed_output = reason == Reason::Regenerable && kind != Kind::Dir && self.class == Class::Source;
        let is_lasting = matches!(reason, Reason::TooLarge | Reason::Oopsignore | Reason::Unreadable)
            || reason.yields_to_a_restore()
                && !matches!(reason, Reason::NotLooked | Reason::Worktree | Reason::Unstable);
        if is_unnamed_output || !is_lasting {
            return 0;
        }
        // The inode alone would not do: it is given out again at once. JSON's numbers are exact up to 53 bits.
        let size = if kind == Kind::Dir { 0 } else { size };
        fingerprint((inode, mtime, size)) >> 11
    }

    /// What the snapshot records of it.
    pub fn node(&self) -> Node {
        let node = Node::new(self.body, self.class, self.stamp.mode);
        match (self.body, self.class) {
            (Body::Absent, _) => Node::ABSENT,
            (Body::Skipped(reason), _) => Node { size: self.identity(reason), ..Node::skipped(reason) },
            (Body::Link(_), _) => Node { mode: 0, ..node },
            (Body::Dir(_), _) | (_, Class::Source) => node,
            (_, Class::Git) => Node { size: self.stamp.size, ..node },
            _ => Node { size: self.stamp.size, mtime: self.stamp.mtime, ..node },
        }
    }
}

/// One directory.
#[derive(Debug, Default, PartialEq)]
pub struct Record {
    /// While the directory has this stamp, it has these names.
    pub listed: Option<Stamp>,
    /// The fingerprint of the rules that the verdicts came from.
    pub rules: u64,
    /// The fingerprint of git's index, if any verdict depends on it.
    pub index: u64,
    /// Sorted by name.
    pub items: Vec<Item>,
}

/// What the cache starts with.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub state: State,
    /// The project's root.
    pub project: Item,
    /// `/`, the top of what is saved outside the project.
    pub outside: Item,
    /// When the scan asked the watcher. It is set only if the watcher has been told of all the scan's directories.
    pub token: Option<Token>,
}
