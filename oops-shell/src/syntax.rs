//! Shell text as a tree. It keeps what decides which files are touched, and forgets the rest.

use std::rc::Rc;

/// How deep constructs, wrappers and braces may nest.
pub const MAX_DEPTH: usize = 48;

/// The language of a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// sh, bash and zsh.
    Posix,
    /// PowerShell and cmd, as far as they look like a shell.
    PowerShell,
}

/// The shell that is thought to read a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    /// bash, and sh.
    Bash,
    /// It does not split a variable's value into words, and has more redirections, `$file:r` and `*(.)`.
    Zsh,
    /// PowerShell and cmd.
    PowerShell,
}

/// A whole text.
#[derive(Debug, Default)]
pub struct Script {
    /// The commands before the first that could not be parsed. A shell runs those too.
    pub nodes: Vec<Node>,
    /// The bodies of its here-documents.
    pub documents: Vec<Word>,
    /// Some of it could not be parsed.
    pub broken: bool,
    /// The work that parsing took.
    pub steps: usize,
}

#[derive(Debug)]
pub enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    Pipeline(Vec<Node>),
    /// Each runs if the one before it succeeded.
    And(Vec<Node>),
    /// Each runs if the one before it failed.
    Or(Vec<Node>),
    Sequence(Vec<Node>),
    Subshell(Vec<Node>),
    Background(Box<Node>),
    /// Commands that may not run: an arm of `if` or `case`, or a loop's body.
    Branch(Vec<Node>),
    /// A function's name and body.
    Function(String, Rc<Node>),
    For {
        name: String,
        items: Vec<Word>,
        body: Vec<Node>,
    },
    /// Words that are expanded and not run, as in `[[ … ]]`.
    Words(Vec<Word>),
}

/// `name=value`, or `name=(several values)`.
#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    /// One word for a string. An array has two or more, of which the first may be empty.
    pub words: Vec<Word>,
}

#[derive(Debug)]
pub enum Redirect {
    /// `>`
    Replace(Word),
    /// `>>` and `<>`
    Append(Word),
    /// `>&`, to a descriptor or a file.
    Duplicate(Word),
    /// `<`
    Read(Word),
    /// `<<<`
    Text(Word),
    /// `<<`, as an index into [`Script::documents`].
    Document(usize),
}

#[derive(Debug, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Debug)]
pub enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    /// `$name`, or `${name` with an operator such as `:-` and its operand.
    Variable {
        name: String,
        operator: &'static str,
        operand: Word,
        quoted: bool,
    },
    /// `$(…)` and its kin.
    Output {
        nodes: Vec<Node>,
        quoted: bool,
    },
    /// `<(…)` and `>(…)`.
    Pipe(Vec<Node>),
    /// Something whose value is not worked out, such as arithmetic. Commands may hide in it.
    Opaque(Word),
    /// zsh's `(D)`: the glob before it matches hidden files too.
    WithHidden,
}

impl Part {
    /// `"$name"`
    pub fn quoted_variable(name: &str) -> Part {
        Part::Variable { name: name.into(), operator: "", operand: Word::default(), quoted: true }
    }
}

impl Word {
    pub fn push(&mut self, more: &str, is_quoted: bool) {
        match self.0.last_mut() {
            Some(Part::Text { text, quoted }) if *quoted == is_quoted => text.push_str(more),
            _ => self.0.push(Part::Text { text: more.into(), quoted: is_quoted }),
        }
    }

    /// Whether it ends in text without quotes that has a wildcard.
    pub fn ends_with_glob(&self) -> bool {
        // Only the end of a long text is looked at, so that reading stays linear.
        let has_wildcard = |text: &str| text.chars().rev().take(256).any(|c| c == '*' || c == '?');
        matches!(self.0.last(), Some(Part::Text { text, quoted: false }) if has_wildcard(text))
    }

    /// Its text, if it has no quotes and no expansions.
    pub fn bare(&self) -> Option<&str> {
        match &self.0[..] {
            [Part::Text { text, quoted: false }] => Some(text),
            _ => None,
        }
    }
}

/// Whether a text can be the name of a variable.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether a command takes assignments as its arguments, as `export A=1` does.
pub fn declares_variables(command: &str) -> bool {
    matches!(command, "export" | "local" | "declare" | "readonly")
}
