//! What refs and the stash hold, whichever format git keeps them in.

use oops_common::name::Name;

/// What a ref points to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// An object, by its ID in hexadecimal.
    Object(String),
    /// Another ref.
    Ref(Name),
}

impl Target {
    /// Reads the content of a ref's own file.
    pub(super) fn parse(text: &[u8]) -> Option<Target> {
        match text.trim_ascii().strip_prefix(b"ref:") {
            Some(name) => Some(Target::Ref(name.trim_ascii().into())),
            None => object_id(text.trim_ascii()).map(Target::Object),
        }
    }
}

/// An object ID in lower case, if these digits are one.
pub(super) fn object_id(hex: &[u8]) -> Option<String> {
    gix::ObjectId::from_hex(hex).ok().map(|id| id.to_string())
}

/// An entry of `git stash list`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stash {
    /// Its commit.
    pub id: String,
    /// Its label.
    pub message: Name,
}
