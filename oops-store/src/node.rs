//! What a snapshot knows about one path.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Id;

/// Why a path was saved, which decides what a restore does with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// Tracked, or not ignored.
    #[default]
    Source,
    /// Ignored by git, or outside the project.
    Local,
    /// A key or a file of credentials.
    Secret,
    /// A `.git`, and all that is in it.
    Git,
}

/// Why a path was not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`Display` says what each means")]
pub enum Reason {
    Regenerable,
    Secret,
    Oopsignore,
    TooLarge,
    Unreadable,
    Unstable,
    Special,
    Worktree,
    OtherVcs,
    Store,
    Home,
    TooDeep,
    TooMany,
    OverBudget,
    GitBudget,
    LowDisk,
    Deadline,
    Pruned,
    Forgotten,
    Damaged,
    NotLooked,
}

impl Reason {
    /// Every reason, in the order of declaration.
    pub const ALL: [Reason; 21] = {
        use Reason::*;
        [
            Regenerable,
            Secret,
            Oopsignore,
            TooLarge,
            Unreadable,
            Unstable,
            Special,
            Worktree,
            OtherVcs,
            Store,
            Home,
            TooDeep,
            TooMany,
            OverBudget,
            GitBudget,
            LowDisk,
            Deadline,
            Pruned,
            Forgotten,
            Damaged,
            NotLooked,
        ]
    };

    /// Whether only a policy, a budget or the moment stood in the way, so that a restore can have it saved.
    pub fn yields_to_a_restore(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Regenerable | Secret | Worktree | OtherVcs | TooMany | OverBudget | LowDisk | Unstable | NotLooked
        )
    }

    /// Whether nothing is lost with such a path.
    pub fn is_harmless(self) -> bool {
        matches!(self, Reason::Regenerable | Reason::Special | Reason::Worktree | Reason::NotLooked)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reason::Regenerable => "regenerable",
            Reason::Secret => "a secret, saved only as oops.secrets allows",
            Reason::Oopsignore => "matched by .oopsignore",
            Reason::TooLarge => "too large: over oops.maxFile",
            Reason::Unreadable => "unreadable",
            Reason::Unstable => "a program keeps writing to it",
            Reason::Special => "a special file",
            Reason::Worktree => "a linked worktree, which is a project of its own",
            Reason::OtherVcs => "another version control system's data",
            Reason::Store => "oops's own store",
            Reason::Home => "/ or the home directory, which are never scanned",
            Reason::TooDeep => "nested too deeply",
            Reason::TooMany => "an ignored directory with too many files",
            Reason::OverBudget => "local data over oops.maxIgnored",
            Reason::GitBudget => "git history over oops.maxGit",
            Reason::LowDisk => "too large for the disk, which is nearly full",
            Reason::Deadline => "not reached within oops.deadline",
            Reason::Pruned => "a large file, pruned to save space",
            Reason::Forgotten => "removed by oops-prune --forget",
            Reason::Damaged => "lost to damage in the store",
            Reason::NotLooked => "not named by any call",
        })
    }
}

/// The content of a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Folder {
    /// The git tree of its source files, if it has any.
    pub source: Id,
    /// The tree of its side data, if it has any.
    pub side: Id,
    /// It was only passed through: nothing is known of the names that it does not list.
    pub partial: bool,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Body {
    /// The snapshot looked, and found nothing.
    #[default]
    Absent,
    /// A regular file, with this content.
    File(Id),
    /// A symlink, with this target.
    Link(Id),
    /// A directory.
    Dir(Folder),
    /// The snapshot does not know. This is never taken for [`Body::Absent`].
    Skipped(Reason),
}

/// One path in one snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// What is there.
    pub body: Body,
    /// Why it was saved.
    pub class: Class,
    /// The permission bits of a file or a directory.
    pub mode: u16,
    /// The size of a file that is not source. See also [`Node::fingerprint`].
    pub size: u64,
    /// The modification time of local data and secrets, in nanoseconds since 1970.
    pub mtime: i64,
}

impl Node {
    /// Nothing.
    pub const ABSENT: Node = Node::new(Body::Absent, Class::Source, 0);

    /// A node with no size or time.
    pub const fn new(body: Body, class: Class, mode: u16) -> Node {
        Node { body, class, mode, size: 0, mtime: 0 }
    }

    /// A path that was not saved.
    pub const fn skipped(reason: Reason) -> Node {
        Node::new(Body::Skipped(reason), Class::Source, 0)
    }

    /// A version of a large file that has been pruned. Its fingerprint still tells it from the other versions.
    pub fn pruned(id: Id) -> Node {
        // The leading 1 keeps the fingerprint from being 0, which stands for none.
        let size = id.0[..6].iter().fold(1, |size, byte| (size << 8) | u64::from(*byte));
        Node { size, ..Node::skipped(Reason::Pruned) }
    }

    /// Whether it is a [`Node::pruned`] version.
    pub fn is_pruned(&self) -> bool {
        self.reason() == Some(Reason::Pruned) && self.fingerprint().is_some()
    }

    /// Whether the snapshot looked, and found nothing.
    pub fn is_absent(&self) -> bool {
        self.body == Body::Absent
    }

    /// Whether something is there, and was saved.
    pub fn is_saved(&self) -> bool {
        !matches!(self.body, Body::Absent | Body::Skipped(_))
    }

    /// Whether something of a class was saved.
    pub fn is(&self, class: Class) -> bool {
        self.is_saved() && self.class == class
    }

    /// Why it was not saved.
    pub fn reason(&self) -> Option<Reason> {
        if let Body::Skipped(reason) = self.body { Some(reason) } else { None }
    }

    /// For a path that was not saved: a hash by which it is recognised after a move. It is kept in the field `size`.
    pub fn fingerprint(&self) -> Option<u64> {
        (self.reason().is_some() && self.size != 0).then_some(self.size)
    }

    /// A directory's content.
    pub fn folder(&self) -> Option<Folder> {
        if let Body::Dir(folder) = self.body { Some(folder) } else { None }
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.folder().is_some()
    }

    /// A file's content, or a symlink's target.
    pub fn blob(&self) -> Option<Id> {
        if let Body::File(id) | Body::Link(id) = self.body { Some(id) } else { None }
    }

    /// Whether a user would call the two the same: kind, mode and content, but not what is inside a directory.
    pub fn matches(&self, other: &Node) -> bool {
        // These have no content to compare, but their fingerprints tell two versions apart.
        if matches!(self.reason(), Some(Reason::Secret | Reason::Pruned)) && self.size != other.size {
            return false;
        }
        self.mode == other.mode && (self.body == other.body || (self.is_dir() && other.is_dir()))
    }

    /// The node for a name below this one that it does not list: absent, unless the snapshot did not look there.
    pub fn unlisted(&self) -> Node {
        match self.body {
            Body::Skipped(reason) => Node::skipped(reason),
            Body::Dir(folder) if folder.partial => Node::skipped(Reason::NotLooked),
            _ => Node::ABSENT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_of_reasons_is_whole_and_in_order() {
        assert!(Reason::ALL.iter().map(|reason| *reason as usize).eq(0..=Reason::NotLooked as usize));
    }
}
