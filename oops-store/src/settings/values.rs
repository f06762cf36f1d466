//! Reading the value of a setting: a size, a length of time or a boolean.

use std::time::Duration;

/// Reads a size such as `512m`, `1.5g` or `100`.
pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = split_unit(text)?;
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    Some((number * 1024f64.powi(power as i32)) as u64)
}

/// Reads a length of time such as `7d`, `500ms`, `2 hours` or `1h30m`. A bare number is seconds.
pub fn parse_span(text: &str) -> Option<Duration> {
    if let Some((seconds, _)) = split_unit(text).filter(|(_, unit)| unit.is_empty()) {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let span: jiff::Span = text.trim().parse().ok()?;
    // `Span::to_duration` would link a table of all time zones, which every step would pay to load.
    let days = u64::try_from(span.get_weeks() * 7 + span.get_days()).ok()?;
    let rest = Duration::try_from(span.weeks(0).days(0)).ok()?;
    Some(Duration::from_hours(24 * days) + rest)
}

fn split_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_ascii_lowercase()))
}

/// Reads a boolean as git does.
pub(super) fn parse_bool(text: &str) -> Option<bool> {
    gix::config::Boolean::try_from(gix::bstr::BStr::new(text)).ok().map(bool::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for (text, bytes) in
            [("0", 0), ("12", 12), ("1k", 1024), ("8M", 8 << 20), ("1.5 GiB", 3 << 29), ("2gb", 2 << 30)]
        {
            assert_eq!(parse_size(text), Some(bytes), "{text}");
        }
        assert_eq!(["", "big", "-1", "1x", "1.2.3"].map(parse_size), [None; 5]);
    }

    #[test]
    fn spans() {
        for (text, millis) in
            [("0s", 0), ("5", 5000), ("250ms", 250), ("10m", 600_000), ("2 hours", 7_200_000), ("1w", 604_800_000)]
        {
            assert_eq!(parse_span(text), Some(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(parse_span("1w2d3h1.5m"), Some(Duration::from_secs((9 * 24 + 3) * 3600 + 90)));
        assert_eq!(["", "soon", "-5s", "-1d", "2 weeks ago", "1 month", "1y1d"].map(parse_span), [None; 7]);
    }
}
