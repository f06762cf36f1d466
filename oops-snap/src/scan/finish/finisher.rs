//! What the steps after the walk share.

use oops_store::{
    Store,
    objects::{Batch, Objects},
};

use crate::scan::{cache::Cache, options::Options, pace::Occasion};

pub struct Finisher<'a> {
    pub store: &'a Store,
    pub objects: &'a Objects,
    pub occasion: &'a Occasion,
    pub options: &'a Options<'a>,
    pub batch: &'a Batch<'a>,
    pub cache: &'a Cache,
}
