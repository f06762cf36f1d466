//! Changes to files, as `git diff` shows them and `git apply` takes them.

use std::io::Write;

use gix::bstr::ByteSlice;
use oops_common::term::{self, Color, Paint, Style};

use crate::{
    hunk,
    objects::{self, Kind},
};

/// Files over this size are not compared or merged by lines.
pub const MAX_TEXT: u64 = 64 << 20;

/// A file on one side of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side<'a> {
    /// `0o100644`, `0o100755` or `0o120000`.
    pub mode: u32,
    /// Its bytes, or a symlink's target.
    pub content: &'a [u8],
}

/// How to write a patch.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The colours.
    pub paint: Paint,
    /// Include the content of binary files, and do not just say that they differ.
    pub binary: bool,
}

/// Whether git would take some content for binary.
pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}

/// How many lines were added and removed, unless either side is binary.
pub fn count_lines(old: &[u8], new: &[u8]) -> Option<(u32, u32)> {
    if is_binary(old) || is_binary(new) {
        return None;
    }
    let diff = hunk::compare(old, new);
    Some((diff.count_additions(), diff.count_removals()))
}

/// A patch with whatever could drive a terminal made visible. Its own colours stay.
pub fn for_terminal(patch: &[u8]) -> Vec<u8> {
    let mut safe = Vec::with_capacity(patch.len());
    for line in patch.lines() {
        // `paint_line` escapes what it colours.
        if line.starts_with(b"\x1b[") {
            safe.extend(line)
        } else {
            safe.extend(term::escape_line(line).bytes())
        }
        safe.push(b'\n');
    }
    safe
}

/// A path in the quotes that git reads, if it needs any.
pub fn quoted(path: &[u8]) -> String {
    gix::quote::ansi_c::quote(path.into()).to_string()
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    paint: Paint,
}

impl Writer<'_> {
    fn paint_line(&mut self, style: impl Into<Style>, line: impl AsRef<[u8]>) {
        let Paint(has_colours) = self.paint;
        if has_colours {
            self.out.extend(self.paint.with(style, term::escape_line(line.as_ref())).bytes());
        } else {
            self.out.extend(line.as_ref());
        }
        self.out.push(b'\n');
    }

    fn header(&mut self, line: String) {
        self.paint_line(Style::new().bold(), line);
    }

    fn hunks(&mut self, old: &[u8], new: &[u8]) {
        for hunk in hunk::split(old, new) {
            self.paint_line(Color::Cyan, &hunk.header);
            for line in &hunk.lines {
                let style = match line.first() {
                    Some(b'-') => Color::Red.normal(),
                    Some(b'+') => Color::Green.normal(),
                    _ => Style::new(),
                };
                self.paint_line(style, line);
            }
        }
    }

    /// Content as a binary patch has it: deflated, in lines of base 85.
    fn literal(&mut self, content: &[u8]) {
        const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        let deflated =
            encoder.write_all(content).and_then(|()| encoder.finish()).expect("writing to memory cannot fail");
        self.out.extend(format!("literal {}\n", content.len()).bytes());
        for line in deflated.chunks(52) {
            // The first character gives the length: `A` for 1 byte, and so on to `z` for 52.
            self.out.push(DIGITS[9 + line.len()]);
            for group in line.chunks(4) {
                let value = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
                self.out.extend((0..5).rev().map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]));
            }
            self.out.push(b'\n');
        }
        self.out.push(b'\n');
    }
}

/// Adds the patch of one file to `out`. `None` means that there is no file on that side.
pub fn file(out: &mut Vec<u8>, path: &[u8], old: Option<Side>, new: Option<Side>, options: Options) {
    let old_mode = old.map(|side| side.mode);
    let new_mode = new.map(|side| side.mode);
    if old == new {
        return;
    }
    // A file that becomes a symlink, or the reverse, is a deletion and an addition.
    if old_mode.zip(new_mode).is_some_and(|(old, new)| old >> 12 != new >> 12) {
        file(out, path, old, None, options);
        return file(out, path, None, new, options);
    }
    let mut writer = Writer { out, paint: options.paint };
    let a = quoted(&[b"a/", path].concat());
    let b = quoted(&[b"b/", path].concat());
    writer.header(format!("diff --git {a} {b}"));
    let mut same_mode = String::new();
    match (old_mode, new_mode) {
        (None, Some(mode)) => writer.header(format!("new file mode {mode:o}")),
        (Some(mode), None) => writer.header(format!("deleted file mode {mode:o}")),
        (Some(old), Some(new)) if old != new => {
            writer.header(format!("old mode {old:o}"));
            writer.header(format!("new mode {new:o}"));
        }
        _ => same_mode = format!(" {:o}", old_mode.unwrap_or_default()),
    }
    let [before, after] = [old, new].map(|side| side.map_or(&b""[..], |side| side.content));
    if before == after {
        return;
    }
    let binary = is_binary(before) || is_binary(after);
    let [from, to] =
        [old, new].map(|side| side.and_then(|side| objects::hash(Kind::Blob, side.content).ok()).unwrap_or_default());
    let digits = if binary { 40 } else { 7 };
    writer.header(format!("index {:.digits$}..{:.digits$}{same_mode}", from.to_string(), to.to_string()));
    let [a, b] = [(old, a), (new, b)].map(|(side, name)| if side.is_some() { name } else { "/dev/null".into() });
    if binary && options.binary {
        writer.paint_line(Style::new(), "GIT binary patch");
        writer.literal(after);
        writer.literal(before);
    } else if binary {
        writer.paint_line(Style::new(), format!("Binary files {a} and {b} differ"));
    } else {
        // The tab tells `git apply` where a name with spaces ends.
        let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
        writer.header(format!("--- {a}{}", end(&a)));
        writer.header(format!("+++ {b}{}", end(&b)));
        writer.hunks(before, after);
    }
}
