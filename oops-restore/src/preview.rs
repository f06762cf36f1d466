//! The preview, which is what someone in a panic reads.

use jiff::{Timestamp, tz::TimeZone};
use oops_common::{
    name::Name,
    record::{Change, Op, RefMove, trigger},
    term::{self, Color, Paint, Style},
};
use oops_store::{
    key,
    log::{Entry, Purpose},
    timeline::Role,
};

use crate::{draft::Draft, git, order::Order, restore};

/// A group is cut after this many lines.
const GROUP: usize = 20;

/// Builds text for a terminal of some width.
pub struct Page {
    paint: Paint,
    width: usize,
    pub text: String,
}

fn short(id: &Option<String>) -> String {
    match id.as_deref() {
        None => "nothing".into(),
        Some(name) if name.starts_with("refs/") => term::one_line(name.trim_start_matches("refs/heads/")),
        Some(id) => term::one_line(id).chars().take(8).collect(),
    }
}

/// What a row is, such as `the turn`.
fn noun(role: Role, entry: &Entry) -> &'static str {
    match role {
        Role::Turn | Role::BlindTurn => "the turn",
        Role::Call if entry.trigger == trigger::PRE_BASH => "the command",
        Role::Call => "the call",
        Role::Edit => "the edit",
        Role::Restore if entry.restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert) => "the undo",
        Role::Restore => "the restore",
        Role::Commit => "the sandbox commit",
        Role::Gap | Role::Import => "the snapshot",
    }
}

impl Page {
    pub fn new(paint: Paint) -> Page {
        Page { paint, width: term::width().min(100), text: String::new() }
    }

    fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub fn paragraph(&mut self, style: impl Into<Style>, words: &str) {
        self.gap();
        self.text += &(self.paint.with(style, term::wrap(words, "", self.width).trim_end()) + "\n");
    }

    /// A heading with a count, then the first lines. Each is a path and what to say about it.
    pub fn group(&mut self, style: Style, title: &str, lines: &[(String, String)]) {
        if lines.is_empty() {
            return;
        }
        self.paragraph(style.bold(), &format!("{title} ({}):", lines.len()));
        for (path, remark) in lines.iter().take(GROUP) {
            self.text += &format!("  {}", self.paint.with(style, path));
            self.text += &match remark.len() {
                0 => "\n".into(),
                _ if term::columns(path) + term::columns(remark) + 4 <= self.width => format!("  {remark}\n"),
                _ => format!("\n{}", term::wrap(remark, "      ", self.width)),
            };
        }
        self.text.extend((lines.len() > GROUP).then(|| format!("  and {} more\n", lines.len() - GROUP)));
    }

    fn heading(&mut self, order: &Order, draft: &Draft) {
        let now = Timestamp::now();
        let when = |entry: &Entry| {
            let format = if now.duration_since(entry.time).as_hours() < 12 { "%H:%M" } else { "%Y-%m-%d %H:%M" };
            format!(
                "{}, {}",
                entry.time.to_zoned_datetime(TimeZone::system()).strftime(format),
                term::age(entry.time, now)
            )
        };
        let title = match (&draft.rows[..], order.revert) {
            ([(Role::Gap, entry)], true) => {
                format!("Take back what changed after the snapshot {} ({})", entry.id, when(entry))
            }
            ([(role, entry)], true) => format!("Take back {} {} ({})", noun(*role, entry), entry.id, when(entry)),
            ([(Role::Gap | Role::Import, entry)], false) => {
                format!("Go back to the snapshot {} ({})", entry.id, when(entry))
            }
            ([(role, entry)], false) => {
                format!("Go back to before {} {} ({})", noun(*role, entry), entry.id, when(entry))
            }
            (rows, _) => format!("Take back {} turns and steps", rows.len()),
        };
        self.paragraph(Style::new().bold(), &title);
        for (_, entry) in draft.rows.iter().filter(|(_, entry)| !entry.message.is_empty()).take(GROUP) {
            let time = if draft.rows.len() > 1 { format!("{}: ", when(entry)) } else { String::new() };
            self.text +=
                &format!("  {}\n", term::cut(&format!("{time}{}", term::one_line(&entry.message)), self.width - 2));
        }
        if order.dir != order.store.root {
            self.text += &format!("in {}\n", Name::from(order.store.root.as_path()));
        }
    }

    /// The groups of paths. Deletions come last of what changes, nearest to the question.
    pub fn changes(&mut self, changes: &[Change], moves: &[RefMove]) {
        let lines = |wanted: &dyn Fn(&Change) -> bool| -> Vec<(String, String)> {
            let remark = |change: &Change| match change.op {
                Op::Merge if change.conflict => "with conflict markers".into(),
                Op::Merge => "merged: later edits stay".into(),
                _ => change.reason.clone().unwrap_or_default(),
            };
            let line = |change: &Change| (change.path().to_string(), remark(change));
            changes.iter().filter(|change| wanted(change)).map(line).collect()
        };
        self.group(Color::Green.normal(), "Brought back", &lines(&|change| change.op == Op::Create));
        self.group(
            Color::Yellow.normal(),
            "Overwritten",
            &lines(&|change| matches!(change.op, Op::Overwrite | Op::Merge)),
        );
        // Every ref that moves is shown, however many there are.
        for (at, moves) in moves.chunks(GROUP).enumerate() {
            self.group(
                Color::Cyan.normal(),
                if at == 0 { "Moved in git" } else { "Also moved" },
                &moves.iter().map(moved).collect::<Vec<_>>(),
            );
        }
        self.group(Color::Red.normal(), "DELETED", &lines(&|change| change.op == Op::Delete));
        self.group(Style::new(), "Kept as it is", &lines(&|change| change.op == Op::Keep && !change.conflict));
        self.group(Color::Purple.normal(), "In conflict", &lines(&|change| change.op == Op::Keep && change.conflict));
    }

    /// All that there is to say before a restore, but for how to take it back.
    pub fn preview(&mut self, order: &Order, draft: &Draft) {
        let changes = draft.changes();
        self.heading(order, draft);
        self.changes(&changes, &draft.git.moves());
        let id = draft.rows.last().map_or("ID", |(_, entry)| &entry.id);
        if draft.unsure {
            self.paragraph(Color::Yellow, "oops did not see where this ended, so it may include your own edits.");
        }
        if let Some(drift) = &draft.drift {
            let (then, now) = (short(&drift.snapshot), short(&drift.current));
            let way = match (order.git, order.revert && draft.rows.len() == 1) {
                (true, _) => String::new(),
                (false, true) => format!("; `oops revert {id} --git` also takes back what this did in git"),
                (false, false) => " unless you add --git".into(),
            };
            self.paragraph(
                Color::Yellow,
                &format!("HEAD has moved since, from {then} to {now}. It stays where it is{way}."),
            );
        }
        if let Some(first) = draft.git.missing.first() {
            let more = if draft.git.missing.len() > 1 {
                format!(" and {} more", draft.git.missing.len() - 1)
            } else {
                String::new()
            };
            let way = match order.revert {
                true => "`oops list` shows the command that lost it, and `oops revert ID --git` takes that back".into(),
                false => format!("see `oops to {id} --git`"),
            };
            self.paragraph(
                Color::Yellow,
                &format!("The repository no longer has {first}{more}, which oops saved: {way}."),
            );
        }
        if restore::is_blocked(order, draft) {
            let path = changes.iter().find(|change| change.conflict).map(Change::path);
            let path = key::to_path(&path.unwrap_or_default(), &order.store.root);
            let path = term::quote(&Name::from(path.strip_prefix(&order.dir).unwrap_or(&path)));
            self.paragraph(Style::new().bold(), "Nothing has been changed, because of the conflict. The ways out:");
            self.text += "  add --on-conflict skip      to take back all the rest\n";
            self.text += "  add --on-conflict markers   to have both versions in the text\n";
            self.text += &format!("  oops to {id} -- {path}\n{:30}to have that file as it was before\n", "");
        } else if !draft.changes_anything() {
            self.paragraph(
                Style::new(),
                if changes.is_empty() { "Nothing to do: the files are that way already." } else { "No file changes." },
            );
        }
    }
}

/// The command that takes a restore back.
pub fn way_back(draft: &Draft) -> &'static str {
    if draft.restore.purpose == Purpose::Revert { "oops redo" } else { "oops undo" }
}

fn moved(one: &RefMove) -> (String, String) {
    let place = if *one.repository == *b".git" { String::new() } else { format!(" in {}", one.repository) };
    let remark = match (&one.from, &one.to) {
        _ if *one.name == *git::INDEX => "what is staged, as it was".into(),
        _ if *one.name == *git::CONFIG => "the settings, as they were".into(),
        (None, to) => format!("brought back at {}", short(to)),
        (from, None) => format!("removed again, at {}", short(from)),
        (from, to) => format!("from {} to {}", short(from), short(to)),
    };
    (format!("{}{place}", one.name), remark)
}
