//! The policy: whether a path is saved, held or left out. `docs/coverage.md` shows the same table.

use oops_store::{
    Class, Reason,
    classes::{self, Verdict, Zone},
    key,
    settings::Secrets,
    sys::Kind,
};

/// What sort of thing a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Source,
    Git,
    Local,
    Secret,
    /// Probably a tool's own, for this reason, such as an ignored `build`.
    Guess(Reason),
    /// The same among ignored data, where a `build` or a `run.log` may well be the user's.
    GuessInData,
    /// Certainly a tool's own, such as `node_modules`.
    Regenerable,
    /// It is never saved, for this reason: `.oopsignore` lists it, say, or it is a socket.
    Excluded(Reason),
}

/// How a path comes up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// A scan comes across it.
    #[default]
    Unnamed,
    /// No scan reaches it, but a call's text or `oops.also` has it.
    Mentioned,
    /// A call is about to change it, or a directory that holds it.
    Named,
    /// A restore is about to replace it.
    Doomed,
}

/// What becomes of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Save(Class),
    /// It is saved as local data. If only a directory around it is named, it must also fit a small budget.
    SaveIfSmall,
    /// It enters a snapshot only if a call changes it.
    Hold(Class),
    LeaveOut(Reason),
}

/// What becomes of a path of some sort, given how it comes up and the setting `oops.secrets`.
pub fn decide(sort: Sort, naming: Naming, secrets: Secrets) -> Decision {
    use Decision::*;
    let local = Save(Class::Local);
    let secret = Save(Class::Secret);
    let regenerable = LeaveOut(Reason::Regenerable);
    #[rustfmt::skip]
    let row = match (sort, secrets) {
        //                                     Unnamed              Mentioned            Named        Doomed
        (Sort::Source, _)                   => [Save(Class::Source); 4],
        (Sort::Git, _)                      => [Save(Class::Git); 4],
        (Sort::Local, Secrets::Never)       => [local,               LeaveOut(Reason::NotLooked), local, local],
        (Sort::Local, _)                    => [local,               Hold(Class::Local),  local,       local],
        (Sort::Secret, Secrets::Never)      => [LeaveOut(Reason::Secret); 4],
        (Sort::Secret, Secrets::Threatened) => [Hold(Class::Secret), Hold(Class::Secret), secret,      secret],
        (Sort::Secret, Secrets::Always)     => [secret,              Hold(Class::Secret), secret,      secret],
        (Sort::Guess(reason), _)            => [LeaveOut(reason),    LeaveOut(reason),    SaveIfSmall, local],
        (Sort::GuessInData, _)              => [regenerable,         regenerable,         local,       local],
        (Sort::Regenerable, _)              => [regenerable,         regenerable,         regenerable, local],
        (Sort::Excluded(reason), _)         => [LeaveOut(reason); 4],
    };
    row[naming as usize]
}

impl Sort {
    /// The sort of an entry that the rules have judged. Its directory is in `zone`, and has handed down `above`.
    pub fn of(verdict: Verdict, path: &[u8], kind: Kind, zone: Zone, above: Option<Sort>) -> Sort {
        match verdict.class {
            Ok(Class::Source) => Sort::Source,
            Ok(Class::Git) => Sort::Git,
            Ok(Class::Local) => Sort::Local,
            Ok(Class::Secret) => Sort::Secret,
            Err(Reason::OtherVcs) => Sort::Guess(Reason::OtherVcs),
            Err(Reason::Regenerable) => Sort::of_generated(path, kind, zone, above),
            Err(reason) => Sort::Excluded(reason),
        }
    }

    /// The sort of an entry that the rules take for a tool's own.
    pub fn of_generated(path: &[u8], kind: Kind, zone: Zone, above: Option<Sort>) -> Sort {
        if above == Some(Sort::Regenerable) || kind == Kind::Dir && classes::is_certainly_regenerable(key::base(path)) {
            Sort::Regenerable
        } else if kind == Kind::File && oops_common::secret::is_file(path) {
            Sort::Secret
        } else if zone == Zone::Ignored {
            Sort::GuessInData
        } else {
            above.unwrap_or(Sort::Guess(Reason::Regenerable))
        }
    }

    /// The sort of a file that no scan reaches, going by its path alone.
    pub fn of_stray(path: &[u8]) -> Sort {
        if key::parts(path).any(|part| part == b".git") {
            Sort::Git
        } else if key::parts(path).any(classes::is_certainly_regenerable) {
            Sort::Regenerable
        } else if oops_common::secret::is_file(path) {
            Sort::Secret
        } else if classes::looks_generated(key::base(path)) {
            Sort::Guess(Reason::Regenerable)
        } else {
            Sort::Local
        }
    }

    /// The sort of a file that `oops.also` lists. The user's word counts for more than a guess from its name.
    pub fn of_listed(path: &[u8]) -> Sort {
        match Sort::of_stray(path) {
            Sort::Guess(_) => Sort::Local,
            sort => sort,
        }
    }
}

/// A file that marks its directory as a tool's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    Cache,
    Virtualenv,
}

impl Marker {
    /// The marker in a directory. `has` tells whether that has a file of some name.
    pub fn find(has: impl Fn(&[u8]) -> bool) -> Option<Marker> {
        let mut markers = classes::REGENERABLE_MARKERS.into_iter().zip([Marker::Cache, Marker::Virtualenv]);
        markers.find(|(name, _)| has(name)).map(|(_, marker)| marker)
    }

    /// Whether an ignored entry beside the marker is the tool's own. After `python -m venv .` a virtualenv shares its
    /// directory with the user's files, so its marker covers only the names that it makes.
    pub fn covers(self, name: &[u8]) -> bool {
        let own: [&[u8]; 6] = [b"bin", b"scripts", b"lib", b"lib64", b"include", b"share"];
        self == Marker::Cache || own.iter().any(|own| name.eq_ignore_ascii_case(own))
    }
}

#[cfg(test)]
mod tests {
    use oops_store::rules::{Rules, Texts};

    use super::*;

    /// A file's sort, as the walk would find it.
    fn sort_of(path: &str) -> Sort {
        if key::is_outside(path.as_bytes()) {
            return Sort::of_stray(path.as_bytes());
        }
        let texts = Texts { git: b"data/\nbuild/\n*.log\n".to_vec(), oops: b"private/\n".to_vec() };
        let rules = Rules::below(None, b"", None, move || texts);
        let mut zone = Zone::Source;
        let mut above = None;
        let mut sort = Sort::Source;
        for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
            let kind = if end == path.len() { Kind::File } else { Kind::Dir };
            let verdict = classes::classify(zone, &rules, &path.as_bytes()[..end], kind, || false);
            sort = Sort::of(verdict, &path.as_bytes()[..end], kind, zone, above);
            above = verdict.class.is_err().then_some(sort);
            zone = if above.is_some() { Zone::Regenerable } else { verdict.zone };
            if matches!(sort, Sort::Excluded(_)) {
                break;
            }
        }
        sort
    }

    #[test]
    fn the_table() {
        // A letter for each naming: Saved, saved if small, Held, or left out.
        for (path, threatened, never, always) in [
            ("src/main.rs", "SSSS", "SSSS", "SSSS"),
            (".git/HEAD", "SSSS", "SSSS", "SSSS"),
            ("data/rows.csv", "SHSS", "S-SS", "SHSS"),
            ("/home/me/.zshrc", "SHSS", "S-SS", "SHSS"),
            (".env", "HHSS", "----", "SHSS"),
            ("build/.env", "HHSS", "----", "SHSS"),
            ("/home/me/.ssh/id_rsa", "HHSS", "----", "SHSS"),
            ("build/deploy.sh", "--sS", "--sS", "--sS"),
            ("trades.log", "--sS", "--sS", "--sS"),
            (".gradle/gradle.properties", "--sS", "--sS", "--sS"),
            (".jj/repo/op", "--sS", "--sS", "--sS"),
            ("/var/log/app.log", "--sS", "--sS", "--sS"),
            ("data/run.log", "--SS", "--SS", "--SS"),
            ("data/build/x", "--SS", "--SS", "--SS"),
            ("node_modules/x/.env", "---S", "---S", "---S"),
            ("build/__pycache__/x.pyc", "---S", "---S", "---S"),
            ("private/x", "----", "----", "----"),
        ] {
            let letters = |secrets| {
                let letter = |naming| match decide(sort_of(path), naming, secrets) {
                    Decision::Save(_) => 'S',
                    Decision::SaveIfSmall => 's',
                    Decision::Hold(_) => 'H',
                    Decision::LeaveOut(_) => '-',
                };
                String::from_iter([Naming::Unnamed, Naming::Mentioned, Naming::Named, Naming::Doomed].map(letter))
            };
            let found = [Secrets::Threatened, Secrets::Never, Secrets::Always].map(letters);
            assert_eq!(found, [threatened, never, always], "{path}");
        }
    }
}
