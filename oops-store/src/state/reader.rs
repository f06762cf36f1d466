//! Looking into a snapshot: a path, a directory, or all that is below one.

use std::{cell::RefCell, collections::hash_map, rc::Rc};

use foldhash::HashMap;
use oops_common::{Error, Result, name::Name};

use super::top::{State, Top};
use crate::{
    Folder, Node, database, key,
    objects::{Objects, Recent},
    tree::{self, Listing},
};

/// Directories nest no deeper than this in a snapshot.
pub const MAX_DEPTH: usize = 256;

/// The directories that have been decoded whole.
#[derive(Debug, Default)]
struct Listings {
    by_folder: HashMap<Folder, Rc<Listing>>,
    /// How many entries they have together.
    entries: usize,
}

/// The first name that a directory was asked about, and its entry.
#[derive(Debug)]
struct FirstAnswer {
    name: Name,
    node: Option<Node>,
}

/// Reads states, and remembers the directories that it has decoded.
#[derive(Debug)]
pub struct Reader<'a> {
    /// Where they are.
    pub objects: &'a Objects,
    pub(super) recent: Recent<'a>,
    tops: RefCell<HashMap<State, Rc<Top>>>,
    listings: RefCell<Listings>,
    first_answers: RefCell<HashMap<Folder, FirstAnswer>>,
    pub(super) digests: database::Digests,
}

impl<'a> Reader<'a> {
    /// A reader that has read nothing yet.
    pub fn new(objects: &'a Objects) -> Reader<'a> {
        Reader {
            objects,
            recent: Recent::new(objects),
            tops: RefCell::default(),
            listings: RefCell::default(),
            first_answers: RefCell::default(),
            digests: Default::default(),
        }
    }

    /// The top of a state.
    pub fn top(&self, state: State) -> Result<Rc<Top>> {
        if let Some(top) = self.tops.borrow().get(&state) {
            return Ok(Rc::clone(top));
        }
        let top = Rc::new(Top::read(&self.recent, state)?);
        self.tops.borrow_mut().insert(state, Rc::clone(&top));
        Ok(top)
    }

    /// The entries below a node. Only a directory has any.
    pub fn list(&self, node: &Node) -> Result<Rc<Listing>> {
        const MOST_ENTRIES: usize = 100_000;
        let Some(folder) = node.folder() else { return Ok(Rc::default()) };
        let mut listings = self.listings.borrow_mut();
        if let Some(listing) = listings.by_folder.get(&folder) {
            return Ok(Rc::clone(listing));
        }
        if listings.entries > MOST_ENTRIES {
            *listings = Listings::default();
        }
        let listing = Rc::new(tree::read(&self.recent, folder)?);
        listings.entries += listing.len();
        listings.by_folder.insert(folder, Rc::clone(&listing));
        Ok(listing)
    }

    /// The node at a relative path below another.
    pub fn below(&self, node: Node, path: &[u8]) -> Result<Node> {
        key::parts(path).try_fold(node, |node, part| Ok(self.child(&node, part)?.unwrap_or(node.unlisted())))
    }

    /// Most directories are only ever asked about one name, so a whole one is decoded only for the second.
    fn child(&self, node: &Node, name: &[u8]) -> Result<Option<Node>> {
        let Some(folder) = node.folder() else { return Ok(None) };
        let is_decoded = self.listings.borrow().by_folder.contains_key(&folder);
        if !is_decoded {
            match self.first_answers.borrow_mut().entry(folder) {
                hash_map::Entry::Occupied(first) if *first.get().name == *name => return Ok(first.get().node),
                hash_map::Entry::Occupied(_) => {}
                hash_map::Entry::Vacant(none) => {
                    let node = tree::read_one(&self.recent, folder, name)?;
                    none.insert(FirstAnswer { name: name.into(), node });
                    return Ok(node);
                }
            }
        }
        let listing = self.list(node)?;
        Ok(listing.binary_search_by(|(other, _)| other[..].cmp(name)).ok().map(|at| listing[at].1))
    }

    /// What a snapshot says about a key.
    pub fn lookup(&self, top: &Top, key: &[u8]) -> Result<Node> {
        self.below(top.node(key), key)
    }

    /// Calls `visit` for everything below a node, and enters the directories for which it says so.
    pub fn walk(&self, path: &[u8], node: &Node, visit: &mut dyn FnMut(&Name, &Node) -> bool) -> Result<()> {
        check_depth(path)?;
        for (name, child) in self.list(node)?.iter() {
            let path = key::join(path, name);
            if visit(&path, child) && child.is_dir() {
                self.walk(&path, child, visit)?;
            }
        }
        Ok(())
    }
}

/// Refuses to go deeper than a scan would have, so that a damaged snapshot cannot overflow the stack.
pub(super) fn check_depth(path: &[u8]) -> Result<()> {
    if path.len() > MAX_DEPTH && key::parts(path).count() > MAX_DEPTH {
        return Err(Error::new(format!(
            "a snapshot nests directories more than {MAX_DEPTH} deep, which oops never does"
        )));
    }
    Ok(())
}
