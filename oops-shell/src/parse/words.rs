//! The grammar of words: quotes, escapes and everything that begins with `$`.

use std::mem;

use super::cursor::Parser;
use crate::{
    arg::char_of_byte,
    syntax::{Grammar, Part, Word},
};

/// Where a run of parts ends. The closing character is left for the caller.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Blank,
    Quote,
    Brace,
    Parenthesis,
    End,
}

impl Parser<'_> {
    pub fn ends_word(&self, c: char) -> bool {
        let own = match self.grammar {
            Grammar::Bash | Grammar::Zsh => c == '(' || c == '`' && self.in_backticks,
            Grammar::PowerShell => c == '}',
        };
        own || " \t\r\n;&|)<>".contains(c)
    }

    pub fn parts(&mut self, word: &mut Word, until: Until) -> Option<()> {
        let quoted = matches!(until, Until::Quote | Until::End);
        let posix = self.grammar != Grammar::PowerShell;
        while let Some(c) = self.peek() {
            if until == Until::Blank && (self.eat("<(") || self.eat(">(")) {
                word.0.push(Part::Pipe(self.list()?));
                self.expect(")")?;
                continue;
            }
            if until == Until::Blank && self.take_qualifiers(word) {
                continue;
            }
            let ends = match until {
                Until::Blank => self.ends_word(c),
                Until::Quote => c == '"',
                Until::Brace => c == '}',
                Until::Parenthesis => c == ')',
                Until::End => false,
            };
            if ends {
                return Some(());
            }
            let text = self.take_char()?;
            match c {
                '$' => self.nested(|parser| parser.dollar(word, quoted))?,
                '\\' if posix => self.escaped(word, quoted),
                '\\' => word.push("/", quoted),
                '`' if posix => self.output(word, "`", quoted)?,
                '`' => self.escaped(word, false),
                '\'' if !quoted => self.single_quotes(word)?,
                '%' if !posix => self.percent(word, quoted),
                '"' if !quoted => self.double_quotes(word)?,
                '(' | '{' if !posix && !quoted => self.output(word, if c == '(' { ")" } else { "}" }, false)?,
                '(' if until == Until::Parenthesis => self.group(word)?,
                // An extended glob, such as `!(keep)`.
                '!' | '@' | '+' | '*' | '?'
                    if self.grammar == Grammar::Bash && until == Until::Blank && self.eat("(") =>
                {
                    self.group(word)?
                }
                '!' | '@' | '+' if self.grammar == Grammar::Zsh && until == Until::Blank && self.eat("(") => {
                    self.group(word)?
                }
                _ => word.push(text, quoted),
            }
        }
        matches!(until, Until::Blank | Until::End).then_some(())
    }

    /// Takes zsh's qualifiers after a glob, as in `*.log(.m+3)`. Most only narrow it, and are passed over.
    fn take_qualifiers(&mut self, word: &mut Word) -> bool {
        if self.grammar != Grammar::Zsh || !self.rest.starts_with('(') || !word.ends_with_glob() {
            return false;
        }
        // An `e` would run a command.
        let is_qualifier = |c: &u8| *c != b'e' && (c.is_ascii_alphanumeric() || b"./@*%^+-,[]".contains(c));
        let length = 1 + self.rest.bytes().skip(1).take(32).take_while(is_qualifier).count();
        let qualifiers = &self.rest[1..length];
        if !self.rest[length..].starts_with(')') {
            return false;
        }
        if qualifiers.contains('D') {
            word.0.push(Part::WithHidden);
        }
        self.advance(length + 1);
        true
    }

    /// What follows `%`: in cmd, `%NAME%` is a variable.
    fn percent(&mut self, word: &mut Word, quoted: bool) {
        let length = self.look(|c| c.is_ascii_alphanumeric() || c == '_');
        if length < 2 || !self.rest[length..].starts_with('%') {
            return word.push("%", quoted);
        }
        let name = self.advance(length);
        self.advance(1);
        word.0.push(Part::quoted_variable(name));
    }

    /// Takes one of zsh's modifiers, which give a path's head, tail, root or extension.
    fn modifier(&mut self) -> &'static str {
        if self.grammar != Grammar::Zsh {
            return "";
        }
        [":h", ":t", ":r", ":e"].into_iter().find(|modifier| self.eat(modifier)).unwrap_or_default()
    }

    fn escaped(&mut self, word: &mut Word, quoted: bool) {
        match self.take_char() {
            Some("\n") => {}
            Some(text) if !quoted || "$`\"\\".contains(text) => word.push(text, true),
            text => word.push(&format!("\\{}", text.unwrap_or_default()), true),
        }
    }

    fn single_quotes(&mut self, word: &mut Word) -> Option<()> {
        let text = self.take_while(|c| c != '\'');
        self.expect("'")?;
        if self.grammar != Grammar::PowerShell {
            word.push(text, true);
            return Some(());
        }
        word.push(&text.replace('\\', "/"), true);
        // In PowerShell, two quotes stand for one.
        if self.rest.starts_with('\'') {
            word.push("'", true);
        }
        Some(())
    }

    fn double_quotes(&mut self, word: &mut Word) -> Option<()> {
        word.push("", true);
        self.nested(|parser| parser.parts(word, Until::Quote))?;
        self.expect("\"")
    }

    /// Up to the parenthesis that closes the one just taken.
    fn group(&mut self, word: &mut Word) -> Option<()> {
        let mut inner = Word::default();
        self.nested(|parser| parser.parts(&mut inner, Until::Parenthesis))?;
        word.0.push(Part::Opaque(inner));
        self.expect(")")
    }

    /// What follows `((`.
    pub fn arithmetic(&mut self) -> Option<Word> {
        let mut word = Word::default();
        self.group(&mut word)?;
        self.expect(")").map(|()| word)
    }

    /// The commands of a substitution, up to its `closer`.
    fn output(&mut self, word: &mut Word, closer: &str, quoted: bool) -> Option<()> {
        let outer = mem::replace(&mut self.in_backticks, closer == "`");
        let nodes = self.list();
        self.in_backticks = outer;
        word.0.push(Part::Output { nodes: nodes?, quoted });
        self.expect(closer)
    }

    fn dollar(&mut self, word: &mut Word, quoted: bool) -> Option<()> {
        if self.eat("((") {
            word.0.extend(self.arithmetic()?.0);
        } else if self.eat("(") {
            self.output(word, ")", quoted)?;
        } else if self.eat("{") {
            word.0.push(self.braced(quoted)?);
        } else if !quoted && self.eat("'") {
            self.c_string(word)?;
        } else if !quoted && self.eat("\"") {
            self.double_quotes(word)?;
        } else {
            match self.variable_name() {
                "" => word.push("$", quoted),
                name => {
                    let name = name.into();
                    word.0.push(Part::Variable { name, operator: self.modifier(), operand: Word::default(), quoted })
                }
            }
        }
        Some(())
    }

    fn variable_name(&mut self) -> &str {
        if self.grammar == Grammar::PowerShell
            && self.rest.get(..4).is_some_and(|scope| scope.eq_ignore_ascii_case("env:"))
        {
            self.advance(4);
        }
        match self.peek() {
            Some('0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-') => self.advance(1),
            _ => self.take_while(|c| c.is_ascii_alphanumeric() || c == '_'),
        }
    }

    /// What follows `${`.
    fn braced(&mut self, quoted: bool) -> Option<Part> {
        const OPERATORS: [&str; 9] = [":-", ":=", ":?", "-", "?", "%%", "%", "##", "#"];
        let name = self.variable_name().to_owned();
        // All of an array is read like the variable itself.
        if !self.eat("[@]") {
            self.eat("[*]");
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or_else(|| self.modifier());
        let mut operand = Word::default();
        self.parts(&mut operand, Until::Brace)?;
        self.expect("}")?;
        let understood = !operator.is_empty() || operand.0.is_empty();
        Some(if understood { Part::Variable { name, operator, operand, quoted } } else { Part::Opaque(operand) })
    }

    /// What follows `$'`.
    fn c_string(&mut self, word: &mut Word) -> Option<()> {
        loop {
            word.push(self.take_while(|c| c != '\'' && c != '\\'), true);
            if self.take_char()? == "'" {
                return Some(());
            }
            let c = match self.peek()? {
                '0'..='7' => char_of_byte(self.number(8, 3)? as u8),
                _ => match self.take_char()? {
                    "x" => char_of_byte(self.number(16, 2)? as u8),
                    "u" => char::from_u32(self.number(16, 4)?)?,
                    "U" => char::from_u32(self.number(16, 8)?)?,
                    "n" => '\n',
                    "r" => '\r',
                    "t" => '\t',
                    "e" | "E" => '\x1b',
                    other => other.chars().next()?,
                },
            };
            word.push(c.encode_utf8(&mut [0; 4]), true);
        }
    }

    fn number(&mut self, radix: u32, most: usize) -> Option<u32> {
        let digits = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        u32::from_str_radix(self.advance(digits), radix).ok()
    }
}
