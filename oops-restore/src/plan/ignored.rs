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

/// What a directory hands down, unless nothing in it is source or its rules were not saved.
type Inside = Option<(Zone, Arc<Rules>)>;

/// Remembers the directories that it has judged, in each snapshot.
#[derive(Default)]
pub struct Judge(HashMap<(*const Top, Name), Inside>);

impl Judge {
    pub fn is_source(&mut self, reader: &Reader, top: &Rc<Top>, path: &[u8], node: &Node) -> Result<bool> {
        let kind = match node.body {
            Body::Dir(_) => Kind::Dir,
            Body::Link(_) => Kind::Link,
            _ => Kind::File,
        };
        let Some((dir, _)) = key::split(path) else { return Ok(false) };
        let verdict =
            self.inside(reader, top, dir)?.map(|(zone, rules)| classes::classify(zone, &rules, path, kind, || false));
        Ok(verdict.is_some_and(|verdict| verdict.class == Ok(Class::Source)))
    }

    fn inside(&mut self, reader: &Reader, top: &Rc<Top>, dir: &[u8]) -> Result<Inside> {
        let key = (Rc::as_ptr(top), Name::from(dir));
        if !self.0.contains_key(&key) {
            let inside = self.enter(reader, top, dir)?;
            self.0.insert(key.clone(), inside);
        }
        Ok(self.0[&key].clone())
    }

    fn enter(&mut self, reader: &Reader, top: &Rc<Top>, dir: &[u8]) -> Result<Inside> {
        let (mut zone, above) = match key::split(dir) {
            None => (if key::is_outside(dir) { Zone::Outside } else { Zone::Source }, None),
            Some((parent, _)) => {
                let Some((zone, rules)) = self.inside(reader, top, parent)? else { return Ok(None) };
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
        let (node, mut texts) = (reader.lookup(top, dir)?, [Vec::new(), Vec::new()]);
        for (file, text) in rules::FILES.into_iter().zip(&mut texts) {
            match reader.below(node, file)?.body {
                Body::File(id) => *text = reader.objects.read(id)?,
                Body::Skipped(_) => return Ok(None),
                _ => {}
            }
        }
        let [git, oops] = texts;
        Ok(Some((zone, Rules::below(above, dir, excludes, || Texts { git, oops }))))
    }
}
