//! Keeps secrets out of the timeline's messages. It errs towards hiding too much.

mod secrets;
mod words;

use std::ops::Range;

use words::{OPERATORS, words};

use crate::secret;

/// The most characters in a message.
pub const MAX_MESSAGE: usize = 200;

const HIDDEN: &str = "***";

/// How much of a text is looked at. Masking shortens it, so this is well over a message's length.
const WINDOW: usize = 4096;

/// What shows that a command is given a secret, on its input or as a bare word.
const TAKE_SECRETS: &[&str] =
    &["password-stdin", "--with-token", "sudo -S", "chpasswd", " secret set ", " secret put ", " env add "];

/// A prompt as a message: tokens and passwords masked, then cut to length.
pub fn mask(text: &str) -> String {
    let text = text.trim();
    let window = &text[..text.floor_char_boundary(WINDOW)];
    let masked = hide(window, secrets::find(window));
    match masked.char_indices().nth(MAX_MESSAGE - 1) {
        Some((end, _)) if masked[end..].chars().nth(1).is_some() => format!("{}…", &masked[..end]),
        _ => masked,
    }
}

/// A command as a message. Here-documents are left out, and so is all that it could be putting
/// into a file or a store of secrets.
pub fn command(text: &str, names_secret: bool) -> String {
    let text = without_documents(text);
    let text = &text[..text.floor_char_boundary(WINDOW)];
    let words = words(text);
    let writes_secret = names_secret
        || TAKE_SECRETS.iter().any(|sign| text.contains(sign))
        || words.iter().any(|word| mentions_secret(&text[word.clone()]));
    mask(&hide(text, if writes_secret { content(text, words) } else { Vec::new() }))
}

/// A command without the bodies of its here-documents.
fn without_documents(command: &str) -> String {
    let mut kept = String::new();
    let mut lines = command.lines();
    while kept.len() < WINDOW
        && let Some(line) = lines.next()
    {
        kept.extend([line, "\n"]);
        for operand in line.split("<<").skip(1).filter(|operand| !operand.starts_with('<')) {
            let delimiter = operand.trim_start_matches(['-', ' ', '\'', '"', '\\']);
            let delimiter = delimiter.split(|c| " '\"".contains(c) || OPERATORS.contains(c)).next();
            // Skips the document, with the line that ends it.
            lines.find(|line| Some(line.trim_start_matches('\t')) == delimiter);
        }
    }
    kept
}

/// Whether a word names a file that may hold secrets.
fn mentions_secret(word: &str) -> bool {
    word.split(|c| " '\"(),=".contains(c))
        .any(|part| part.contains(['.', '/']) && part != "process.env" && secret::may_be_file(part))
}

/// Replaces some parts of a text. Those that overlap or touch become one.
fn hide(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    let mut masked = String::new();
    let mut done = 0;
    for (n, range) in ranges.into_iter().enumerate() {
        if n == 0 || range.start > done {
            masked.extend([&text[done..range.start], HIDDEN]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

/// The words of a command that could be a file's new content: all but programs, short options,
/// names of secret files, and the operands of programs that take only names.
fn content(text: &str, words: Vec<Range<usize>>) -> Vec<Range<usize>> {
    const TAKE_NAMES: &str = "rm mv cp ln cat cd ls git chmod chown touch mkdir tee shred truncate source . rsync tar";
    let mut program = None;
    let mut operator_before = "";
    let mut hidden = Vec::new();
    for range in words {
        let word = &text[range.clone()];
        let plain = word.chars().all(|c| c.is_alphanumeric() || "-_./~$\"'".contains(c));
        if word.starts_with(|c| OPERATORS.contains(c)) {
            // Any operator but a redirection starts another command.
            let redirects = word.contains(['<', '>']) && !word.contains('(');
            if !redirects {
                program = None;
            }
            operator_before = word;
            continue;
        }
        let shown = match (std::mem::take(&mut operator_before), program) {
            ("<<<", _) => false,
            (operator, _) if operator.ends_with(['<', '>']) => true,
            (_, None) => {
                program = (plain && word != "sudo").then_some(word);
                plain
            }
            (_, Some(program)) if TAKE_NAMES.split(' ').any(|known| known == program) => true,
            _ => plain && (word.starts_with('-') && word.len() <= 3 || word.contains('.') && mentions_secret(word)),
        };
        if !shown {
            hidden.push(range);
        }
    }
    hidden
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_hidden() {
        let github = format!("gh{}_{}", "p", "hunter2".repeat(5));
        let texts = [
            "echo KEY=hunter2 > .env",
            "echo hunter2 >> config/.env.local",
            "printf 'A=%s\\n' hunter2 | sudo tee -a .env",
            "tee .env <<< hunter2",
            "echo hunter2 > ~/.kube/config",
            "sed -i 's/^URL=.*/URL=hunter2/' .env",
            "python -c \"open('.env', 'w').write('hunter2')\"",
            "bash -c 'echo hunter2 > .env'",
            "cat > notes <<EOF\nhunter2\nEOF",
            "export OPENAI_API_KEY=hunter2; make",
            "PGPASSWORD='a hunter2' psql",
            "psql postgres://app:hunter2@db/app",
            "git clone https://hunter2@example.org/x",
            "curl 'https://example.org/?a=1&access_token=hunter2&b=2'",
            "curl -H 'Authorization: Bearer hunter2' x",
            "curl -H \"authorization: basic hunter2\" x",
            "curl -H 'X-Api-Key: hunter2' x",
            "curl -u me:hunter2 x",
            r#"curl -d '{"password": "a hunter2"}' x"#,
            r#"curl -d "{\"secret\":\"hunter2\"}" x"#,
            "curl -ume:hunter2 x",
            "curl -H 'Cookie: a=b; sid=hunter2' x",
            "echo hunter2 | docker login -u me --password-stdin",
            "echo hunter2 | sudo -S make install",
            "gh secret set DB -b hunter2",
            "DBPASS=hunter2 make",
            "sqlcmd -P hunter2",
            "tool --password hunter2",
            "tool --token=hunter2",
            "mysql -uroot -phunter2",
            "docker login -u me -p hunter2",
            "aws configure set aws_secret_access_key hunter2",
            "psql -c \"alter user me password 'hunter2'\"",
            "the password is hunter2, use it",
            "my api key: hunter2",
            "use token hunter2",
            "try sk-proj-hunter2hunter2",
            "try Zm9vYmFy12hunter2QmF6UXV4/hunter2",
            "-----BEGIN PRIVATE KEY-----\nhunter2",
            &github,
        ];
        for text in texts {
            assert!(!command(text, false).contains("hunter2"), "{}", command(text, false));
        }
        assert_eq!(command("echo hunter2 > \"$F\"; rm a", true), "echo *** > \"$F\"; rm a");
        assert_eq!(command("cat <<-'E' >a\nhunter2\n\tE\nrm -r src", false), "cat <<-'E' >a\nrm -r src");
        assert_eq!(mask("API_TOKEN=x make deploy"), "API_TOKEN=*** make deploy");
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "rm -rf .env src/session.py",
            "cp .env.example .env && git checkout 9a1c3f9c2ab41d07e4d09a1c3f9c2ab41d07e4d0",
            "sed -i 's/^3$/first/' src/api.py",
            "mkdir -p src/auth && mv token_store.py src/auth",
            "rm test_auth src/api.py",
            "NODE_ENV=test TOKEN=$TOKEN npm test",
            "git clone https://example.org/a@b ssh://host/x",
            "rm src/components/UserProfileSettingsPanel.tsx",
        ] {
            assert_eq!(command(text, false), text);
        }
        for text in
            ["move to OAuth", "add a key", "fix the token refresh", "the key is to keep it simple", "auth: fix login"]
        {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn a_message_is_masked_before_it_is_cut() {
        let message = mask(&format!("{} sk-{} {}", "é".repeat(190), "hunter2".repeat(9), "x ".repeat(50)));
        assert_eq!(message, format!("{} *** x x …", "é".repeat(190)));
        assert_eq!(mask(&"é".repeat(MAX_MESSAGE)).chars().filter(|c| *c == 'é').count(), MAX_MESSAGE);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), cases: 3000, ..Default::default() })]

        #[test]
        fn any_text_gives_a_short_message(text in r#"(key|-u|-p|mysql|Bearer|\.env|://|<<|is|[ =:@"'\\\n$>;é\u{a0}]){0,90}"#) {
            prop_assert!(command(&text, true).chars().count() <= MAX_MESSAGE);
            prop_assert!(mask(&text).chars().count() <= MAX_MESSAGE);
        }
    }
}
