//! Which class a path falls in. `docs/coverage.md` has the table.

use oops_common::secret;

#[expect(deprecated)]
pub use crate::compat::{companions, database_of};

use crate::{Class, Reason, key, rules::Rules, sys::Kind};

/// Directories that a tool fills and can fill again, wherever they are.
const ALWAYS_REGENERABLE: &[&str] = &[
    "node_modules",
    "bower_components",
    "__pycache__",
    ".venv",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".pnpm-store",
    ".dart_tool",
    ".zig-cache",
    ".stack-work",
    ".sass-cache",
    ".ccls-cache",
    ".direnv",
];

/// Directories that are mostly a cache, wherever they are. People keep settings there too.
const MOSTLY_REGENERABLE: &[&str] = &[".gradle"];

/// Files that Finder and Explorer write whenever someone looks at a folder.
const FOLDER_VIEWS: &[&str] = &[".DS_Store", "Thumbs.db"];

/// Other version control systems' directories.
const OTHER_VCS: &[&str] = &[".jj", ".hg", ".svn"];

/// Names that mean build output when git ignores them.
const OUTPUT_NAMES: &[&str] = &[
    "dist",
    "build",
    "_build",
    "target",
    "coverage",
    "htmlcov",
    "obj",
    "dist-newstyle",
    "zig-out",
    "DerivedData",
    "Pods",
    ".cache",
    ".nyc_output",
    ".coverage",
    ".eslintcache",
];

/// Endings that mean the same.
const OUTPUT_ENDINGS: &[&str] = &[
    ".o",
    ".a",
    ".so",
    ".lo",
    ".ko",
    ".dylib",
    ".dll",
    ".exe",
    ".class",
    ".pyc",
    ".pyo",
    ".rlib",
    ".gcda",
    ".gcno",
    ".o.cmd",
    ".egg-info",
    ".tsbuildinfo",
    ".log",
    ".pid",
    ".lock",
    ".swp",
    ".swo",
];

/// Files that mark their directory as a cache or a virtualenv.
pub const REGENERABLE_MARKERS: [&[u8]; 2] = [b"CACHEDIR.TAG", b"pyvenv.cfg"];

fn is_any(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| name == known.as_bytes())
}

fn ends_with_any(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

fn is_output(name: &[u8]) -> bool {
    // LevelDB and RocksDB keep their newest writes in files such as 000003.log.
    let is_journal =
        name.strip_suffix(b".log").is_some_and(|stem| stem.len() >= 6 && stem.iter().all(u8::is_ascii_digit));
    is_any(name, OUTPUT_NAMES) || is_folder_view(name) || ends_with_any(name, OUTPUT_ENDINGS) && !is_journal
}

/// Whether a file is one that Finder or Explorer writes by itself.
pub fn is_folder_view(name: &[u8]) -> bool {
    is_any(name, FOLDER_VIEWS)
}

/// Whether a directory's name leaves no doubt that a tool can make it again.
pub fn is_certainly_regenerable(name: &[u8]) -> bool {
    is_any(name, ALWAYS_REGENERABLE)
}

/// Whether a name is that of another version control system's directory.
pub fn is_other_vcs(name: &[u8]) -> bool {
    is_any(name, OTHER_VCS)
}

/// Whether a path looks like a tool's output, or lies in some.
pub fn looks_generated(path: &[u8]) -> bool {
    key::parts(path).any(is_output)
}

/// What a directory hands down to its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Zone {
    /// Git's ignore rules decide.
    Source,
    /// `.oopsignore` has made it source.
    Wanted,
    /// Git ignores all of it.
    Ignored,
    /// The agent's own `.claude`.
    Agent,
    /// Only tracked files are saved.
    Regenerable,
    /// A git directory.
    Git,
    /// It is not in the project.
    Outside,
}

impl Zone {
    /// Every zone, in the order of declaration.
    pub const ALL: [Zone; 7] =
        [Zone::Source, Zone::Wanted, Zone::Ignored, Zone::Agent, Zone::Regenerable, Zone::Git, Zone::Outside];
}

/// What the rules say about a path, before any budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Its class, or why it is left out.
    pub class: Result<Class, Reason>,
    /// What it hands down, if it is a directory. For a file, this tells whether git ignores it.
    pub zone: Zone,
}

/// Classifies an entry of a directory in `zone`. `tracked` says whether git's index has the path or
/// anything below it, and is called only when that matters.
pub fn classify(zone: Zone, rules: &Rules, path: &[u8], kind: Kind, tracked: impl FnOnce() -> bool) -> Verdict {
    let verdict = |class, zone| Verdict { class, zone };
    let name = key::base(path);
    let is_dir = kind == Kind::Dir;
    if kind == Kind::Special {
        return verdict(Err(Reason::Special), zone);
    }
    if zone == Zone::Git {
        return verdict(Ok(Class::Git), zone);
    }
    match (name, rules.oops_ignores(path, is_dir)) {
        (_, Some(true)) => return verdict(Err(Reason::Oopsignore), zone),
        (b".git", _) => return verdict(Ok(Class::Git), Zone::Git),
        (_, Some(false)) => return verdict(Ok(Class::Source), Zone::Wanted),
        _ if is_other_vcs(name) => return verdict(Err(Reason::OtherVcs), zone),
        _ => {}
    }
    let ignored = match zone {
        Zone::Source | Zone::Agent => rules.git_ignores(path, is_dir),
        _ => zone == Zone::Ignored,
    };
    let is_cache = is_dir && (is_certainly_regenerable(name) || is_any(name, MOSTLY_REGENERABLE));
    let regenerable = zone == Zone::Regenerable || is_cache || is_folder_view(name) || ignored && is_output(name);
    let untracked = match zone {
        _ if regenerable => verdict(Err(Reason::Regenerable), Zone::Regenerable),
        _ if kind == Kind::File && secret::is_file(path) => {
            verdict(Ok(Class::Secret), if ignored { Zone::Ignored } else { zone })
        }
        _ if ignored => verdict(Ok(Class::Local), Zone::Ignored),
        Zone::Source if is_dir && name == b".claude" => verdict(Ok(Class::Local), Zone::Agent),
        Zone::Agent | Zone::Outside => verdict(Ok(Class::Local), zone),
        _ => return verdict(Ok(Class::Source), zone),
    };
    let is_source = zone != Zone::Outside && (is_dir && rules.wants_below(path) || tracked());
    if is_source { verdict(Ok(Class::Source), untracked.zone) } else { untracked }
}

#[cfg(test)]
mod tests {
    use oops_common::name::Name;

    use super::*;
    use crate::rules::Texts;

    fn class_of(path: &str, tracked: bool) -> Result<Class, Reason> {
        let texts = Texts {
            git: b"data/\nbuild/\n*.log\n.env\ndist\n".to_vec(),
            oops: b"huge/\n!dist/keep.js\n!.env.shared\n".to_vec(),
        };
        let rules = Rules::below(None, b"", None, move || texts);
        let (mut verdict, mut at) = (Verdict { class: Ok(Class::Source), zone: Zone::Source }, Default::default());
        for part in key::parts(path.as_bytes()) {
            verdict.class?;
            at = key::join(&Name::clone(&at), part);
            let kind = if at.len() == path.len() { Kind::File } else { Kind::Dir };
            verdict = classify(verdict.zone, &rules, &at, kind, || tracked);
        }
        verdict.class
    }

    #[test]
    fn a_path_falls_in_the_first_row_that_fits() {
        let (source, local, secret) = (Ok(Class::Source), Ok(Class::Local), Ok(Class::Secret));
        let regenerable = Err(Reason::Regenerable);
        for (path, untracked, tracked) in [
            ("src/main.rs", source, source),
            ("huge/x", Err(Reason::Oopsignore), Err(Reason::Oopsignore)),
            (".hg/x", Err(Reason::OtherVcs), Err(Reason::OtherVcs)),
            ("lib/.git/config", Ok(Class::Git), Ok(Class::Git)),
            ("node_modules/x/index.js", regenerable, source),
            ("build/make.sh", regenerable, source),
            ("target/not-ignored", source, source),
            ("Cargo.lock", source, source),
            ("app.log", regenerable, source),
            ("src/.DS_Store", regenerable, source),
            ("data/000003.log", local, source),
            ("data/rows.csv", local, source),
            ("data/server.pem", secret, source),
            (".env", secret, source),
            (".env.local", secret, source),
            (".env.example", source, source),
            (".env.shared", source, source),
            ("keys/id_rsa", secret, source),
            ("keys/id_rsa.pub", source, source),
            (".claude/settings.local.json", local, source),
            ("dist/keep.js", source, source),
            ("dist/other.js", regenerable, source),
        ] {
            assert_eq!((class_of(path, false), class_of(path, true)), (untracked, tracked), "{path}");
        }
    }
}
