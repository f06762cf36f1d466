//! A cache of the objects that were read last. Neighbouring snapshots share most of their trees, so whoever compares
//! them reads the same ones again and again.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;
use oops_common::Result;

use super::odb::Objects;
use crate::Id;

const MOST_BYTES: usize = 2 << 20;

/// Reads objects, and remembers the last few.
#[derive(Debug)]
pub struct Recent<'a> {
    objects: &'a Objects,
    known: RefCell<HashMap<Id, Rc<Vec<u8>>>>,
    size: Cell<usize>,
}

impl<'a> Recent<'a> {
    /// One that has read nothing yet.
    pub fn new(objects: &'a Objects) -> Recent<'a> {
        Recent { objects, known: RefCell::default(), size: Cell::new(0) }
    }

    /// An object's content. [`Id::NONE`] has none.
    pub fn read(&self, id: Id) -> Result<Rc<Vec<u8>>> {
        let mut known = self.known.borrow_mut();
        if let Some(bytes) = known.get(&id) {
            return Ok(Rc::clone(bytes));
        }
        if self.size.get() > MOST_BYTES {
            self.size.set(0);
            known.clear();
        }
        let bytes = Rc::new(if id == Id::NONE { Vec::new() } else { self.objects.read(id)? });
        self.size.update(|size| size + bytes.len());
        known.insert(id, Rc::clone(&bytes));
        Ok(bytes)
    }
}
