//! Writing so that a crash or a power cut leaves either all of a file or none of it.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use crate::{random_hex, sys};

/// A file under a temporary name. Dropping it removes it.
#[derive(Debug)]
pub struct Temp {
    /// The open file.
    pub file: fs_err::File,
    renamed: bool,
}

impl Temp {
    /// Creates one in a directory.
    pub fn new(dir: &Path) -> io::Result<Temp> {
        let file = fs_err::File::options().read(true).write(true).create_new(true).open(dir.join(random_hex()))?;
        Ok(Temp { file, renamed: false })
    }

    /// Creates one with some content.
    pub fn holding(dir: &Path, bytes: &[u8]) -> io::Result<Temp> {
        let mut temp = Temp::new(dir)?;
        temp.file.write_all(bytes)?;
        Ok(temp)
    }

    /// Creates one as a copy of a file, which shares its blocks if the file system can do that.
    pub(crate) fn copy_of(dir: &Path, original: &Path) -> io::Result<Temp> {
        let path = dir.join(random_hex());
        let copied =
            fs_err::copy(original, &path).and_then(|_| fs_err::File::options().read(true).write(true).open(&path));
        if copied.is_err() {
            let _ = std::fs::remove_file(&path);
        }
        Ok(Temp { file: copied?, renamed: false })
    }

    /// Sends its content to the disk.
    pub fn sync(&self) -> io::Result<()> {
        sys::sync(self.file.file())
    }

    /// Gives it its name, with no promise about power cuts.
    pub fn rename(mut self, to: &Path) -> io::Result<()> {
        // On Windows a reader or a virus scanner that has the old file open for a moment is in the way.
        let mut tries_left = if cfg!(windows) { 50 } else { 0 };
        while let Err(error) = fs_err::rename(self.file.path(), to) {
            if tries_left == 0 || error.kind() != io::ErrorKind::PermissionDenied {
                return Err(error);
            }
            tries_left -= 1;
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        self.renamed = true;
        Ok(())
    }

    /// Syncs it, gives it its name, and syncs the directory. On macOS a power cut can still undo that, whole, until the log
    /// is next written.
    pub fn publish(self, to: &Path) -> io::Result<()> {
        sys::sync_in_order(self.file.file())?;
        self.rename(to)?;
        sys::sync_dir(&parent(to))
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        if !self.renamed {
            let _ = std::fs::remove_file(self.file.path());
        }
    }
}

fn parent(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).to_owned()
}

/// Adds whole lines to a file that exists, and syncs it. What a failed write leaves is cut off, and
/// so is a last line with no end, unless it `was_whole` once and so is no crash's doing.
pub fn append(path: &Path, lines: &[u8], was_whole: impl FnOnce(&[u8]) -> bool) -> io::Result<()> {
    append_and(path, lines, was_whole, sys::sync_fully)
}

/// Like [`append`], for lines that need only reach the disk before what is written next. On macOS that is far quicker.
pub(crate) fn append_in_order(path: &Path, lines: &[u8]) -> io::Result<()> {
    append_and(path, lines, |_| false, sys::sync_in_order)
}

fn append_and(
    path: &Path,
    lines: &[u8],
    was_whole: impl FnOnce(&[u8]) -> bool,
    sync: fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = fs_err::File::options().read(true).write(true).open(path)?;
    let size = file.metadata()?.len();
    let mut end = end_of_last_line(file.file(), size)?;
    let mut lines = lines.to_vec();
    if end < size {
        let mut rest = vec![0; (size - end) as usize];
        sys::read_at(file.file(), &mut rest, end)?;
        if was_whole(&rest) {
            end = size;
            lines.insert(0, b'\n');
        } else {
            file.set_len(end)?;
        }
    }
    file.seek(SeekFrom::Start(end))?;
    let written = file.write_all(&lines).and_then(|()| sync(file.file()));
    if written.is_err() {
        let _ = file.set_len(end);
    }
    written
}

fn end_of_last_line(file: &File, mut end: u64) -> io::Result<u64> {
    let mut buffer = [0; 512];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        sys::read_at(file, chunk, start)?;
        if let Some(newline) = chunk.iter().rposition(|byte| *byte == b'\n') {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_gives_way_to_the_next() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("log");
        for whole in ["", "one\n"] {
            std::fs::write(&path, format!("{whole}{}", "\0".repeat(2000))).unwrap();
            append(&path, b"two\n", |_| false).unwrap();
            assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("{whole}two\n"));
        }
    }
}
