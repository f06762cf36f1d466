//! Finding the changes to one file, newest first.

use std::ops::Range;

use foldhash::HashMap;
use oops_common::{Result, name::Name};
use oops_store::{
    Id, Node,
    state::{Delta, Reader},
};
use rayon::prelude::*;

use crate::project::Project;

/// So many positions are one piece of work for a thread.
const SHARE: usize = 256;

/// What the snapshots say of the paths that have been asked about.
pub struct Versions<'a> {
    project: &'a Project,
    /// For each path, its node at each position.
    known: HashMap<Name, Vec<Node>>,
    /// For each path, where each content first appears.
    oldest: HashMap<Name, HashMap<Id, usize>>,
}

/// The change that made a version of a file.
#[derive(Debug)]
pub struct Birth {
    /// The last snapshot that has the version before.
    pub from: usize,
    pub delta: Delta,
}

impl<'a> Versions<'a> {
    pub fn new(project: &'a Project) -> Versions<'a> {
        Versions { project, known: HashMap::default(), oldest: HashMap::default() }
    }

    /// What a snapshot, or the present, says of a path.
    pub fn node(&mut self, path: &Name, at: usize) -> Result<Node> {
        let project = self.project;
        if let Some(nodes) = self.known.get(path) {
            return Ok(nodes[at]);
        }
        let end = project.now() + 1;
        let starts = (0..end).into_par_iter().step_by(SHARE);
        let shares = starts.map(|start| look_up(project, path, start..end.min(start + SHARE)));
        let nodes = shares.collect::<Result<Vec<_>>>()?.concat();
        Ok(self.known.entry(path.clone()).or_insert(nodes)[at])
    }

    /// The versions of a path from a position back, newest first, and no more than `most`.
    pub fn up_to(&mut self, path: &Name, at: usize, most: usize) -> Result<Vec<Node>> {
        let mut versions = vec![self.node(path, at)?];
        for node in self.known[path][..at].iter().rev().filter(|node| node.reason().is_none()) {
            if versions.len() == most {
                break;
            }
            if versions.last().is_some_and(|last| last.blob() != node.blob()) {
                versions.push(*node);
            }
        }
        Ok(versions)
    }

    /// The oldest position that has the content that a path has at `at`.
    pub fn first_like(&mut self, path: &Name, at: usize) -> Result<usize> {
        let blob = self.node(path, at)?.blob();
        let oldest = self.oldest.entry(path.clone()).or_insert_with(|| {
            let newest_first = self.known[path].iter().enumerate().rev();
            newest_first.filter_map(|(at, node)| Some((node.blob()?, at))).collect()
        });
        Ok(blob.and_then(|id| oldest.get(&id).copied()).unwrap_or(at))
    }

    /// The change that made the version at a position, unless that is older than the timeline. Snapshots that did not
    /// save the path say nothing.
    pub fn birth(&mut self, path: &Name, at: usize) -> Result<Option<Birth>> {
        let after = self.node(path, at)?;
        for from in (0..at).rev() {
            let before = self.node(path, from)?;
            if before.reason().is_none() && before.blob() != after.blob() {
                return Ok(Some(Birth { from, delta: Delta { path: path.clone(), before, after } }));
            }
        }
        Ok(None)
    }
}

fn look_up(project: &Project, path: &Name, positions: Range<usize>) -> Result<Vec<Node>> {
    let reader = Reader::new(&project.objects);
    let mut nodes = Vec::with_capacity(positions.len());
    let mut last = None;
    for at in positions {
        let state = project.state(at)?;
        let node = match last {
            Some((last_state, node)) if reader.agree_on([last_state, state], path)? => node,
            _ => reader.lookup(&*reader.top(state)?, path)?,
        };
        nodes.push(node);
        last = Some((state, node));
    }
    Ok(nodes)
}
