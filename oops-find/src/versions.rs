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
///
/// A path is looked up in all snapshots at once. The error of a damaged snapshot is kept in its place, and is returned
/// only when an answer needs that snapshot.
pub struct Versions<'a> {
    project: &'a Project,
    /// For each path, its node at each position.
    nodes: HashMap<Name, Vec<Result<Node>>>,
    /// For each path, where each content first appears.
    appearances: HashMap<Name, Appearances>,
}

/// Where each content of one path first appears.
struct Appearances {
    first: HashMap<Id, usize>,
    /// The oldest position that cannot be read, and so may have had any content.
    first_damaged: Option<usize>,
}

impl Appearances {
    fn of(nodes: &[Result<Node>]) -> Appearances {
        let mut first = HashMap::default();
        for (at, node) in nodes.iter().enumerate() {
            if let Ok(node) = node
                && let Some(id) = node.blob()
            {
                first.entry(id).or_insert(at);
            }
        }
        Appearances { first, first_damaged: nodes.iter().position(Result::is_err) }
    }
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
        Versions { project, nodes: HashMap::default(), appearances: HashMap::default() }
    }

    /// Looks a path up in every snapshot and in the present, unless that has been done.
    pub fn load(&mut self, path: &Name) {
        if self.nodes.contains_key(path) {
            return;
        }
        let project = self.project;
        let end = project.now() + 1;
        let starts = (0..end).into_par_iter().step_by(SHARE).with_max_len(1);
        let shares: Vec<_> = starts.map(|start| look_up(project, path, start..end.min(start + SHARE))).collect();
        self.nodes.insert(path.clone(), shares.concat());
    }

    /// What a snapshot, or the present, says of a path.
    fn node(&mut self, path: &Name, at: usize) -> Result<Node> {
        self.load(path);
        self.nodes[path][at].clone()
    }

    /// The versions of a path from a position back, newest first. They end after `most`, or at a damaged snapshot.
    pub fn up_to(&mut self, path: &Name, at: usize, most: usize) -> Result<Vec<Node>> {
        let mut versions = vec![self.node(path, at)?];
        for node in self.nodes[path][..at].iter().rev() {
            let Ok(node) = node else { break };
            if versions.len() == most {
                break;
            }
            if node.reason().is_none() && versions.last().is_some_and(|last| last.blob() != node.blob()) {
                versions.push(*node);
            }
        }
        Ok(versions)
    }

    /// The oldest position that may have the content that a path has at `at`. That can be a damaged snapshot, so a
    /// caller that goes on to read it meets the error.
    pub fn first_like(&mut self, path: &Name, at: usize) -> Result<usize> {
        let Some(id) = self.node(path, at)?.blob() else { return Ok(at) };
        let appearances = self.appearances.entry(path.clone()).or_insert_with(|| Appearances::of(&self.nodes[path]));
        let first = appearances.first.get(&id).copied().unwrap_or(at);
        Ok(first.min(appearances.first_damaged.unwrap_or(at)))
    }

    /// The change that made the version at a position, unless that is older than the timeline. Snapshots that did not
    /// save the path say nothing.
    pub fn birth(&mut self, path: &Name, at: usize) -> Result<Option<Birth>> {
        let after = self.node(path, at)?;
        for (from, before) in self.nodes[path][..at].iter().enumerate().rev() {
            let before = before.clone()?;
            if before.reason().is_none() && before.blob() != after.blob() {
                return Ok(Some(Birth { from, delta: Delta { path: path.clone(), before, after } }));
            }
        }
        Ok(None)
    }
}

fn look_up(project: &Project, path: &Name, positions: Range<usize>) -> Vec<Result<Node>> {
    let reader = Reader::new(&project.objects);
    let mut nodes = Vec::with_capacity(positions.len());
    let mut last_read = None;
    let mut node_at = |at: usize| -> Result<Node> {
        let state = project.state(at)?;
        let node = match last_read {
            // If the quick comparison fails, the full lookup tells whether this snapshot is the damaged one.
            Some((last_state, node)) if reader.agree_on([last_state, state], path).unwrap_or(false) => node,
            _ => reader.lookup(&*reader.top(state)?, path)?,
        };
        last_read = Some((state, node));
        Ok(node)
    };
    for at in positions {
        nodes.push(node_at(at));
    }
    nodes
}
