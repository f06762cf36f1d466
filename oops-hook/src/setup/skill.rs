//! The skill beside a host's settings that makes `/oops` a command.

use std::{
    fs,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result};
use oops_hosts::shown;

use super::file::TextFile;

/// Every release's skill has these words, which tell it from one that the user wrote.
const SIGNATURE: &str = "The oops hook answers this command";

pub fn path(settings: &Path) -> PathBuf {
    settings.with_file_name("skills").join("oops").join("SKILL.md")
}

/// Adds or removes the skill beside a settings file. One that the user wrote is left alone.
pub fn set(settings: &Path, skill: Option<&str>) -> Result<()> {
    let path = path(settings);
    match TextFile::read(&path) {
        Ok(file) if file.text.as_ref().is_none_or(|text| text.contains(SIGNATURE)) => {
            file.replace(skill)?;
            // `skills/oops` and `skills` go if they are empty.
            for dir in path.ancestors().skip(1).take(2) {
                let _ = fs::remove_dir(dir);
            }
            Ok(())
        }
        _ if skill.is_some() => {
            Err(Error::new(format!("{} is not oops's own; remove it and install again", shown(&path))))
        }
        _ => Ok(()),
    }
}
