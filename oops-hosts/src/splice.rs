//! Edits JSON as text, so that all else in a settings file stays as its owner wrote it.
//! [`Document::remove`] is the exact inverse of [`Document::append`] on a container that held something.

use std::ops::Range;

use jsonc_parser::{
    CollectOptions, ParseOptions,
    ast::Value as Node,
    common::Ranged,
    parse_to_ast,
    tokens::{Token, TokenAndRange},
};
use oops_common::{Error, Result};
use serde::Serialize;
use serde_json::{Value, ser::PrettyFormatter};

/// One part of the path to a value.
#[derive(Clone, Copy)]
pub enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

/// JSON that may have comments.
#[derive(Clone)]
pub struct Document(pub String);

/// Where an object or an array lies in the text.
struct Container {
    /// Between its brackets.
    inside: Range<usize>,
    members: Vec<Member>,
}

/// Where an element of an array, or a key with its value, lies in the text.
#[derive(Clone)]
struct Member {
    range: Range<usize>,
    /// The comma behind it.
    comma: Option<usize>,
}

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Document {
    fn parse(&self) -> Result<(Node<'_>, Vec<TokenAndRange<'_>>)> {
        let parsed = parse_to_ast(&self.0, &CollectOptions { tokens: true, ..Default::default() }, &OPTIONS);
        let parsed = parsed.map_err(Error::new)?;
        parsed.value.zip(parsed.tokens).ok_or_else(|| Error::new("it holds no JSON value"))
    }

    pub fn value(&self) -> Result<Value> {
        Ok(self.parse()?.0.into())
    }

    /// The container at a path, and which of its members the `last` segment leads to.
    fn find(&self, path: &[Segment], last: Option<Segment>) -> Result<(Container, usize)> {
        let lost = || Error::new("its hooks are not laid out as the agent expects them");
        let (root, tokens) = self.parse()?;
        let mut node = &root;
        for segment in path {
            node = member(node, *segment).ok_or_else(lost)?.1;
        }
        let ranges: Vec<_> = match node {
            Node::Object(object) => object.properties.iter().map(Ranged::range).collect(),
            Node::Array(array) => array.elements.iter().map(Ranged::range).collect(),
            _ => return Err(lost()),
        };
        let comma_after = |end| {
            let next = tokens.get(tokens.partition_point(|token| token.range.start < end))?;
            (next.token == Token::Comma).then_some(next.range.start)
        };
        let members = ranges
            .iter()
            .map(|range| Member { range: range.start..range.end, comma: comma_after(range.end) })
            .collect();
        let index = last.map_or(Some(0), |segment| Some(member(node, segment)?.0)).ok_or_else(lost)?;
        Ok((Container { inside: node.start() + 1..node.end() - 1, members }, index))
    }

    /// Adds a last member to an array or, with a key, to an object, in the style of its neighbours.
    pub fn append(&mut self, path: &[Segment], key: Option<&str>, value: &impl Serialize) -> Result<()> {
        let (Container { inside, members }, _) = self.find(path, None)?;
        let text = &self.0;
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let unit = text.lines().skip(1).map(indentation).find(|indent| !indent.is_empty()).unwrap_or("  ");
        let indent_at = |at: usize| indentation(text[..at].rsplit('\n').next().unwrap_or_default());
        let outer = indent_at(inside.start);
        let on_lines = match members.first() {
            Some(Member { range: first, .. }) => {
                text[inside.start..first.start].contains('\n') || text[first.end..inside.end].contains("//")
            }
            None => path.is_empty() || text.trim().contains('\n'),
        };

        let mut member = key.map(|key| format!("{}:", Value::from(key))).unwrap_or_default();
        if on_lines {
            let indent = members.last().map_or(format!("{outer}{unit}"), |last| indent_at(last.range.start).into());
            let mut pretty = Vec::new();
            let formatter = PrettyFormatter::with_indent(unit.as_bytes());
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter)).map_err(Error::new)?;
            member = format!("\n{member}{}{}", if key.is_some() { " " } else { "" }, String::from_utf8_lossy(&pretty));
            member = member.replace('\n', &format!("{newline}{indent}"));
            if members.is_empty() && !text[inside.clone()].contains('\n') {
                member.extend([newline, outer]);
            }
        } else {
            member += &serde_json::to_string(value).map_err(Error::new)?;
        }
        // It goes behind any comment, and the comma before it.
        let end = inside.start + text[inside].trim_end().len();
        self.0.insert_str(end, &member);
        if let Some(last) = members.last() {
            self.0.insert(last.range.end, ',');
        }
        Ok(())
    }

    /// Takes a member out, with the white space before it and one comma.
    pub fn remove(&mut self, path: &[Segment], member: Segment) -> Result<()> {
        let (Container { members, .. }, index) = self.find(path, Some(member))?;
        let Member { range, comma: own_comma } = members[index].clone();
        let start = self.0[..range.start].trim_end().len();
        if let Some(comma) = own_comma {
            self.0.remove(comma);
        }
        // A line comment must keep the line break that ends it.
        let ends_comment = self.0[..start].rsplit('\n').next().is_some_and(|line| line.contains("//"))
            && !self.0[range.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        self.0.replace_range(if ends_comment { range.start } else { start }..range.end, "");
        if own_comma.is_none()
            && let Some(comma) = members[..index].last().and_then(|previous| previous.comma)
        {
            self.0.remove(comma);
        }
        Ok(())
    }
}

/// A container's member and its position. Of two with the same key the last counts, as in the hosts.
fn member<'a, 'b>(node: &'a Node<'b>, segment: Segment) -> Option<(usize, &'a Node<'b>)> {
    match (node, segment) {
        (Node::Array(array), Segment::Index(index)) => Some((index, array.elements.get(index)?)),
        (Node::Object(object), Segment::Key(key)) => {
            let index = object.properties.iter().rposition(|property| property.name.as_str() == key)?;
            Some((index, &object.properties[index].value))
        }
        _ => None,
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
