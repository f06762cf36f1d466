//! Reading and replacing somebody's settings file.

use std::{
    fs::Metadata,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8};
use fs_err as fs;
use oops_common::{Error, Result, home};

use crate::platform;

const MAX_SIZE: u64 = 16 << 20;

pub struct TextFile {
    /// Where it really is, behind any symlinks.
    pub real: PathBuf,
    /// Its text without a byte-order mark, if it exists.
    pub text: Option<String>,
    /// Its byte-order mark, or nothing. A new text gets the same.
    mark: String,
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
                return Ok(TextFile { real, text: None, mark: String::new() });
            }
            Ok(meta) if !meta.is_file() => return Err(Error::new("it is not a regular file")),
            Ok(meta) if meta.len() > MAX_SIZE => return Err(Error::new(format!("it is over {} MiB", MAX_SIZE >> 20))),
            _ => std::fs::File::open(&real)?.read_to_end(&mut bytes)?,
        };
        let mark_length = match Encoding::for_bom(&bytes) {
            Some((encoding, length)) if encoding == UTF_8 => length,
            // UTF-16 without a mark has a zero in its first character.
            None if !bytes.iter().take(2).any(|byte| *byte == 0) => 0,
            _ => return Err(Error::new("it is saved as UTF-16, and must be UTF-8")),
        };
        let whole = String::from_utf8(bytes).map_err(|error| Error::new(format!("it is not UTF-8 ({error})")))?;
        let (mark, text) = whole.split_at(mark_length);
        Ok(TextFile { real, text: Some(text.into()), mark: mark.into() })
    }

    /// Gives it another text, or removes it. Whenever this is killed, the file is whole: old or new.
    pub fn replace(&self, text: Option<&str>) -> Result<()> {
        // Always the same name, so that the next run clears away what a killed one left.
        let draft = self.real.with_added_extension("oops-new");
        let _ = fs::remove_file(&draft);
        if text == self.text.as_deref() {
            return Ok(());
        }
        let old = fs::metadata(&self.real).ok();
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(Error::new(format!("{} is read-only; make it writable and try again", self.real.display())));
        }
        let Some(text) = text else { return Ok(fs::remove_file(&self.real)?) };
        let published = self.publish(&draft, text, old);
        if published.is_err() {
            let _ = fs::remove_file(&draft);
        }
        published
    }

    /// Writes a text to `draft` with the `old` file's owner and mode, and renames that into place.
    fn publish(&self, draft: &Path, text: &str, old: Option<Metadata>) -> Result<()> {
        let dir = self.real.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        let mut file = fs::File::create_new(draft)?;
        if let Some(old) = old {
            platform::take_over(file.file(), &old)?;
        }
        file.write_all(format!("{}{text}", self.mark).as_bytes())?;
        platform::sync(file.file())?;
        drop(file);
        if TextFile::read(&self.real)?.text != self.text {
            let path = self.real.display();
            return Err(Error::new(format!("{path} has just been changed by another program; try again")));
        }
        fs::rename(draft, &self.real)?;
        // The file is in place. Some file systems cannot sync a directory.
        let _ = platform::sync_dir(dir);
        Ok(())
    }
}
