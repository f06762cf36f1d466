//! Neighbouring snapshots share most of their trees, so whoever compares them reads the same ones again and again.

use std::{cell::RefCell, rc::Rc};

use foldhash::HashMap;
use oops_common::Result;

use super::Objects;
use crate::Id;

const MOST_BYTES: usize = 2 << 20;

/// Reads objects, and remembers the last few.
#[derive(Debug)]
pub struct Recent<'a> {
    objects: &'a Objects,
    known: RefCell<(usize, HashMap<Id, Rc<Vec<u8>>>)>,
}

impl<'a> Recent<'a> {
    /// One that has read nothing yet.
    pub fn new(objects: &'a Objects) -> Recent<'a> {
        Recent { objects, known: RefCell::default() }
    }

    /// An object's content. [`Id::NONE`] has none.
    pub fn read(&self, id: Id) -> Result<Rc<Vec<u8>>> {
        let (size, known) = &mut *self.known.borrow_mut();
        if let Some(bytes) = known.get(&id) {
            return Ok(Rc::clone(bytes));
        }
        if *size > MOST_BYTES {
            (*size, *known) = Default::default();
        }
        let bytes = Rc::new(if id == Id::NONE { Vec::new() } else { self.objects.read(id)? });
        *size += bytes.len();
        known.insert(id, Rc::clone(&bytes));
        Ok(bytes)
    }
}
