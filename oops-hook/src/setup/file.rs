//! Reading and replacing somebody's settings file.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use fs_err as fs;
use oops_common::{Error, Result, home};

use crate::platform;

const MAX_SIZE: u64 = 16 << 20;
const BOM: char = '\u{feff}';

pub struct TextFile {
    /// Where it really is, behind any symlinks.
    pub real: PathBuf,
    /// Its text without a byte-order mark, if it exists.
    pub text: Option<String>,
    bom: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<TextFile> {
        let mut real = home::resolve(path);
        // A link whose target does not exist yet does not resolve.
        for _ in 0..40 {
            let Ok(target) = std::fs::read_link(&real) else { break };
            real = home::resolve(&real.with_file_name("").join(target));
        }
        let mut bytes = Vec::new();
        match std::fs::metadata(&real) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(TextFile { real, text: None, bom: false });
            }
            Ok(meta) if !meta.is_file() => return Err(Error::new("it is not a regular file")),
            Ok(meta) if meta.len() > MAX_SIZE => return Err(Error::new(format!("it is over {} MiB", MAX_SIZE >> 20))),
            _ => std::fs::File::open(&real)?.read_to_end(&mut bytes)?,
        };
        if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] | [0, ..]) {
            return Err(Error::new("it is saved as UTF-16, and must be UTF-8"));
        }
        let text = String::from_utf8(bytes).map_err(|error| Error::new(format!("it is not UTF-8 ({error})")))?;
        Ok(TextFile { real, bom: text.starts_with(BOM), text: Some(text.strip_prefix(BOM).unwrap_or(&text).into()) })
    }

    /// Gives it another text, or removes it. Whenever this is killed, the file is whole: old or new.
    pub fn replace(&self, text: Option<&str>) -> Result<()> {
        // Always the same name, so that the next run clears away what a killed one left.
        let draft = self.real.with_added_extension("oops-new");
        let _ = fs::remove_file(&draft);
        if text == self.text.as_deref() {
            return Ok(());
        }
        let (dir, old) = (self.real.parent().unwrap_or(Path::new(".")), fs::metadata(&self.real).ok());
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(Error::new(format!("{} is read-only; make it writable and try again", self.real.display())));
        }
        let Some(text) = text else { return Ok(fs::remove_file(&self.real)?) };
        fs::create_dir_all(dir)?;
        let publish = || {
            let mut file = fs::File::create_new(&draft)?;
            old.iter().try_for_each(|old| platform::take_over(file.file(), old))?;
            file.write_all(self.bom.then_some(BOM).into_iter().chain(text.chars()).collect::<String>().as_bytes())?;
            platform::sync(file.file())?;
            drop(file);
            if TextFile::read(&self.real)?.text != self.text {
                return Err(Error::new(format!(
                    "{} has just been changed by another program; try again",
                    self.real.display()
                )));
            }
            fs::rename(&draft, &self.real)?;
            // The file is in place. Some file systems cannot sync a directory.
            let _ = platform::sync_dir(dir);
            Ok(())
        };
        publish().inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}
