//! Where things are: the home directory, oops's own state, and paths that may no longer exist.

use std::{
    env, fs, io,
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

use crate::{Context, Error, Result, spelling};

/// The path in an environment variable, unless that is unset or empty.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The user's home directory, with symlinks resolved.
pub fn home_dir() -> Option<PathBuf> {
    // On Windows this is `USERPROFILE`. Only some shells set `HOME` there, and all must find the same store.
    let home = env::home_dir().filter(|home| !home.as_os_str().is_empty())?;
    // One snapshot asks a dozen times.
    static FIRST: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();
    let (first, resolved) = FIRST.get_or_init(|| (home.clone(), resolve(&home)));
    Some(if *first == home { resolved.clone() } else { resolve(&home) })
}

/// The directory that holds every project's store: `$OOPS_DIR`, else `$XDG_STATE_HOME/oops`, else
/// `~/.local/state/oops`.
pub fn state_dir() -> Result<PathBuf> {
    if let Some(dir) = path_in("OOPS_DIR") {
        if dir.is_relative() {
            return Err(Error::new(format!("OOPS_DIR is `{}`; set it to an absolute path", dir.display())));
        }
        return Ok(resolve(&dir));
    }
    let state_home = path_in("XDG_STATE_HOME")
        .filter(|dir| dir.is_absolute())
        .or_else(|| Some(home_dir()?.join(".local").join("state")))
        .ok_or_else(|| Error::new("there is no home directory; set HOME or OOPS_DIR"))?;
    Ok(resolve(&state_home.join("oops")))
}

/// Creates a directory and its parents, for the user's eyes only.
pub fn create_private(dir: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// The working directory. When it has been deleted, which is a likely moment to call oops, the
/// shell's `PWD` still knows its name.
pub fn working_dir() -> Result<PathBuf> {
    env::current_dir()
        .or_else(|error| path_in("PWD").filter(|dir| dir.is_absolute()).ok_or(error))
        .context(|| "cannot tell the working directory (name one with -C)")
}

/// Resolves the symlinks in the part of an absolute path that exists, spells it as the disk does, and tidies the rest.
pub fn resolve(path: &Path) -> PathBuf {
    for known in path.ancestors() {
        let Ok(resolved) = fs::canonicalize(known) else { continue };
        let mut resolved = spelling::on_disk(&without_verbatim_prefix(resolved));
        for part in path.components().skip(known.components().count()) {
            if part == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
        }
        return resolved;
    }
    path.to_owned()
}

/// Like [`resolve`], but a symlink at the very end stands for itself.
pub fn resolve_parent(path: &Path) -> PathBuf {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return resolve(path) };
    let path = resolve(parent).join(name);
    if path.symlink_metadata().is_ok() { spelling::on_disk(&path) } else { path }
}

/// Windows resolves `C:\dir` to `\\?\C:\dir`, and `\\server\share` to `\\?\UNC\server\share`, which no other program would write.
fn without_verbatim_prefix(path: PathBuf) -> PathBuf {
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else { return path };
    match rest.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}").into(),
        None if rest.get(1..2) == Some(":") => rest.into(),
        None => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_are_written_as_people_write_them() {
        let plain = |path: &str| without_verbatim_prefix(path.into()).into_os_string();
        assert_eq!([plain(r"\\?\C:\a"), plain(r"\\?\UNC\nas\work\a")], [r"C:\a", r"\\nas\work\a"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_path_that_is_gone_resolves_as_it_did() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        fs::create_dir(top.join("real")).unwrap();
        std::os::unix::fs::symlink("real", top.join("link")).unwrap();
        assert_eq!(resolve(&top.join("link/gone/../other")), top.join("real/other"));
        assert_eq!(resolve_parent(&top.join("link")), top.join("link"));
    }
}
