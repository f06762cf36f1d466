//! Text for people: escaping, widths, colour, and streams whose reader may have left.

use std::{
    fmt::{Display, Write as _},
    io::{self, IsTerminal, Write},
    process::{Command, Stdio},
};

use jiff::Timestamp;

pub use nu_ansi_term::{Color, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::error::{Context, Result};
pub use crate::progress::Progress;

/// Writes to standard output. A closed pipe is not an error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context(|| "cannot write to standard output"),
    }
}

/// Writes a message to standard error, keeping its line breaks and nothing else that is not text.
pub fn say(message: impl Display) {
    let width = terminal_size::terminal_size_of(io::stderr()).map_or(usize::MAX, |(width, _)| width.0.into());
    let lines: String = message.to_string().split('\n').map(|line| wrap(&escape(line.as_bytes()), "", width)).collect();
    let _ = io::stderr().write_all(lines.as_bytes());
}

/// Like [`print()`], through the user's pager when standard output is a terminal.
pub fn page(text: &[u8]) -> Result<()> {
    if !io::stdout().is_terminal() {
        return print(text);
    }
    let pager = std::env::var("PAGER").unwrap_or_else(|_| "less".into());
    let mut words = pager.split_whitespace();
    let Some(program) = words.next() else { return print(text) };
    let mut command = Command::new(program);
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    let Ok(mut child) = command.args(words).stdin(Stdio::piped()).spawn() else { return print(text) };
    // The user may quit before the end.
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(text);
    }
    child.wait().map(drop).context(|| format!("cannot wait for {program}"))
}

/// Someone else's bytes as one line of harmless text.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders { text.extend(c.escape_default()) } else { text.push(c) }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// A line of a file as harmless text. Its tabs stay, and the carriage return at its end goes.
pub fn escape_line(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    line.split(|byte| *byte == b'\t').map(escape).collect::<Vec<_>>().join("\t")
}

/// A prompt or a command as one line of harmless text, with its white space folded.
pub fn one_line(text: &str) -> String {
    escape(text.split_whitespace().collect::<Vec<_>>().join(" ").as_bytes())
}

/// A word as a shell would need it typed.
pub fn quote(word: &[u8]) -> String {
    let text = escape(word);
    if text.as_bytes() != word {
        let escaped = |byte: &u8| match byte {
            b' '..=b'~' if !b"'\\".contains(byte) => char::from(*byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        };
        return format!("$'{}'", word.iter().map(escaped).collect::<String>());
    }
    quote_for_sh(&text)
}

/// A word for any POSIX shell. Unlike [`quote`] it leaves control characters as they are, so it is not for a terminal.
pub fn quote_for_sh(text: &str) -> String {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_".contains(c));
    if plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The number of columns to fill: `COLUMNS`, else the terminal's, else no limit.
pub fn width() -> usize {
    let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).or_else(terminal).unwrap_or(usize::MAX).max(20)
}

/// The number of columns that a text takes.
pub fn columns(text: &str) -> usize {
    text.width()
}

/// Cuts a text to at most `most` columns, and marks the cut.
pub fn cut(text: &str, most: usize) -> String {
    if text.width() <= most {
        return text.to_owned();
    }
    if most == 0 {
        return String::new();
    }
    let mut kept = String::new();
    let mut used = 0;
    for c in text.chars() {
        used += c.width().unwrap_or(0);
        if used >= most {
            break;
        }
        kept.push(c);
    }
    kept + "…"
}

/// Breaks a text between words into lines of at most `most` columns, each behind `indent`.
/// A command in backquotes stays on one line if it fits, so that it can be copied.
pub fn wrap(text: &str, indent: &str, most: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    let words: Vec<&str> = text.split(' ').collect();
    for (at, word) in words.iter().copied().enumerate() {
        let width =
            command_width(&words[at..], most).filter(|width| indent.width() + width <= most).unwrap_or(word.width());
        match lines.last_mut() {
            Some(line) if line.width() + 1 + width <= most => line.extend([" ", word]),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// If the first of some words opens a command in backquotes, the width of all of it. Only `most` more are looked at.
fn command_width(words: &[&str], most: usize) -> Option<usize> {
    let (first, rest) = words.split_first()?;
    if !first.starts_with('`') || first.matches('`').count() > 1 {
        return None;
    }
    let closing = rest.iter().take(most).position(|word| word.contains('`'))?;
    Some(words[..closing + 2].join(" ").width())
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The first few of some things in a sentence, such as `a, b and 3 more`.
pub fn some_of<T: Display>(things: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut things = things.into_iter();
    let shown: Vec<String> = things.by_ref().take(most).map(|thing| thing.to_string()).collect();
    match and_more(things.count()) {
        Some(more) => format!("{} {more}", shown.join(", ")),
        None => shown.join(", "),
    }
}

/// The first few of some things, a line each, and then a line that counts the others.
pub fn first_lines<T: Display>(things: impl IntoIterator<Item = T>, most: usize) -> Vec<String> {
    let mut things = things.into_iter();
    let mut lines: Vec<String> = things.by_ref().take(most).map(|thing| thing.to_string()).collect();
    lines.extend(and_more(things.count()));
    lines
}

/// `and 3 more`, unless there are none.
pub fn and_more(others: usize) -> Option<String> {
    (others > 0).then(|| format!("and {others} more"))
}

/// A size, such as `3.2 MiB`.
pub fn size(bytes: u64) -> String {
    for (length, unit) in [(1u64 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")] {
        if bytes >= length {
            return format!("{:.1} {unit}", bytes as f64 / length as f64);
        }
    }
    format!("{bytes} B")
}

/// How long before `now` something happened, such as `5m ago`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    let seconds = now.duration_since(then).as_secs().max(0);
    let unit = [(86_400, 'd'), (3_600, 'h'), (60, 'm')].into_iter().find(|(length, _)| seconds >= *length);
    let (length, unit) = unit.unwrap_or((1, 's'));
    format!("{}{unit} ago", seconds / length)
}

/// A time by the local clock, with its day unless it is recent.
pub fn clock(time: Timestamp, now: Timestamp) -> String {
    let format = if now.duration_since(time).as_hours() < 20 { "%H:%M" } else { "%b %d %H:%M" };
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy, Debug)]
pub struct Paint(pub bool);

impl Paint {
    /// The text in a style.
    pub fn with(self, style: impl Into<Style>, text: impl Display) -> String {
        if self.0 { style.into().paint(text.to_string()).to_string() } else { text.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_drives_a_terminal_gets_through() {
        assert_eq!(escape("é\x1b[2J\u{9b}\u{202e}\n".as_bytes()), r"é\u{1b}[2J\u{9b}\u{202e}\n");
        assert_eq!(escape(b"latin\xe9"), r"latin\xe9");
    }

    #[test]
    fn words_are_quoted_for_a_shell() {
        assert_eq!(quote(b"src/a.rs"), "src/a.rs");
        assert_eq!(quote(b"it's $x"), r"'it'\''s $x'");
        assert_eq!(quote(b"a\n\xe9"), r"$'a\x0a\xe9'");
    }

    #[test]
    fn cuts_count_columns() {
        assert_eq!(cut("日本語の文", 6), "日本…");
        assert_eq!(cut("short", 5), "short");
        assert_eq!(wrap("one two three", " ", 8), " one two\n three\n");
        assert_eq!(wrap("or `a b` or `c d e f g h`", "", 7), "or\n`a b`\nor `c d\ne f g\nh`\n");
    }
}
