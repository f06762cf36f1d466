//! A word after expansion, of which only the beginning may be known.

use std::path::{Path, PathBuf, is_separator};

use oops_common::name;

use crate::place::MAX_PATH;

/// Bytes that are not UTF-8 travel through text as the last characters of the private-use plane.
const STRAY_BYTES: u32 = 0x10_ff00;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arg {
    /// All of it, or as much as is known from its start.
    pub text: String,
    /// All of it is known.
    pub whole: bool,
    /// Its text as a glob pattern, if it is a glob that has not been matched yet.
    pub pattern: Option<String>,
}

impl Arg {
    pub fn known(text: impl Into<String>) -> Arg {
        Arg { text: text.into(), whole: true, pattern: None }
    }

    pub fn unknown() -> Arg {
        Arg::default()
    }

    /// One of which only the beginning is known.
    pub fn starting(text: impl Into<String>) -> Arg {
        Arg { text: text.into(), whole: false, pattern: None }
    }

    /// Whether it is known to be exactly this text.
    pub fn is(&self, text: &str) -> bool {
        self.whole && self.text == text
    }

    /// One with other text, which is wholly known only if this one is.
    pub fn with(&self, text: impl Into<String>) -> Arg {
        Arg { text: text.into(), whole: self.whole, pattern: None }
    }

    /// Whether so little is known of it that it could be any option.
    pub fn may_be_option(&self) -> bool {
        !self.whole && (self.text.is_empty() || self.text.starts_with('-'))
    }

    /// A path as seen from this directory.
    pub fn join(&self, path: &Arg) -> Arg {
        if self.text.len() + path.text.len() > MAX_PATH {
            Arg::unknown()
        } else if Path::new(&path.text).has_root() {
            path.with(&path.text)
        } else if self.whole {
            path.with(format!("{}/{}", self.text.trim_end_matches(is_separator), path.text))
        } else {
            self.clone()
        }
    }

    /// Some path under this directory.
    pub fn inside(&self) -> Arg {
        match &self.pattern {
            Some(_) => Arg::starting(self.text.split(['*', '?', '[']).next().unwrap_or_default()),
            None => self.join(&Arg::unknown()),
        }
    }

    /// Whether it is written as a directory, as in `src/`.
    pub fn ends_with_slash(&self) -> bool {
        self.text.ends_with(is_separator)
    }

    /// Its last component.
    pub fn base(&self) -> Arg {
        let base = self.text.trim_end_matches(is_separator).rsplit(is_separator).next().unwrap_or_default();
        if self.whole { Arg::known(base) } else { Arg::unknown() }
    }

    /// All but its last component.
    pub fn parent(&self) -> Arg {
        if !self.whole {
            return self.clone();
        }
        match self.text.trim_end_matches(is_separator).rsplit_once(is_separator) {
            Some(("", _)) => Arg::known("/"),
            Some((parent, _)) => Arg::known(parent),
            None => Arg::known("."),
        }
    }

    /// The same with a `placeholder` such as `{}` filled in.
    pub fn filled(&self, placeholder: &str, value: &Arg) -> Arg {
        match self.text.split_once(placeholder) {
            None => self.clone(),
            Some(("", "")) if self.whole => value.clone(),
            Some((before, _)) if !value.whole => Arg::starting(format!("{before}{}", value.text)),
            Some(_) => self.with(self.text.replace(placeholder, &value.text)),
        }
    }

    /// Its text as a path, with the bytes that are not UTF-8 put back.
    pub fn path(&self) -> PathBuf {
        let mut bytes = Vec::with_capacity(self.text.len());
        for c in self.text.chars() {
            match u32::from(c).checked_sub(STRAY_BYTES) {
                Some(byte) => bytes.push(byte as u8),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        name::to_path(&bytes)
    }
}

impl From<&Path> for Arg {
    fn from(path: &Path) -> Arg {
        let mut text = String::new();
        for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char_of_byte));
        }
        Arg::known(if cfg!(windows) { text.replace('\\', "/") } else { text })
    }
}

/// The character that stands for a byte in an argument's text.
pub fn char_of_byte(byte: u8) -> char {
    if byte.is_ascii() {
        return byte.into();
    }
    char::from_u32(STRAY_BYTES + u32::from(byte)).expect("the last plane has 256 characters from there on")
}

/// The steps that it costs to copy arguments.
pub fn weight(args: &[Arg]) -> usize {
    args.iter().map(|arg| 1 + arg.text.len() / 8).sum()
}

/// The text of several words, as `echo` or `eval` joins them. A variable stands for what is unknown.
pub fn joined(args: &[Arg]) -> String {
    let text = |arg: &Arg| format!("{}{}", arg.text, if arg.whole { "" } else { "${?}" });
    args.iter().map(text).collect::<Vec<_>>().join(" ")
}
