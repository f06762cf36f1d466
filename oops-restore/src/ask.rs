//! The questions on the terminal. All are answered before anything is written.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use oops_common::{
    Result,
    cli::Args,
    console::{self, Console},
    term::{self, Paint},
};
use oops_store::patch;

use crate::{
    diff,
    draft::{Answers, Draft},
    drafter::Drafter,
    page::Page,
    preview::{self, Moment},
    request::RestoreRequest,
    share::Share,
};

/// A preview of more lines than this has its heading again above the questions.
const TALL: usize = 18;

const GIT: Answers = Answers { git: true, data: false };
const DATA: Answers = Answers { git: false, data: true };
const BOTH: Answers = Answers { git: true, data: true };

/// A draft, and what each set of answers would make of it. All are planned first, so that what is done is what was
/// shown.
pub struct Proposal {
    pub draft: Draft,
    wider: Vec<(Answers, Draft)>,
}

impl Proposal {
    pub fn of(draft: Draft, drafter: &Drafter) -> Result<Proposal> {
        let mut wider = Vec::new();
        if drafter.request.revert && !draft.is_blocked() {
            let has_git = draft.git.can_be_offered() && !draft.options.scope.git;
            let has_data = draft.plan.keeps_data();
            for answers in [GIT, DATA, BOTH] {
                if (has_git || !answers.git) && (has_data || !answers.data) {
                    wider.push((answers, drafter.widen(&draft, answers)?));
                }
            }
        }
        Ok(Proposal { draft, wider })
    }

    /// One with nothing to ask.
    pub fn only(draft: Draft) -> Proposal {
        Proposal { draft, wider: Vec::new() }
    }

    fn offers(&self, answers: Answers) -> bool {
        self.wider.iter().any(|(given, _)| *given == answers)
    }

    /// The draft for some answers. Those to questions that only other projects raise are left out.
    fn with(&self, answers: Answers) -> &Draft {
        let own = Answers { git: answers.git && self.offers(GIT), data: answers.data && self.offers(DATA) };
        self.wider.iter().find(|(given, _)| *given == own).map_or(&self.draft, |(_, draft)| draft)
    }

    /// Whether some answer would have something changed.
    pub fn has_questions(&self) -> bool {
        !self.draft.is_blocked() && (self.draft.changes_anything() || !self.wider.is_empty())
    }
}

/// Previews each project's proposal and asks, on the controlling terminal, since standard input may be a pipe. Gives
/// the drafts to carry out.
pub fn ask<'a>(
    args: &Args,
    requests: &[RestoreRequest],
    proposals: &'a [Proposal],
) -> io::Result<Option<Vec<&'a Draft>>> {
    let Console { input, output, .. } = console::open()?;
    let paint = if io::stdout().is_terminal() { args.paint() } else { Paint(false) };
    let with = |answers| -> Vec<&Draft> { proposals.iter().map(|proposal| proposal.with(answers)).collect() };
    let plain = with(Answers::default());
    let shares = Share::pair(requests, plain.clone());
    let mut heading = Page::new(paint);
    preview::heading(&mut heading, &shares);
    let widest = Share::pair(requests, with(BOTH));
    let mut dialogue = Dialogue { input: BufReader::new(input), output, paint, widest, heading: heading.text };

    let mut page = Page::new(paint);
    preview::preview(&mut page, &shares, Moment::Asking);
    preview::safety_net(&mut page, &shares);
    if page.text.lines().count() > TALL {
        preview::heading(&mut page, &shares);
    }
    dialogue.output.write_all(page.text.as_bytes())?;

    let has_files = plain.iter().any(|draft| draft.changes_anything());
    if has_files && !dialogue.ask("Go ahead?", false)? {
        return Ok(None);
    }
    let suggested = Answers::suggested_for(&plain);
    let mut answers = Answers::default();
    if proposals.iter().any(|proposal| proposal.offers(GIT)) {
        let too = if has_files { " too" } else { "" };
        answers.git = dialogue.ask(&format!("Take back what it did in git{too}?"), suggested.git)?;
    }
    if proposals.iter().any(|proposal| proposal.offers(DATA)) {
        let too = if has_files || answers.git { " too" } else { "" };
        answers.data = dialogue.ask(&format!("Roll the local data back{too}?"), suggested.data)?;
    }
    Ok((has_files || answers != Answers::default()).then(|| with(answers)))
}

struct Dialogue<'a> {
    input: BufReader<File>,
    output: Box<dyn Write + Send>,
    paint: Paint,
    /// The drafts whose diff is shown.
    widest: Vec<Share<'a>>,
    heading: String,
}

impl Dialogue<'_> {
    /// Asks a question that takes yes or no. The end of the input is a no.
    fn ask(&mut self, question: &str, on_enter: bool) -> io::Result<bool> {
        loop {
            write!(self.output, "{question} (d shows the diff) {} ", if on_enter { "[Y/n]" } else { "[y/N]" })?;
            let mut answer = Vec::new();
            if self.input.read_until(b'\n', &mut answer)? == 0 {
                self.output.write_all(b"\n")?;
                return Ok(false);
            }
            match &answer.trim_ascii().to_ascii_lowercase()[..] {
                b"" => return Ok(on_enter),
                b"y" | b"yes" => return Ok(true),
                b"d" | b"diff" => self.show_diff()?,
                _ => return Ok(false),
            }
        }
    }

    fn show_diff(&mut self) -> io::Result<()> {
        let options = patch::Options { paint: self.paint, binary: false };
        let rendered = diff::render(&self.widest, diff::Form { options, for_reading: true, reversed: false });
        let (text, remarks) = rendered.unwrap_or_else(|error| (Vec::new(), vec![error.message]));
        let text = if self.paint.0 { text } else { patch::for_terminal(&text) };
        if !io::stdout().is_terminal() || term::page(&text).is_err() {
            self.output.write_all(&text)?;
        }
        for remark in remarks {
            self.output.write_all(term::wrap(&remark, "", term::width()).as_bytes())?;
        }
        write!(self.output, "\n{}", self.heading)
    }
}
