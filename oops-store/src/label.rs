//! `store.json`, which says what a store is and whose.

use std::path::Path;

use jiff::Timestamp;
use oops_common::{Context, Error, Result, name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use crate::{dir_identity::Identity, sys};

/// The version of the format that this release writes. A store of an earlier version is valid in this one.
pub const FORMAT: u64 = 2;

/// The content of `store.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Label {
    pub format: u64,
    #[serde(default)]
    pub root: Name,
    /// Which directory the project is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub identity: Option<Identity>,
    /// The roots that it had before, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub former: Vec<Name>,
    /// When it was last found to have moved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub moved: Option<Timestamp>,
    /// What a later release has added.
    #[serde(flatten)]
    pub unknown: serde_json::Map<String, serde_json::Value>,
}

impl Label {
    /// Reads the label of the store in `dir`, and refuses one that this user or this release must not touch.
    pub fn read(home: &Path, dir: &Path) -> Result<Option<Label>> {
        for path in [home, &home.join("projects"), dir] {
            if sys::stat_path(path).is_ok_and(|stat| !sys::is_mine(&stat)) {
                let path = path.display();
                return Err(Error::new(format!(
                    "{path} is owned by another user; run oops as that user, or set OOPS_DIR"
                )));
            }
        }
        let path = dir.join("oops/store.json");
        let Some(bytes) = sys::if_present(fs_err::read(&path))? else { return Ok(None) };
        let label: Label = serde_json::from_slice(&bytes).context(|| {
            format!("{} is damaged (it should be {{\"format\":{FORMAT},\"root\":PATH}})", path.display())
        })?;
        if !(1..=FORMAT).contains(&label.format) {
            return Err(Error::new(format!(
                "the store {} has format version {}, and this oops knows only those up to {FORMAT}; upgrade oops",
                dir.display(),
                label.format
            )));
        }
        Ok(Some(label))
    }
}
