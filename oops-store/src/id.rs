//! Object IDs, and random names.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
};

use oops_common::name;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The SHA-1 of an object in the store.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub [u8; 20]);

impl Id {
    /// No object.
    pub const NONE: Id = Id([0; 20]);

    /// The ID, unless it is [`Id::NONE`].
    pub fn some(self) -> Option<Id> {
        (self != Id::NONE).then_some(self)
    }

    /// Reads 20 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Option<Id> {
        bytes.try_into().ok().map(Id)
    }

    /// Reads 40 hexadecimal digits.
    pub fn parse(hex: &str) -> Option<Id> {
        gix::ObjectId::from_hex(hex.as_bytes()).ok().and_then(|id| Id::from_bytes(id.as_bytes()))
    }

    pub(crate) fn to_gix(self) -> gix::ObjectId {
        gix::ObjectId::Sha1(self.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_gix().fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&name::hex(&self.0[..4]))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Id::parse(Deserialize::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("not an object ID"))
    }
}

/// Twelve random hexadecimal digits.
pub fn random_hex() -> String {
    format!("{:012x}", RandomState::new().hash_one(std::process::id()) >> 16)
}
