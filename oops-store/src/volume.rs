//! What Windows and macOS say of volumes and files, as plain functions that every system can test.

#![cfg_attr(not(windows), allow(dead_code, reason = "only the tests call some of these elsewhere"))]

use oops_common::system::System;

/// A Windows volume as the first part of a key: `C:` stays, and the share `\\nas\work` becomes `nas:work`.
pub fn part_of(prefix: &str) -> String {
    match prefix.strip_prefix(r"\\") {
        Some(share) => share.replace('\\', ":"),
        None => prefix.to_ascii_uppercase(),
    }
}

/// The Windows path of a key outside the project, given without its first slash.
pub fn path_of(key: &str) -> String {
    let (volume, rest) = key.split_once('/').unwrap_or((key, ""));
    let rest = rest.replace('/', r"\");
    match volume.split_once(':') {
        Some((server, share)) if !share.is_empty() => format!(r"\\{server}\{share}\{rest}"),
        _ if key.is_empty() => String::new(),
        _ => format!(r"{volume}\{rest}"),
    }
}

/// An absolute Windows path in the form that Windows takes word for word. In any other, `nul` and `aux.c` are devices, and
/// a dot or a space at the end of a name is dropped.
pub fn verbatim(path: &str) -> String {
    if path.is_empty() || path.starts_with(r"\\?\") {
        return path.into();
    }
    let path = path.replace('/', r"\");
    match path.strip_prefix(r"\\") {
        Some(share) => format!(r"\\?\UNC\{share}"),
        None => format!(r"\\?\{path}"),
    }
}

/// Whether an entry's flags say that its content is in iCloud, OneDrive or the like, so that reading would download it.
pub fn is_placeholder(system: System, flags: u32) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    const OFFLINE: u32 = 0x1000;
    const RECALL_ON_DATA_ACCESS: u32 = 0x40_0000;
    match system {
        System::MacOs => flags & SF_DATALESS != 0,
        System::Windows => flags & (OFFLINE | RECALL_ON_DATA_ACCESS) != 0,
        _ => false,
    }
}

/// Fails for a placeholder, which a snapshot then records as unreadable.
#[cfg(any(windows, target_os = "macos"))]
pub fn refuse_placeholder(flags: u32) -> std::io::Result<()> {
    if is_placeholder(System::HERE, flags) {
        return Err(std::io::Error::other("its content is in the cloud, and not on this disk"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_are_one_part_of_a_key() {
        assert_eq!([part_of("c:"), part_of(r"\\nas\work")], ["C:", "nas:work"]);
        let paths = ["C:", "C:/a/b", "nas:work/a", ""].map(path_of);
        assert_eq!(paths, [r"C:\", r"C:\a\b", r"\\nas\work\a", ""]);
    }

    #[test]
    fn a_verbatim_path_has_only_backslashes() {
        let paths = [r"C:\a/nul", r"\\nas\work\a", r"\\?\C:\a"].map(verbatim);
        assert_eq!(paths, [r"\\?\C:\a\nul", r"\\?\UNC\nas\work\a", r"\\?\C:\a"]);
    }

    #[test]
    fn only_content_that_is_elsewhere_makes_a_placeholder() {
        let [compressed, archive_and_pinned] = [0x20, 0x8_0020];
        assert!(is_placeholder(System::MacOs, 0x4000_0000 | compressed) && !is_placeholder(System::MacOs, compressed));
        assert!(is_placeholder(System::Windows, 0x40_0420) && !is_placeholder(System::Windows, archive_and_pinned));
    }
}
