//! Times as people say them, for `--since`, `--until` and `@TIME`.

use jiff::{
    Span, Timestamp, ZonedDateTime,
    civil::{DateTime, Time},
};

/// Reads `10m`, `2 hours ago`, `yesterday`, `14:30`, `2026-12-24`, `2026-12-24 14:30` or an RFC 3339 time.
pub fn parse(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let text = text.trim().trim_start_matches('@');
    let today = now.start_of_day().ok()?;
    let yesterday = now.yesterday().ok()?.start_of_day().ok()?;
    let at = |day: &ZonedDateTime, time: &str| match time.trim() {
        "" => Some(day.clone()),
        time => day.with().time(clock_time(time)?).build().ok(),
    };
    let lower = text.to_lowercase();
    let moment = if let Some(time) = lower.strip_prefix("yesterday") {
        at(&yesterday, time)?
    } else if let Some(time) = lower.strip_prefix("today") {
        at(&today, time)?
    } else if clock_time(text).is_some() {
        // The last time that the clock showed this.
        at(&today, text).filter(|moment| moment <= now).or_else(|| at(&yesterday, text))?
    } else if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time);
    } else if let Ok(local) = text.parse::<DateTime>() {
        local.to_zoned_datetime(now.time_zone().clone()).ok()?
    } else {
        now.checked_sub(lower.parse::<Span>().ok()?.abs()).ok()?
    };
    Some(moment.timestamp())
}

fn clock_time(text: &str) -> Option<Time> {
    ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_as_people_say_them() {
        let now: ZonedDateTime = "2026-12-25T10:00+01:00[+01:00]".parse().unwrap();
        for (text, wanted) in [
            ("10m", "2026-12-25T08:50:00Z"),
            ("2 hours", "2026-12-25T07:00:00Z"),
            ("3 Days ago", "2026-12-22T09:00:00Z"),
            ("yesterday", "2026-12-23T23:00:00Z"),
            ("yesterday 14:30", "2026-12-24T13:30:00Z"),
            ("today", "2026-12-24T23:00:00Z"),
            ("9:30", "2026-12-25T08:30:00Z"),
            ("14:30", "2026-12-24T13:30:00Z"),
            ("2026-12-01", "2026-11-30T23:00:00Z"),
            ("2026-12-01 08:00", "2026-12-01T07:00:00Z"),
            ("2026-12-01T08:00:00Z", "2026-12-01T08:00:00Z"),
        ] {
            assert_eq!(parse(text, &now).map(|time| time.to_string()).as_deref(), Some(wanted), "{text}");
        }
        assert_eq!(["", "whenever", "10", "25:00", "01/02/2026"].map(|text| parse(text, &now)), [None; 5]);
    }
}
