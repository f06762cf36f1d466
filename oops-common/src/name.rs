//! File names as bytes, and their lossless form in JSON.

use std::{
    borrow::Borrow,
    ffi::OsStr,
    fmt,
    ops::Deref,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A path or a file name, which need not be UTF-8. In JSON it is a string, or else `{"hex":…}`.
///
/// It displays with everything that could drive a terminal escaped.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub Vec<u8>);

impl Name {
    /// The name as the operating system takes it.
    pub fn to_path(&self) -> PathBuf {
        to_path(&self.0)
    }

    /// The nearest text, for a field that is always a string.
    pub fn lossy(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    /// The bytes in hexadecimal, when [`Name::lossy`] loses some.
    pub fn hex_if_lossy(&self) -> Option<String> {
        str::from_utf8(&self.0).is_err().then(|| hex(&self.0))
    }

    /// The name behind a text field and its `_hex` companion.
    pub fn from_fields(text: &str, hex: Option<&str>) -> Name {
        Name(hex.and_then(unhex).unwrap_or_else(|| text.into()))
    }
}

/// Bytes as the operating system takes them. Windows names are kept as UTF-8.
pub fn to_path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// Bytes in lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The reverse of [`hex`].
pub fn unhex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    text.as_bytes().chunks(2).map(|pair| Some((digit(pair.first()?)? * 16 + digit(pair.get(1)?)?) as u8)).collect()
}

impl From<&OsStr> for Name {
    fn from(name: &OsStr) -> Self {
        Name(name.as_encoded_bytes().to_vec())
    }
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        path.as_os_str().into()
    }
}

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        Name(bytes.to_vec())
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Name(text.into())
    }
}

impl Deref for Name {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::term::escape(&self.0))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a path: a string, or {\"hex\":…}")]
enum Form {
    Text(String),
    Bytes { hex: String },
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => Form::Bytes { hex: hex(&self.0) }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Form::deserialize(deserializer)? {
            Form::Text(text) => Ok(Name(text.into())),
            Form::Bytes { hex } => unhex(&hex).map(Name).ok_or_else(|| de::Error::custom("not hexadecimal")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json() {
        for (bytes, json) in [(&b"a\nb"[..], r#""a\nb""#), (b"latin\xe9", r#"{"hex":"6c6174696ee9"}"#)] {
            assert_eq!(serde_json::to_string(&Name::from(bytes)).unwrap(), json);
            assert_eq!(serde_json::from_str::<Name>(json).unwrap(), Name::from(bytes));
        }
        assert!(serde_json::from_str::<Name>(r#"{"hex":"6"}"#).is_err());
    }
}
