//! One line of the doctor's report.

use oops_common::{
    Result,
    cli::Args,
    jsonl,
    term::{self, Color},
};
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename = "check")]
pub struct Check {
    name: &'static str,
    pub ok: bool,
    message: String,
    fix: Option<String>,
}

pub fn pass(name: &'static str, message: impl ToString) -> Check {
    Check { name, ok: true, message: message.to_string(), fix: None }
}

pub fn fail(name: &'static str, message: impl ToString, fix: impl ToString) -> Check {
    Check { name, ok: false, message: term::one_line(&message.to_string()), fix: Some(fix.to_string()) }
}

impl Check {
    pub fn print(&self, args: &Args) -> Result<()> {
        if !args.text() {
            return jsonl::print(self);
        }
        let paint = args.paint();
        let mark = if self.ok { paint.with(Color::Green, "ok  ") } else { paint.with(Color::Red, "FAIL") };
        let indent = " ".repeat(16);
        let texts = [&self.message].into_iter().chain(&self.fix);
        let lines: String = texts.map(|text| term::wrap(text, &indent, term::width())).collect();
        term::print(format!("{mark}  {:10}{}", self.name, lines.trim_start()))
    }
}
