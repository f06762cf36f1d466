//! Finds the secrets in a text, by their looks or by the words before them.

use std::ops::Range;

use super::words::word_length;

/// Where a text has something that looks like a secret, or stands where one would.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut end = 0;
    while let Some(skipped) = text[end..].find(is_token_char) {
        let start = end + skipped;
        end = text[start..].find(|c| !is_token_char(c)).map_or(text.len(), |length| start + length);
        let rest = &text[end..];
        found.extend(secret_at(text, start..end));
        found.extend(url_secret(rest).map(|part| shifted(part, end)));
        if let Some(tail) = announced(&text[..start], &text[start..end], rest) {
            found.push(shifted(first_value(tail), text.len() - tail.len()));
        }
    }
    found
}

fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+.".contains(c)
}

fn shifted(range: Range<usize>, offset: usize) -> Range<usize> {
    offset + range.start..offset + range.end
}

/// The secret that a token is, or that is joined to it.
fn secret_at(text: &str, Range { start, end }: Range<usize>) -> Option<Range<usize>> {
    let before = &text[..start];
    let token = &text[start..end];
    let rest = &text[end..];
    if token == "-----BEGIN" {
        Some(start..text.len())
    } else if is_key(token) && before.ends_with('/') {
        Some(start..end)
    } else if is_key(token) {
        // Outside a path, a slash after it is more Base64.
        Some(start..end + rest.find(|c| !is_token_char(c) && c != '/').unwrap_or(rest.len()))
    } else if token.len() > 2 && token.starts_with("-p") && (before.contains("mysql") || before.contains("mariadb")) {
        // `mysql -pPASSWORD`
        Some(start + 2..start + word_length(&text[start..]))
    } else if token.len() > 2 && token.starts_with("-u") && rest.starts_with(':') {
        // `curl -uNAME:PASSWORD`
        Some(end + 1..end + word_length(rest))
    } else if token.eq_ignore_ascii_case("cookie") && rest.starts_with(':') {
        Some(end + 1..end + rest.find(['"', '\'', '\n']).unwrap_or(rest.len()))
    } else {
        None
    }
}

/// Whether a run of characters is a key by its looks.
fn is_key(token: &str) -> bool {
    const PREFIXES: &str = "sk- sk_ pk_live rk_live ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xapp- \
        AKIA ASIA AIza ya29. eyJ npm_ pypi- hf_ whsec_ SG. dop_v1_ shpat_";
    let has_prefix = PREFIXES.split(' ').any(|prefix| token.starts_with(prefix));
    has_prefix && token.len() >= 12 || token.split(['-', '_', '.']).any(looks_random)
}

fn looks_random(run: &str) -> bool {
    let is_mixed_case =
        run.contains(|c: char| c.is_ascii_lowercase()) && run.contains(|c: char| c.is_ascii_uppercase());
    let is_commit = run.len() == 40 && !is_mixed_case;
    let shortest = if is_mixed_case { 20 } else { 32 };
    let digits = run.bytes().filter(u8::is_ascii_digit).count();
    digits > 1 && run.len() >= shortest && !is_commit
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
    if name.contains('/') {
        return None;
    }
    let end = "://".len() + user.len();
    Some(end - password.len()..end)
}

/// If a token announces a secret, the rest of the text from there on.
fn announced<'a>(before: &str, token: &str, rest: &'a str) -> Option<&'a str> {
    let next = |text: &'a str| text.split_whitespace().next().unwrap_or_default();
    let looks_made_up = |text: &'a str| next(text).contains(|c: char| c.is_ascii_digit() || c == '\'');
    let name = token.to_lowercase();
    let spaced = rest.starts_with(' ').then_some(rest);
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
        let is_heading = name == "auth" && after_name.starts_with(':');
        return if is_heading { None } else { Some(value) };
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
    shifted(0..length, text.len() - value.len())
}
