//! The kinds of pack in a store.

use std::path::Path;

/// What a pack holds. The start of its name says that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackKind {
    /// Small objects of any kind.
    Mixed,
    /// The few objects of one snapshot or of several, written in haste and with no deltas.
    Fresh,
    /// Only the small files of a repository's `objects`, so that other stores can share it.
    History,
    /// The versions of one large object.
    Series,
}

impl PackKind {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            PackKind::Mixed => "pack-",
            PackKind::Fresh => "fresh-",
            PackKind::History => "history-",
            PackKind::Series => "large-",
        }
    }

    /// Whether it is a pack of small objects.
    pub(super) fn is_small(self) -> bool {
        self != PackKind::Series
    }

    pub(super) fn of(path: &Path) -> PackKind {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let fits = |pack_kind: &PackKind| name.starts_with(pack_kind.prefix().as_bytes());
        [PackKind::Fresh, PackKind::History, PackKind::Series].into_iter().find(fits).unwrap_or(PackKind::Mixed)
    }
}
