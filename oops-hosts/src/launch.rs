//! The shell text with which a host starts the hook, and how it is known again.

use oops_common::{system::System, term};

/// PowerShell takes each of these for a single quote.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

/// How a host is to start the hook.
#[derive(Debug)]
pub struct Launch {
    /// The path of `oops-hook`.
    pub program: String,
    /// The system that the host runs on.
    pub system: System,
    /// The client is not known to be older than its `current_version`.
    pub is_current: bool,
    /// The settings are a project's, so teammates and other agents read them too.
    pub is_for_project: bool,
}

impl Launch {
    /// Its path with forward slashes, which bash, PowerShell and cmd all take.
    fn path(&self) -> String {
        if self.system == System::Windows { self.program.replace('\\', "/") } else { self.program.clone() }
    }

    /// Whether every shell takes the path with no quotes.
    pub(crate) fn is_plain(&self) -> bool {
        self.path().chars().all(|c| c.is_ascii_alphanumeric() || "-./:_".contains(c))
    }

    /// The command for sh, or for Git Bash.
    pub(crate) fn in_sh(&self) -> String {
        term::quote_for_sh(&self.path())
    }

    /// The command for PowerShell. Without the `&`, that would print a quoted path and run nothing.
    pub(crate) fn in_powershell(&self) -> String {
        let mut quoted = String::new();
        for c in self.path().chars() {
            if POWERSHELL_QUOTES.contains(&c) {
                quoted.push(c);
            }
            quoted.push(c);
        }
        format!("& '{quoted}'")
    }

    /// Text that runs the hook and names its sender, for a host that uses PowerShell on Windows and sh elsewhere.
    pub(crate) fn line_for(&self, agent: &str) -> String {
        let needs_powershell = self.system == System::Windows && !self.is_plain();
        let command = if needs_powershell { self.in_powershell() } else { self.in_sh() };
        format!("{command} --agent {agent}")
    }
}

/// The one program that a line of shell text runs, with no more than an `--agent` after it.
pub(crate) fn program_in(line: &str) -> Option<String> {
    let command = line.rsplit_once(" --agent ").map_or(line, |(command, _)| command);
    let between = |start: &str, end: char| command.strip_prefix(start)?.strip_suffix(end);
    if let Some(quoted) = between("& '", '\'') {
        let mut program = quoted.to_owned();
        for quote in POWERSHELL_QUOTES {
            program = program.replace(&format!("{quote}{quote}"), &quote.to_string());
        }
        Some(program)
    } else if let Some(quoted) = between("'", '\'') {
        Some(quoted.replace(r"'\''", "'"))
    } else if let Some(quoted) = between("\"", '"') {
        Some(quoted.into())
    } else {
        (!command.contains([';', '&', '|'])).then(|| command.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_quoted_for_the_shell_that_reads_it() {
        for (system, program, line) in [
            (System::Linux, "/usr/bin/oops-hook", "/usr/bin/oops-hook"),
            (System::MacOs, "/Users/o'neil/$my bin/oops-hook", r"'/Users/o'\''neil/$my bin/oops-hook'"),
            (System::Windows, r"C:\tools\oops-hook.exe", "C:/tools/oops-hook.exe"),
            (System::Windows, r"C:\Program Files\oops-hook.exe", "& 'C:/Program Files/oops-hook.exe'"),
            (System::Windows, r"C:\O'Neil’s\$R&D\oops-hook.exe", "& 'C:/O''Neil’’s/$R&D/oops-hook.exe'"),
        ] {
            let launch = Launch { program: program.into(), system, is_current: true, is_for_project: false };
            assert_eq!(launch.line_for("codex"), format!("{line} --agent codex"));
            for line in [launch.line_for("codex"), launch.in_sh(), launch.in_powershell()] {
                assert_eq!(program_in(&line), Some(program.replace('\\', "/")), "{line}");
            }
        }
    }
}
