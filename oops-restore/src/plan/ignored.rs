//! Whether a path that a snapshot lacks would have been source by that snapshot's rules.

use std::{collections::HashMap, rc::Rc, sync::Arc};

use oops_common::{Result, name::Name};
use oops_store::{
    Body, Class, Node,
    classes::{self, Zone},
    key,
    rules::{self, Rules, Texts},
    state::{Reader, Top},
    sys::Kind,
};

/// What decides the class of a directory's entries.
#[derive(Clone)]
struct DirRules {
    zone: Zone,
    rules: Arc<Rules>,
}

/// The ignore rules of snapshots, read once for each directory.
#[derive(Default)]
pub struct SourceRules {
    /// By snapshot and directory. `None` means that nothing in it is source, or that its rules were not saved.
    known: HashMap<(*const Top, Name), Option<DirRules>>,
}

impl SourceRules {
    pub fn is_source(&mut self, reader: &Reader, top: &Rc<Top>, path: &[u8], node: &Node) -> Result<bool> {
        let kind = match node.body {
            Body::Dir(_) => Kind::Dir,
            Body::Link(_) => Kind::Link,
            _ => Kind::File,
        };
        let Some((dir, _)) = key::split(path) else { return Ok(false) };
        let Some(DirRules { zone, rules }) = self.rules_in(reader, top, dir)? else { return Ok(false) };
        Ok(classes::classify(zone, &rules, path, kind, || false).class == Ok(Class::Source))
    }

    fn rules_in(&mut self, reader: &Reader, top: &Rc<Top>, dir: &[u8]) -> Result<Option<DirRules>> {
        let key = (Rc::as_ptr(top), Name::from(dir));
        if !self.known.contains_key(&key) {
            let inside = self.read_rules(reader, top, dir)?;
            self.known.insert(key.clone(), inside);
        }
        Ok(self.known[&key].clone())
    }

    fn read_rules(&mut self, reader: &Reader, top: &Rc<Top>, dir: &[u8]) -> Result<Option<DirRules>> {
        let (mut zone, above) = match key::split(dir) {
            None => (if key::is_outside(dir) { Zone::Outside } else { Zone::Source }, None),
            Some((parent, _)) => {
                let Some(DirRules { zone, rules }) = self.rules_in(reader, top, parent)? else { return Ok(None) };
                let verdict = classes::classify(zone, &rules, dir, Kind::Dir, || false);
                if verdict.class.is_err() {
                    return Ok(None);
                }
                (verdict.zone, Some(rules))
            }
        };
        let excludes = top.meta.excludes.iter().find(|excludes| *excludes.dir == *dir);
        if excludes.is_some() && zone != Zone::Wanted {
            zone = Zone::Source;
        }
        let node = reader.lookup(top, dir)?;
        let mut texts = [Vec::new(), Vec::new()];
        for (file, text) in rules::FILES.into_iter().zip(&mut texts) {
            match reader.below(node, file)?.body {
                Body::File(id) => *text = reader.objects.read(id)?,
                Body::Skipped(_) => return Ok(None),
                _ => {}
            }
        }
        let [git, oops] = texts;
        Ok(Some(DirRules { zone, rules: Rules::below(above, dir, excludes, || Texts { git, oops }) }))
    }
}
