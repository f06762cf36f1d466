//! Keeps secrets out of the timeline's messages. It errs towards hiding too much.

use std::ops::Range;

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
    let masked = hide(window, secrets(window));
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

fn without_documents(command: &str) -> String {
    let (mut kept, mut lines) = (String::new(), command.lines());
    while let Some(line) = lines.next().filter(|_| kept.len() < WINDOW) {
        kept.extend([line, "\n"]);
        for operand in line.split("<<").skip(1).filter(|operand| !operand.starts_with('<')) {
            let delimiter = operand.trim_start_matches(['-', ' ', '\'', '"', '\\']);
            let delimiter = delimiter.split(|c| " '\"".contains(c) || OPERATORS.contains(c)).next();
            lines.find(|line| Some(line.trim_start_matches('\t')) == delimiter);
        }
    }
    kept
}

fn mentions_secret(word: &str) -> bool {
    word.split(|c| " '\"(),=".contains(c))
        .any(|part| part.contains(['.', '/']) && part != "process.env" && secret::may_be_file(part))
}

fn hide(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for (n, range) in ranges.into_iter().enumerate() {
        if n == 0 || range.start > done {
            masked.extend([&text[done..range.start], HIDDEN]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

const OPERATORS: &str = ";&|<>()\n";

/// The words and operators of shell text, with quotes left in.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(c) = text[at..].chars().next() {
        let operator = text[at..].find(|c| !OPERATORS.contains(c)).unwrap_or(text.len() - at);
        let length = if operator > 0 { operator } else { word_length(&text[at..]) };
        words.extend((length > 0).then_some(at..at + length));
        at += length.max(c.len_utf8());
    }
    words
}

fn word_length(text: &str) -> usize {
    let (mut quote, mut chars) = (None, text.char_indices());
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if c.is_whitespace() || OPERATORS.contains(c) => return at,
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    text.len()
}

/// The words of a command that could be a file's new content: all but programs, short options,
/// names of secret files, and the operands of programs that take only names.
fn content(text: &str, words: Vec<Range<usize>>) -> Vec<Range<usize>> {
    const TAKE_NAMES: &str = "rm mv cp ln cat cd ls git chmod chown touch mkdir tee shred truncate source . rsync tar";
    let (mut program, mut after, mut hidden) = (None, "", Vec::new());
    for range in words {
        let word = &text[range.clone()];
        let plain = word.chars().all(|c| c.is_alphanumeric() || "-_./~$\"'".contains(c));
        if word.starts_with(|c| OPERATORS.contains(c)) {
            program = program.filter(|_| word.contains(['<', '>']) && !word.contains('('));
            after = word;
            continue;
        }
        let shown = match (std::mem::take(&mut after), program) {
            ("<<<", _) => false,
            (operator, _) if operator.ends_with(['<', '>']) => true,
            (_, None) => {
                program = (plain && word != "sudo").then_some(word);
                plain
            }
            (_, Some(program)) if TAKE_NAMES.split(' ').any(|known| known == program) => true,
            _ => plain && (word.starts_with('-') && word.len() <= 3 || word.contains('.') && mentions_secret(word)),
        };
        hidden.extend((!shown).then_some(range));
    }
    hidden
}

/// Where a text has something that looks like a secret, or stands where one would.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find(is_token_char).map(|skipped| at + skipped) {
        at = text[start..].find(|c| !is_token_char(c)).map_or(text.len(), |length| start + length);
        let (before, token, rest) = (&text[..start], &text[start..at], &text[at..]);
        if token == "-----BEGIN" {
            found.push(start..text.len());
        } else if is_token(token) {
            // Base64 goes on past a slash.
            let more = if before.ends_with('/') {
                0
            } else {
                rest.find(|c| !is_token_char(c) && c != '/').unwrap_or(rest.len())
            };
            found.push(start..at + more);
        } else if token.len() > 2 && token.starts_with("-p") && (before.contains("mysql") || before.contains("mariadb"))
        {
            found.push(start + 2..start + word_length(&text[start..]));
        } else if token.len() > 2 && token.starts_with("-u") && rest.starts_with(':') {
            found.push(at + 1..at + word_length(rest));
        } else if token.eq_ignore_ascii_case("cookie") && rest.starts_with(':') {
            found.push(at + 1..at + rest.find(['"', '\'', '\n']).unwrap_or(rest.len()));
        }
        let within =
            |tail: &str, part: Range<usize>| text.len() - tail.len() + part.start..text.len() - tail.len() + part.end;
        found.extend(url_secret(rest).map(|part| within(rest, part)));
        found.extend(announced(before, token, rest).map(|tail| within(tail, first_value(tail))));
    }
    found
}

/// Whether a run of characters is a key by its looks.
fn is_token(token: &str) -> bool {
    const PREFIXES: &str = "sk- sk_ pk_live rk_live ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xapp- \
        AKIA ASIA AIza ya29. eyJ npm_ pypi- hf_ whsec_ SG. dop_v1_ shpat_";
    let has = |text: &str, kind: fn(&u8) -> bool| text.as_bytes().iter().any(kind);
    let random = |run: &str| {
        let mixed = has(run, u8::is_ascii_lowercase) && has(run, u8::is_ascii_uppercase);
        let is_commit = run.len() == 40 && !mixed;
        run.bytes().filter(u8::is_ascii_digit).count() > 1 && run.len() >= if mixed { 20 } else { 32 } && !is_commit
    };
    token.len() >= 12 && PREFIXES.split(' ').any(|prefix| token.starts_with(prefix))
        || token.split(['-', '_', '.']).any(random)
}

/// Whether a variable, an option or a header with this name, in lower case, holds a secret.
fn is_sensitive(name: &str) -> bool {
    let words = ["secret", "token", "passw", "passphrase", "credential", "authorization", "cookie", "signature"];
    let is_short_word =
        |word: &str| ["pass", "dbpass", "pwd", "pw", "auth", "sig"].contains(&word) || word.ends_with("key");
    words.iter().any(|word| name.contains(word)) || name.split(['_', '-', '.']).any(is_short_word)
}

/// The password in a URL, or a user name that stands alone and may be a token. `rest` follows the scheme.
fn url_secret(rest: &str) -> Option<Range<usize>> {
    let url = rest.strip_prefix("://")?.split(|c: char| c.is_whitespace() || "\"'".contains(c)).next()?;
    let (user, _) = url.rsplit_once('@')?;
    let (name, password) = user.split_once(':').unwrap_or((user, user));
    (!name.contains('/')).then(|| "://".len() + user.len() - password.len().."://".len() + user.len())
}

/// If a token announces a secret, the rest of the text from there on.
fn announced<'a>(before: &str, token: &str, rest: &'a str) -> Option<&'a str> {
    let next = |text: &'a str| text.split_whitespace().next().unwrap_or_default();
    let looks_made_up = |text: &'a str| next(text).contains(|c: char| c.is_ascii_digit() || c == '\'');
    let (name, spaced) = (token.to_lowercase(), rest.starts_with(' ').then_some(rest));
    let follows = |words: &str| {
        before.trim_end().rsplit([' ', '\'', '"']).next().is_some_and(|last| last.eq_ignore_ascii_case(words))
    };
    match &*name {
        "bearer" => return spaced,
        "basic" | "token" if follows("authorization:") => return spaced,
        "by" if follows("identified") => return spaced,
        "-u" | "--user" if next(rest).contains(':') => return Some(rest.trim_start_matches('=')),
        "-p" | "-a"
            if ["sshpass", "login", "redis-cli", "mongo", "sqlcmd"].iter().any(|word| before.contains(word)) =>
        {
            return spaced;
        }
        _ if !is_sensitive(&name) => return None,
        _ => {}
    }
    let after_name = rest.trim_start_matches(['\\', '"', '\'']).trim_start_matches(' ');
    if let Some(value) = after_name.strip_prefix(['=', ':']) {
        // "auth: fix login" is a heading.
        return Some(value).filter(|_| name != "auth" || after_name.starts_with('='));
    }
    if let Some(value) = spaced.and(after_name.strip_prefix("is ").or(after_name.strip_prefix("to "))) {
        return Some(value).filter(|value| name.contains("pass") || looks_made_up(value));
    }
    let is_setting = name.starts_with("--") || name.contains('_') && (before.contains(" set ") || token != name);
    spaced.filter(|value| !next(value).starts_with('-') && !name.contains('.') && (is_setting || looks_made_up(value)))
}

/// The first word of a text, quoted or not, unless it is a variable.
fn first_value(text: &str) -> Range<usize> {
    let value = text.trim_start_matches([' ', '\\']);
    let length = match value.chars().next() {
        Some('$') => 0,
        Some(quote @ ('"' | '\'')) => value[1..].find(quote).map_or(value.len(), |end| end + 2),
        _ => value.find(|c: char| c.is_whitespace() || ";&|>\"'`".contains(c)).unwrap_or(value.len()),
    };
    text.len() - value.len()..text.len() - value.len() + length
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
