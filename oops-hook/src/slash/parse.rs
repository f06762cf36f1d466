//! What follows `/oops`: the verbs, flags and paths of `oops`, as arguments for its tools.

/// The flags that take a value.
const VALUED: &[&str] = &[
    "--except",
    "--on-conflict",
    "--into",
    "-m",
    "--message",
    "--also",
    "--limit",
    "--trigger",
    "--session",
    "--since",
    "--until",
    "--hunk",
    "--grep",
    "-C",
];

/// Those whose value is a path.
const PATH_FLAGS: &[&str] = &["--except", "--into", "--also", "-C"];

/// The flags that would change how the answer is got or shown.
const RESERVED: &[&str] = &["--json", "--text", "--color", "--plan", "--stdin", "--peek", "--catch-up", "--diff"];

/// What is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Help,
    Yes,
    List,
    Status,
    Snap,
    Diff,
    Undo,
    Redo,
    Revert,
    To,
}

/// A word after the verb.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// A flag, its value, or an ID.
    Plain(String),
    /// The value of the flag before it, which is relative to the agent's directory.
    PathValue(String),
    /// An operand that is relative to that.
    Path(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct SlashCommand {
    pub verb: Verb,
    pub words: Vec<Word>,
    /// An ID is among them.
    pub has_id: bool,
}

impl SlashCommand {
    /// Whether one of some flags is among its words.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Plain(word) if flags.contains(&&**word)))
    }
}

fn is_hex(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_hexdigit())
}

/// The client puts an `@` before the name of a file too, but few of those start with a digit.
fn is_time(word: &str) -> bool {
    word.strip_prefix('@').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('/'))
}

/// The verb, which may be implied, and the words that it takes.
fn split_verb(words: &[String]) -> Option<(Verb, &[String])> {
    let Some((first, rest)) = words.split_first() else { return Some((Verb::List, words)) };
    Some(match first.as_str() {
        "help" | "--help" | "-h" => (Verb::Help, &[]),
        "yes" if rest.is_empty() => (Verb::Yes, rest),
        "list" => (Verb::List, rest),
        "status" => (Verb::Status, rest),
        "snap" => (Verb::Snap, rest),
        "diff" => (Verb::Diff, rest),
        "undo" => (Verb::Undo, rest),
        "redo" => (Verb::Redo, rest),
        "revert" => (Verb::Revert, rest),
        "to" | "show" => (Verb::To, rest),
        id if is_hex(id) => (Verb::To, words),
        flag if flag.starts_with('-') => (Verb::List, words),
        _ => return None,
    })
}

/// `is_file` tells a file such as `cafe` from an ID.
pub fn parse(arguments: &str, is_file: impl Fn(&str) -> bool) -> Option<SlashCommand> {
    let all = split(arguments);
    let (verb, rest) = split_verb(&all)?;
    let needs_id = matches!(verb, Verb::Revert | Verb::To);
    let mut words = Vec::new();
    let mut has_id = false;
    let mut rest = rest.iter();
    while let Some(word) = rest.next() {
        let (flag, joined) =
            word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value.to_owned())));
        let may_be_id = match verb {
            _ if needs_id && !has_id => true,
            Verb::Diff => !has_id && !is_file(word),
            // `oops undo 2` is refused by the tool, which knows why.
            Verb::Undo | Verb::Redo | Verb::Revert => !is_file(word),
            _ => false,
        };
        if word == "--" {
            words.extend(rest.by_ref().cloned().map(Word::Path));
        } else if RESERVED.contains(&flag) {
            return None;
        } else if VALUED.contains(&flag) || flag == "-n" && verb == Verb::List {
            let value = joined.or_else(|| rest.next().cloned())?;
            words.push(Word::Plain(flag.into()));
            words.push(if PATH_FLAGS.contains(&flag) { Word::PathValue(value) } else { Word::Plain(value) });
        } else if word.starts_with('-') {
            words.push(Word::Plain(word.clone()));
        } else if may_be_id && is_hex(word) {
            has_id = true;
            words.push(Word::Plain(word.to_lowercase()));
        } else if needs_id && !has_id && !is_file(word) || may_be_id && is_time(word) {
            // A snapshot's name, or a time.
            has_id = true;
            words.push(Word::Plain(word.clone()));
        } else {
            words.push(Word::Path(word.clone()));
        }
    }
    (!needs_id || has_id).then_some(SlashCommand { verb, words, has_id })
}

/// Words, of which one in quotes may have spaces. Nothing else is special.
fn split(mut text: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let quoted = text.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(first));
        let (word, rest) = quoted.or_else(|| text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        words.push(word.to_owned());
        text = rest;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(arguments: &str) -> Option<(Verb, Vec<Word>)> {
        parse(arguments, |word| word == "cafe").map(|command| (command.verb, command.words))
    }

    #[test]
    fn flags_ids_and_paths_are_told_apart() {
        let plain = |word: &str| Word::Plain(word.into());
        let path = |word: &str| Word::Path(word.into());
        assert_eq!(
            parsed(" 3F9C  don't 'a b' $(x); -- -f"),
            Some((Verb::To, vec![plain("3f9c"), path("don't"), path("a b"), path("$(x);"), path("-f")]))
        );
        assert_eq!(
            parsed("undo --all --except=x cafe"),
            Some((Verb::Undo, vec![plain("--all"), plain("--except"), Word::PathValue("x".into()), path("cafe")]))
        );
        assert_eq!(parsed("-n 3"), Some((Verb::List, vec![plain("-n"), plain("3")])));
    }

    #[test]
    fn what_makes_no_sense_is_refused() {
        for arguments in ["yes please", "revert", "revert --force", "''", "undo --except", "undo --json", "drop 3f9c"] {
            assert_eq!(parsed(arguments), None, "{arguments}");
        }
    }
}
