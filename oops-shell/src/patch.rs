//! The patches of Codex's `apply_patch`, which name their files in headers.

/// Each file that a patch touches, and whether it is gone afterwards.
pub fn files(patch: &str) -> Vec<(&str, bool)> {
    let mut files: Vec<(&str, bool)> = Vec::new();
    for (header, file) in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(": ")) {
        if let ("Move to", Some((_, gone))) = (header, files.last_mut()) {
            *gone = true;
        }
        if matches!(header, "Add File" | "Update File" | "Delete File" | "Move to") {
            files.push((file.trim(), header == "Delete File"));
        }
    }
    files
}
