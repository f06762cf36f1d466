//! What the files of several agents use.

use std::path::PathBuf;

use oops_common::system::System;
use serde_json::Value;

/// The one of three paths that is for this system.
pub fn by_system(linux: &str, macos: &str, windows: &str) -> PathBuf {
    match System::HERE {
        System::MacOs => macos.into(),
        System::Windows => windows.into(),
        _ => linux.into(),
    }
}

pub fn has(payload: &Value, field: &str) -> bool {
    payload.get(field).is_some()
}

/// Gives fields other names, where they have a value.
pub fn rename(payload: &mut Value, names: &[(&str, &str)]) {
    let Some(fields) = payload.as_object_mut() else { return };
    for (from, to) in names {
        if let Some(value) = fields.remove(*from).filter(|value| !value.is_null() && *value != "") {
            fields.insert((*to).into(), value);
        }
    }
}
