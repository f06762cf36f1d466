//! The patches of Codex's `apply_patch`, which name their files in headers.

/// A file that a patch or an edit tool changes.
#[derive(Debug)]
pub struct EditedFile {
    /// Its path, as the agent wrote it.
    pub path: String,
    /// It is deleted, or moved away.
    pub is_removed: bool,
}

/// Each file that a patch touches.
pub fn files(patch: &str) -> Vec<EditedFile> {
    let mut files: Vec<EditedFile> = Vec::new();
    for (header, path) in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(": ")) {
        if header == "Move to"
            && let Some(source) = files.last_mut()
        {
            source.is_removed = true;
        }
        if matches!(header, "Add File" | "Update File" | "Delete File" | "Move to") {
            files.push(EditedFile { path: path.trim().into(), is_removed: header == "Delete File" });
        }
    }
    files
}
