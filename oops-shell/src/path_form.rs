//! The forms in which shells and agents write a path on Windows, and the one form that Windows takes.

use std::{borrow::Cow, path::PathBuf};

use oops_common::system::System;

/// What decides the meaning of a path's text.
#[derive(Clone, Copy, Debug)]
pub struct PathRules<'a> {
    pub system: System,
    /// Git Bash's names count: `/c/Users` for `C:\Users`, and `/tmp`.
    pub is_git_bash: bool,
    /// The working directory. A path such as `\data` is on its drive.
    pub cwd: &'a str,
    /// The directory for temporary files.
    pub temp: &'a str,
}

/// A path in an agent's event as the system takes it. Agents use every form, Git Bash's too.
pub fn host_path(text: &str) -> PathBuf {
    let temp = std::env::var("TEMP").unwrap_or_default();
    native(text, PathRules { system: System::HERE, is_git_bash: true, cwd: "", temp: &temp }).as_ref().into()
}

/// A path as the system takes it, with `/` between its parts. A relative one stays relative.
pub fn native<'a>(text: &'a str, rules: PathRules) -> Cow<'a, str> {
    if rules.system != System::Windows {
        return text.into();
    }
    let text = text.replace('\\', "/");
    if let Some(share) = text.strip_prefix("//?/UNC/") {
        return format!("//{share}").into();
    }
    let text = text.strip_prefix("//?/").or(text.strip_prefix("//./")).unwrap_or(&text);
    if let Some((drive, rest)) = split_drive(text) {
        // `C:notes` is relative to the directory that the shell has on that drive.
        let is_relative = !rest.starts_with('/') && split_drive(rules.cwd).is_some_and(|(here, _)| here == drive);
        return if is_relative { format!("./{rest}") } else { on_drive(drive, rest) }.into();
    }
    match text.strip_prefix('/') {
        Some(rest) if !rest.starts_with('/') => rooted(rest, rules).into(),
        _ => text.to_owned().into(),
    }
}

/// What `/rest` stands for.
fn rooted(rest: &str, rules: PathRules) -> String {
    // Editors send the path of a URL, as in `/c:/Users` and `/c%3A/Users`.
    if let Some((drive, rest)) = split_drive(&rest.replacen("%3A", ":", 1)) {
        return on_drive(drive, rest);
    }
    if rules.is_git_bash {
        let mounted = rest.strip_prefix("cygdrive/").unwrap_or(rest);
        let (first, below) = mounted.split_at(mounted.find('/').unwrap_or(mounted.len()));
        match (first, first.as_bytes()) {
            (_, [letter]) if letter.is_ascii_alphabetic() => return on_drive(char::from(*letter), below),
            ("tmp", _) if !rules.temp.is_empty() => return format!("{}{below}", rules.temp.replace('\\', "/")),
            ("dev" | "proc", _) => return format!("/{rest}"),
            _ => {}
        }
    }
    match split_drive(rules.cwd) {
        Some((drive, _)) => on_drive(drive, rest),
        None => format!("/{rest}"),
    }
}

/// The capital letter of the drive that a path starts with, and what follows the colon.
fn split_drive(path: &str) -> Option<(char, &str)> {
    match path.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => Some((letter.to_ascii_uppercase().into(), &path[2..])),
        _ => None,
    }
}

fn on_drive(drive: char, rest: &str) -> String {
    format!("{}:/{}", drive.to_ascii_uppercase(), rest.trim_start_matches('/'))
}

/// The name by which a program's rule is found: `rm` for `C:\Git\usr\bin\RM.exe`.
pub fn program_name(word: &str, system: System) -> String {
    let separators: &[char] = if system == System::Windows { &['/', '\\'] } else { &['/'] };
    let file = word.trim_end_matches(separators).rsplit(separators).next().unwrap_or_default();
    // The disks of the other two ignore case, so `RM` runs `rm` there.
    let file = if system == System::Linux { file.to_owned() } else { file.to_lowercase() };
    let endings: &[&str] = if system == System::Windows { &[".exe", ".cmd", ".bat", ".com"] } else { &[".exe"] };
    endings.iter().find_map(|ending| file.strip_suffix(ending)).unwrap_or(&file).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_windows_path_becomes_one() {
        let bash = PathRules { system: System::Windows, is_git_bash: true, cwd: "D:/work", temp: r"C:\Temp" };
        let powershell = PathRules { is_git_bash: false, ..bash };
        for (text, in_bash, in_powershell) in [
            (r"c:\Users\me", "C:/Users/me", "C:/Users/me"),
            (r"\\?\C:\a\b", "C:/a/b", "C:/a/b"),
            (r"\\?\UNC\server\share\a", "//server/share/a", "//server/share/a"),
            (r"\\server\share\a", "//server/share/a", "//server/share/a"),
            ("/c:/Users/me", "C:/Users/me", "C:/Users/me"),
            ("/c%3A/Users/me", "C:/Users/me", "C:/Users/me"),
            ("/c/Users/me", "C:/Users/me", "D:/c/Users/me"),
            ("/c", "C:/", "D:/c"),
            ("/cygdrive/e/x/", "E:/x/", "D:/cygdrive/e/x/"),
            ("/tmp/x", "C:/Temp/x", "D:/tmp/x"),
            ("/tmpfile", "D:/tmpfile", "D:/tmpfile"),
            ("/dev/sda", "/dev/sda", "D:/dev/sda"),
            (r"\data\x", "D:/data/x", "D:/data/x"),
            (r"..\src\a.py", "../src/a.py", "../src/a.py"),
            ("d:notes", "./notes", "./notes"),
            ("e:", "E:/", "E:/"),
        ] {
            assert_eq!([native(text, bash), native(text, powershell)], [in_bash, in_powershell], "{text}");
        }
        assert_eq!(native(r"/c/a\b", PathRules { system: System::MacOs, ..bash }), r"/c/a\b");
    }

    #[test]
    fn a_program_is_known_however_its_system_lets_it_be_written() {
        assert_eq!(program_name(r"C:\Script Files\oops\OOPS.EXE", System::Windows), "oops");
        assert_eq!(program_name("npx.cmd", System::Windows), "npx");
        assert_eq!(program_name("/bin/RM", System::MacOs), "rm");
        assert_eq!(program_name(r"./a\RM", System::Linux), r"a\RM");
    }
}
