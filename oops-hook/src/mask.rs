//! Keeps secrets out of the timeline's messages. It errs towards hiding too much.

use std::ops::Range;

/// The most characters in a message.
pub const MAX_MESSAGE: usize = 200;

const HIDDEN: &str = "***";

/// How much of a text is looked at. Masking shortens it, so this is well over a message's length.
const WINDOW: usize = 4096;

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
/// into a file of secrets.
pub fn command(text: &str, names_secret: bool) -> String {
    let text = &text[..text.floor_char_boundary(WINDOW)];
    let body = text.find("<<").and_then(|at| Some(at + text[at..].find('\n')?));
    let text = &text[..body.unwrap_or(text.len())];
    let words = words(text);
    let writes_secret = names_secret || words.iter().any(|word| mentions_secret(&text[word.clone()]));
    mask(&(hide(text, if writes_secret { content(text, words) } else { Vec::new() }) + body.map_or("", |_| " …")))
}

/// Whether a file is one that holds secrets, going by its name.
pub fn is_secret(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    let ends = |ends: &str| ends.split(' ').any(|end| name.ends_with(end));
    let starts =
        [".env", "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", "credentials", ".credentials", "secret", ".secret"];
    let listed = ".env .pem .key .p12 .pfx .jks .keystore .tfvars netrc .npmrc .pypirc .pgpass .htpasswd -credentials";
    (starts.iter().any(|start| name.starts_with(start)) || ends(listed)) && !ends(".example .sample .template .pub")
}

fn mentions_secret(word: &str) -> bool {
    word.split(|c| " '\"(),=".contains(c))
        .any(|part| part.contains(['.', '/']) && part != "process.env" && is_secret(part))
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
        }
        found.extend(value_after(before, token, rest).map(|value| at + value.start..at + value.end));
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

/// Whether a variable, an option or a header with this name holds a secret.
fn is_sensitive(name: &str) -> bool {
    let name = name.to_lowercase();
    let words =
        ["secret", "token", "passw", "passphrase", "credential", "apikey", "authorization", "cookie", "signature"];
    let is_short_word =
        |word: &str| ["pass", "pwd", "pw", "auth", "sig", "dsn"].contains(&word) || word.ends_with("key");
    words.iter().any(|word| name.contains(word)) || name.split(['_', '-', '.']).any(is_short_word)
}

/// The secret that a token announces, as a range of what follows it.
fn value_after(before: &str, token: &str, rest: &str) -> Option<Range<usize>> {
    if let Some(url) = rest.strip_prefix("://") {
        let authority = &url[..url.find(|c: char| c.is_whitespace() || "\"'".contains(c)).unwrap_or(url.len())];
        let user = &authority[..authority.rfind('@')?];
        let name = user.find(':').map_or(0, |colon| colon + 1);
        return (!user[..if name > 0 { name } else { user.len() }].contains('/')).then(|| 3 + name..3 + user.len());
    }
    let value = |from: &str| {
        let (from, closers) = (from.trim_start_matches(' '), [')', ';', '&', '|', '>', '"', '\'', '`']);
        let unquoted = || from.find(|c: char| c.is_whitespace() || closers.contains(&c)).unwrap_or(from.len());
        let length = if from.starts_with(['"', '\'', '\\']) {
            word_length(from.trim_start_matches('\\')) + usize::from(from.starts_with('\\'))
        } else {
            unquoted()
        };
        let start = rest.len() - from.len();
        (!from.starts_with('$')).then(|| start..rest.ceil_char_boundary(start + length))
    };
    let next = |rest: &'_ str| rest.split_whitespace().next().unwrap_or_default().to_owned();
    let has_digit = || next(rest).contains(|c: char| c.is_ascii_digit());
    let spaced = rest.starts_with(' ');
    let after_run_of = |programs: &str| programs.split(' ').any(|program| before.contains(program));
    match &*token.to_lowercase() {
        "bearer" if spaced => return value(rest),
        "basic" | "token" if spaced && before.to_lowercase().trim_end().ends_with("authorization:") => {
            return value(rest);
        }
        "-u" | "--user" if next(rest).contains(':') => return value(rest.trim_start_matches('=')),
        "-p" | "-a" if spaced && after_run_of("sshpass login redis-cli mongo") => return value(rest),
        "by" if before.to_lowercase().ends_with("identified ") => return value(rest),
        _ if !is_sensitive(token) => return None,
        _ => {}
    }
    let after_name = rest.trim_start_matches(['\\', '"', '\'']).trim_start_matches(' ');
    let stated = || after_name.strip_prefix("is ").or(after_name.strip_prefix("to ")).filter(|_| spaced);
    match after_name.strip_prefix(['=', ':']) {
        Some(assigned) => value(assigned),
        None if let Some(said) = stated() => value(said)
            .filter(|_| token.to_lowercase().contains("pass") || next(said).contains(|c: char| c.is_ascii_digit())),
        None if spaced && !next(rest).starts_with('-') => {
            let is_setting = token.starts_with("--") || token.contains('_') && !token.contains('.');
            value(rest).filter(|_| {
                is_setting
                    || !token.contains('.')
                        && (has_digit() || after_name.len() < rest.len() && next(rest).starts_with('\''))
            })
        }
        None => None,
    }
}
