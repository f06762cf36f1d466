//! Making sure, before a file is replaced, that the store really holds what is there.

use std::{
    collections::HashMap,
    io::{self, BufReader},
    path::Path,
};

use oops_common::{Result, name::Name};
use oops_store::{
    Body, Node, database, key,
    objects::{self, Hasher, Kind, Objects},
    sys::{self, Dir, Stamp},
};
use rayon::prelude::*;

use crate::plan::Plan;

/// The stamp of each file and symlink that a plan replaces, or `None` if it is not what was saved.
///
/// This trusts no stat cache: it reads the file, and the store's copy of it.
pub fn replaced(root: &Path, objects: &Objects, plan: &Plan) -> Result<HashMap<Name, Option<Stamp>>> {
    let replaced = plan.actions.iter().filter(|(_, action)| action.have.blob().is_some());
    let files: Vec<(&Name, Node)> = replaced.map(|(path, action)| (path, action.have)).collect();
    let check = |(path, have): (&Name, Node)| {
        if let Some(id) = have.blob() {
            objects.copy(id, &mut io::sink())?;
        }
        Ok((path.clone(), stamp_if_same(root, path, &have).ok().flatten()))
    };
    files.into_par_iter().map(check).collect()
}

/// Whether the file or the symlink at a path is just what a node says.
pub fn is_on_disk(root: &Path, path: &[u8], node: &Node) -> bool {
    !database::is_index(path) && stamp_if_same(root, path, node).is_ok_and(|stamp| stamp.is_some())
}

fn stamp_if_same(root: &Path, path: &[u8], saved: &Node) -> io::Result<Option<Stamp>> {
    let Some((dir, name)) = key::split(path) else { return Ok(None) };
    let dir = Dir::at_key(root, dir)?;
    let stamp = dir.stat(name)?.stamp;
    // SQLite writes its index through a mapping, which no scan sees, and works it out again from the log.
    if database::is_index(path) && stamp.kind == sys::Kind::File && stamp.size % database::INDEX_BLOCK == 0 {
        return Ok(Some(stamp));
    }
    let (body, mode) = match stamp.kind {
        sys::Kind::Link => (Body::Link(objects::hash(Kind::Blob, &dir.read_link(name)?)?), 0),
        sys::Kind::File => {
            let mut hasher = Hasher::new(Kind::Blob, stamp.size);
            let buffer_size = stamp.size.clamp(1, 256 << 10) as usize;
            io::copy(&mut BufReader::with_capacity(buffer_size, dir.open_file(name)?), &mut hasher)?;
            (Body::File(hasher.finish()?), stamp.mode)
        }
        _ => return Ok(None),
    };
    Ok((body == saved.body && mode == saved.mode).then_some(stamp))
}
