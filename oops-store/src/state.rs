//! Whole snapshots: looking a path up, comparing two, and deriving one from another.

use std::{
    cell::RefCell,
    collections::{BTreeMap, hash_map},
    io,
    rc::Rc,
};

use foldhash::HashMap;
use oops_common::{
    Error, Result, jsonl,
    name::Name,
    record::{CallRequest, Present, Record, Request, is_default},
    sibling,
};
use serde::{Deserialize, Serialize};

use crate::{
    Body, Class, Folder, Id, Node, Store,
    damage::damaged,
    database, key,
    objects::{self, Batch, Kind, Objects, Recent},
    raw_tree,
    rules::Excludes,
    tree::{self, Entry, Listing},
};

/// Directories nest no deeper than this in a snapshot.
pub const MAX_DEPTH: usize = 256;

/// The files at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct State {
    /// The git tree of the source files.
    pub tree: Id,
    /// The git tree of everything else: `meta`, `project` and `outside`.
    pub side: Id,
}

/// What a snapshot says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// The root's permission bits, unless the root was gone.
    pub mode: Option<u16>,
    /// Only named paths were looked at.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// Another tool made it, so it cannot say what did not exist.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// The ignore rules that no `.gitignore` holds, for each repository.
    #[serde(skip_serializing_if = "is_default")]
    pub excludes: Vec<Excludes>,
    /// The keys of the git directories that `.git` files in the project lead to.
    #[serde(skip_serializing_if = "is_default")]
    pub git_dirs: Vec<GitDir>,
}

/// Where the repository of a submodule or a linked worktree is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GitDir {
    /// The directory with the `.git` file.
    pub work_tree: Name,
    /// The directory with its HEAD and index.
    pub own: Name,
    /// The directory with its refs and objects.
    pub common: Name,
}

/// The top of a snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Top {
    /// What it says about itself.
    pub meta: Meta,
    /// The project root.
    pub project: Folder,
    /// The side tree of `/`, which leads to what was saved outside the project.
    pub outside: Id,
}

impl Top {
    /// The node where a key's path starts.
    pub fn node(&self, key: &[u8]) -> Node {
        if key::is_outside(key) {
            Node::new(Body::Dir(Folder { source: Id::NONE, side: self.outside, partial: true }), Class::Local, 0o755)
        } else {
            Node::new(Body::Dir(self.project), Class::Source, self.meta.mode.unwrap_or(0o755))
        }
    }

    /// Stores it, but for the parts that it shares with `known`, a state that is stored.
    pub fn write(&self, batch: &Batch, known: Option<State>) -> io::Result<State> {
        let meta = jsonl::line(&self.meta);
        let parts = [
            ("meta", tree::FILE, objects::hash(Kind::Blob, meta.as_bytes())?),
            ("project", tree::TREE, self.project.side),
            ("outside", tree::TREE, self.outside),
        ];
        let parts = parts.into_iter().filter(|(.., id)| *id != Id::NONE);
        let side = tree::spell(parts.map(|(name, mode, id)| Entry { name: name.into(), mode, id }).collect());
        let tree = self.project.source.some().map_or_else(|| batch.put(Kind::Tree, b""), Ok)?;
        let state = State { tree, side: objects::hash(Kind::Tree, &side)? };
        if known.is_none_or(|known| known.side != state.side) {
            batch.put(Kind::Blob, meta.as_bytes())?;
            batch.put_hashed(state.side, Kind::Tree, &side)?;
        }
        Ok(state)
    }
}

/// A path that is not the same in two states.
#[derive(Clone, Debug, PartialEq)]
pub struct Delta {
    /// Its key.
    pub path: Name,
    /// In the first.
    pub before: Node,
    /// In the second.
    pub after: Node,
}

/// Reads states, and remembers the directories that it has decoded.
#[derive(Debug)]
pub struct Reader<'a> {
    /// Where they are.
    pub objects: &'a Objects,
    recent: Recent<'a>,
    tops: RefCell<HashMap<State, Rc<Top>>>,
    listings: RefCell<(usize, HashMap<Folder, Rc<Listing>>)>,
    /// The first name that each directory was asked about, and its entry.
    first_answers: RefCell<HashMap<Folder, (Name, Option<Node>)>>,
    pub(crate) digests: database::Digests,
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
        let side = self.recent.read(state.side)?;
        let parts = tree::entries(state.side, &side)?;
        let part =
            |wanted: &str| parts.iter().find(|(name, ..)| *name == wanted.as_bytes()).map_or(Id::NONE, |part| part.2);
        let meta: Meta = serde_json::from_slice(&self.recent.read(part("meta"))?)
            .map_err(|_| damaged(part("meta"), "does not describe a snapshot"))?;
        let source = if objects::hash(Kind::Tree, b"")? == state.tree { Id::NONE } else { state.tree };
        let project = Folder { source, side: part("project"), partial: meta.partial };
        let top = Rc::new(Top { meta, project, outside: part("outside") });
        self.tops.borrow_mut().insert(state, Rc::clone(&top));
        Ok(top)
    }

    /// The entries below a node. Only a directory has any.
    pub fn list(&self, node: &Node) -> Result<Rc<Listing>> {
        const MOST_ENTRIES: usize = 100_000;
        let Some(folder) = node.folder() else { return Ok(Rc::default()) };
        let (entries, listings) = &mut *self.listings.borrow_mut();
        if let Some(listing) = listings.get(&folder) {
            return Ok(Rc::clone(listing));
        }
        if *entries > MOST_ENTRIES {
            (*entries, *listings) = Default::default();
        }
        let listing = Rc::new(tree::read(&self.recent, folder)?);
        *entries += listing.len();
        listings.insert(folder, Rc::clone(&listing));
        Ok(listing)
    }

    /// The node at a relative path below another.
    pub fn below(&self, node: Node, path: &[u8]) -> Result<Node> {
        key::parts(path).try_fold(node, |node, part| Ok(self.child(&node, part)?.unwrap_or(node.unlisted())))
    }

    /// Most directories are only ever asked about one name, so a whole one is decoded only for the second.
    fn child(&self, node: &Node, name: &[u8]) -> Result<Option<Node>> {
        let Some(folder) = node.folder() else { return Ok(None) };
        let is_decoded = self.listings.borrow().1.contains_key(&folder);
        if !is_decoded {
            match self.first_answers.borrow_mut().entry(folder) {
                hash_map::Entry::Occupied(first) if *first.get().0 == *name => return Ok(first.get().1),
                hash_map::Entry::Occupied(_) => {}
                hash_map::Entry::Vacant(none) => {
                    return Ok(none.insert((name.into(), tree::read_one(&self.recent, folder, name)?)).1);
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

    /// Whether two states are sure to say the same of a key. This is far quicker than to look it up in both.
    pub fn agree_on(&self, [one, other]: [State; 2], key: &[u8]) -> Result<bool> {
        if one == other || one.side != other.side {
            return Ok(one == other);
        }
        let mut ids = [one.tree, other.tree];
        for part in key::parts(key) {
            if ids[0] == ids[1] {
                break;
            }
            let [Some(one), Some(other)] = [self.source_entry(ids[0], part)?, self.source_entry(ids[1], part)?] else {
                return Ok(false);
            };
            if one.0 != other.0 || one.0 != tree::TREE && one.1 != other.1 {
                return Ok(false);
            }
            ids = [one.1, other.1];
        }
        Ok(ids[0] == ids[1])
    }

    /// The mode and the ID that a name has in a git tree.
    fn source_entry(&self, id: Id, name: &[u8]) -> Result<Option<(u16, Id)>> {
        let bytes = self.recent.read(id)?;
        for raw in raw_tree::candidates(&bytes, name) {
            if let [(found, mode, id)] = tree::entries(id, raw)?[..]
                && found == name
            {
                return Ok(Some((mode, id)));
            }
        }
        Ok(None)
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

    /// Every path that differs, parents first. A git directory counts as one path, and so does a
    /// directory that one side did not save.
    pub fn diff(&self, before: State, after: State) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        if before != after {
            let (before, after) = (self.top(before)?, self.top(after)?);
            for top in [b"", key::OUTSIDE] {
                self.diff_below(top, &before.node(top), &after.node(top), &mut deltas)?;
            }
        }
        Ok(deltas)
    }

    /// Adds what differs below two nodes to `deltas`.
    pub fn diff_below(&self, path: &[u8], before: &Node, after: &Node, deltas: &mut Vec<Delta>) -> Result<()> {
        if before.folder() == after.folder() || before.reason().or(after.reason()).is_some() {
            return Ok(());
        }
        check_depth(path)?;
        let in_git = before.is(Class::Git) || after.is(Class::Git);
        let [old, new] = match before.folder().zip(after.folder()) {
            Some((old, new)) if old.side == new.side => tree::read_differing(&self.recent, [old, new])?.map(Rc::new),
            _ => [self.list(before)?, self.list(after)?],
        };
        let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
        while let Some(name) = [old.peek(), new.peek()].into_iter().flatten().map(|&(name, _)| name).min() {
            let before = old.next_if(|(other, _)| other == name).map_or(before.unlisted(), |(_, node)| *node);
            let after = new.next_if(|(other, _)| other == name).map_or(after.unlisted(), |(_, node)| *node);
            if before == after {
                continue;
            }
            let path = key::join(path, name);
            let whole = !in_git && (before.is(Class::Git) || after.is(Class::Git));
            if whole || !(before.is_dir() && before.matches(&after)) {
                deltas.push(Delta { path: path.clone(), before, after });
            }
            if !whole {
                self.diff_below(&path, &before, &after, deltas)?;
            }
        }
        Ok(())
    }

    /// Adds what differs at and below a path to `deltas`.
    pub(crate) fn diff_at(&self, path: &Name, before: Node, after: Node, deltas: &mut Vec<Delta>) -> Result<()> {
        let is_git = before.is(Class::Git) || after.is(Class::Git);
        if before != after && (is_git || !(before.is_dir() && before.matches(&after))) {
            deltas.push(Delta { path: path.clone(), before, after });
        }
        if is_git { Ok(()) } else { self.diff_below(path, &before, &after, deltas) }
    }

    /// Stores a state that is `top` with other nodes at some keys. Edits below a directory apply
    /// to what the edit of that directory leaves.
    pub fn edit(&self, batch: &Batch, top: &Top, edits: &BTreeMap<Name, Node>) -> Result<State> {
        Ok(self.edit_top(batch, top, edits)?.write(batch, None)?)
    }

    /// Like [`Reader::edit`], for a stored state. Whatever a later release has added to it stays.
    pub fn amend(&self, batch: &Batch, state: State, edits: &BTreeMap<Name, Node>) -> Result<State> {
        let top = self.edit_top(batch, &*self.top(state)?, edits)?;
        let trees = [("project", top.project.side), ("outside", top.outside)];
        let is_replaced = |name: &[u8]| trees.iter().any(|(tree, _)| tree.as_bytes() == name);
        let mut parts = tree::entries_but(&self.recent, state.side, is_replaced)?;
        for (name, id) in trees.into_iter().filter(|(_, id)| *id != Id::NONE) {
            parts.push(Entry { name: name.into(), mode: tree::TREE, id });
        }
        let tree = top.project.source.some().map_or_else(|| batch.put(Kind::Tree, b""), Ok)?;
        Ok(State { tree, side: batch.put(Kind::Tree, &tree::spell(parts))? })
    }

    fn edit_top(&self, batch: &Batch, top: &Top, edits: &BTreeMap<Name, Node>) -> Result<Top> {
        let mut edits: Vec<_> = edits.iter().map(|(path, node)| (&path[..], *node)).collect();
        edits.sort_by(|a, b| {
            (key::is_outside(a.0).cmp(&key::is_outside(b.0))).then(key::parts(a.0).cmp(key::parts(b.0)))
        });
        let (inside, outside) = edits.split_at(edits.partition_point(|(path, _)| !key::is_outside(path)));
        let folder = |at: &[u8], edits| {
            Ok::<_, Error>(self.edit_below(batch, top.node(at), 0, edits)?.folder().unwrap_or_default())
        };
        Ok(Top { meta: top.meta.clone(), project: folder(b"", inside)?, outside: folder(key::OUTSIDE, outside)?.side })
    }

    fn edit_below(&self, batch: &Batch, node: Node, depth: usize, edits: &[(&[u8], Node)]) -> Result<Node> {
        let Some(folder) = node.folder() else { return Ok(node) };
        let mut changed = BTreeMap::new();
        for group in edits.chunk_by(|a, b| key::parts(a.0).nth(depth) == key::parts(b.0).nth(depth)) {
            let Some(name) = key::parts(group[0].0).nth(depth) else { continue };
            if key::parts(group[0].0).nth(depth + 1).is_none() {
                changed.insert(name, self.edit_below(batch, group[0].1, depth + 1, &group[1..])?);
                continue;
            }
            let child = self.below(node, name)?;
            if child.is_dir() {
                changed.insert(name, self.edit_below(batch, child, depth + 1, group)?);
            }
        }
        if changed.is_empty() {
            return Ok(node);
        }
        Ok(Node { body: Body::Dir(tree::amend(batch, &self.recent, folder, &changed)?), ..node })
    }
}

fn check_depth(path: &[u8]) -> Result<()> {
    match path.len() > MAX_DEPTH && key::parts(path).count() > MAX_DEPTH {
        true => {
            Err(Error::new(format!("a snapshot nests directories more than {MAX_DEPTH} deep, which oops never does")))
        }
        false => Ok(()),
    }
}

/// Has `oops-snap` describe the project as it is now. The state lasts while the caller holds a lock on the store.
pub fn peek(store: &Store, request: Request) -> Result<(State, Option<String>)> {
    describe(store, request.into())
}

/// Like [`peek`], for a caller that only shows things. It is quicker where the project has a watcher.
pub fn glance(store: &Store, request: Request) -> Result<(State, Option<String>)> {
    let mut call = CallRequest::from(request);
    call.glance = true;
    describe(store, call)
}

fn describe(store: &Store, mut call: CallRequest) -> Result<(State, Option<String>)> {
    call.request.root = Some(store.root.as_path().into());
    call.request.peek = true;
    let described = match sibling::snap_with(&mut sibling::command("oops-snap"), &call)? {
        Record::Present(Present { tree, side, head, .. }) => {
            Id::parse(&tree).zip(Id::parse(&side)).map(|ids| (ids, head))
        }
        _ => None,
    };
    let ((tree, side), head) =
        described.ok_or_else(|| Error::new("oops-snap is of another release; install all the tools together"))?;
    Ok((State { tree, side }, head))
}
