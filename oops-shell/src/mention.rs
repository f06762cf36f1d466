//! The files outside the project that some text mentions. This needs no grammar, so it reads any language.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use oops_common::{home, system::System};

use crate::{
    arg::Arg,
    place::{MAX_PATH, Place, tidy},
};

/// So many words of one call are looked up.
const MOST_LOOKUPS: usize = 2000;

const QUOTES: [char; 3] = ['\'', '"', '`'];

/// The texts of one call.
#[derive(Debug, Default)]
pub struct Mentions {
    texts: Vec<Text>,
    entered: BTreeSet<PathBuf>,
}

/// What a call mentions that exists, and that no scan of the project would see.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// The files.
    pub files: BTreeSet<PathBuf>,
    /// The directories.
    pub dirs: BTreeSet<PathBuf>,
    /// The directories that it runs in.
    pub entered: BTreeSet<PathBuf>,
}

#[derive(Debug)]
struct Text {
    text: String,
    /// Where a relative path in it starts.
    dir: PathBuf,
}

/// A word that may be a path, which would start in `dir`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate<'a> {
    word: Cow<'a, str>,
    dir: &'a Path,
}

impl Candidate<'_> {
    fn locate(self, place: &Place) -> PathBuf {
        if self.word.starts_with("~/") {
            place.locate(&self.word)
        } else {
            tidy(&self.dir.join(Arg::known(self.word).path()), true)
        }
    }
}

fn ends_a_word(c: char, system: System) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || "=,;()[]{}<>|&@".contains(c) || c == ':' && system != System::Windows
}

/// All that could be a path: the whole text, what stands between quotes, and each word.
fn candidates(text: &str, system: System) -> impl Iterator<Item = &str> {
    let quoted = QUOTES.into_iter().flat_map(|quote| text.split(quote));
    // On Windows a colon ends no word, so the path in `sqlite:///C:/app.db` needs cutting out.
    let words = text.split(move |c| ends_a_word(c, system));
    let words = words.map(|word| word.find(":///").map_or(word, |colon| &word[colon + 3..]));
    // An escaped quote leaves its backslash behind.
    let pieces = quoted.chain(words).map(|piece| piece.trim_end_matches('\\'));
    // After a URL's scheme comes a host, which Windows would ask for the file.
    let has_host = |piece: &str| piece.starts_with(r"\\") || piece.starts_with("//") && !piece.starts_with("///");
    let is_path = move |piece: &&str| (1..MAX_PATH).contains(&piece.len()) && !piece.contains('\n') && !has_host(piece);
    std::iter::once(text).chain(pieces).filter(is_path)
}

fn leads_away(word: &str) -> bool {
    Path::new(word).has_root() || word.starts_with("~/") || word.contains("../") || word == ".."
}

impl Mentions {
    /// Adds a text whose relative paths start in `dir`.
    pub fn add(&mut self, text: &str, dir: &Path) {
        self.texts.push(Text { text: text.replace("${HOME}/", "~/").replace("$HOME/", "~/"), dir: dir.into() });
    }

    /// Notes a directory that the call runs in.
    pub fn enter(&mut self, dir: &Path) {
        if self.entered.len() < MOST_LOOKUPS {
            self.entered.insert(dir.into());
        }
    }

    /// Looks it all up.
    pub fn find(&self, place: &Place) -> Found {
        let project = home::resolve(place.project());
        let is_scanned = |path: &Path| {
            let is_inside = path.starts_with(&project) || path.starts_with(place.project());
            is_inside && !place.is_home(place.project()) && !place.worktrees().iter().any(|dir| path.starts_with(dir))
        };
        let mut found = Found::default();
        found.entered.extend(self.entered.iter().filter(|dir| !is_scanned(&home::resolve(dir))).cloned());
        let mut seen = HashSet::new();
        for candidate in self.ranked(place, is_scanned) {
            if seen.len() == MOST_LOOKUPS {
                break;
            }
            if !seen.insert(candidate.clone()) {
                continue;
            }
            let path = candidate.locate(place);
            let Ok(meta) = path.metadata() else { continue };
            if is_scanned(&home::resolve(&path)) {
                continue;
            }
            if meta.is_file() {
                found.files.insert(path);
            } else if meta.is_dir() {
                found.dirs.insert(path);
            }
        }
        found
    }

    /// The words that are worth looking up. Those that plainly lead out of the project come first.
    fn ranked(&self, place: &Place, is_scanned: impl Fn(&Path) -> bool) -> Vec<Candidate<'_>> {
        let mut likely = Vec::new();
        // A word of its own can still lead out through a symlink.
        let mut unlikely = Vec::new();
        for Text { text, dir } in &self.texts {
            let is_elsewhere = !is_scanned(dir);
            let cwd = dir.to_string_lossy();
            for word in candidates(text, place.system()) {
                let is_all_of_it = word.len() == text.len();
                let word = place.native(word, &cwd, true);
                if leads_away(&word) {
                    likely.push(Candidate { word, dir });
                } else if is_elsewhere || is_all_of_it {
                    unlikely.push(Candidate { word, dir });
                }
            }
        }
        likely.append(&mut unlikely);
        likely
    }
}
