//! Parses the times that people and programs write in files.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::parse_rfc3339;
use super::period::MONTHS;

/// Parses a time in a file: RFC 3339, a count of seconds or milliseconds, or a date with an
/// optional time of day, which is taken for UTC. A date such as `03/04/2026` could be either of two
/// days, and gives `None`.
pub fn parse_stated(text: &str) -> Option<i64> {
    let text = text.trim();
    let civil = || {
        let stated = text.parse().ok().or_else(|| written(text))?;
        Some(Offset::UTC.to_timestamp(stated).ok()?.as_millisecond())
    };
    let count = || match text.parse::<f64>().ok()? {
        seconds @ 1e8..1e11 => Some((seconds * 1000.0) as i64),
        millis @ 1e11..1e14 => Some(millis as i64),
        _ => None,
    };
    parse_rfc3339(text).or_else(count).or_else(civil)
}

/// Reads a date with a four-digit year, whose month is a number or an English name.
fn written(text: &str) -> Option<DateTime> {
    let (day, time) = match text.rsplit_once(' ').filter(|(_, last)| last.contains(':')) {
        Some((day, time)) => (day, time.parse().ok()?),
        None => (text, Time::midnight()),
    };
    let day = day.to_lowercase();
    let words: Vec<&str> =
        day.split([' ', ',', '.', '/', '-']).filter(|it| !it.is_empty()).collect();
    let name = |word: &str| {
        let found = MONTHS.iter().position(|month| word.len() >= 3 && month.starts_with(word));
        found.map(|index| index as i8 + 1)
    };
    let number = |word: &str| {
        let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
        ordinal.unwrap_or(word).parse::<i8>().ok()
    };
    let year = |word: &str| word.parse::<i16>().ok().filter(|_| word.len() == 4);
    let date = |year: i16, month: &str, day: &str| {
        Date::new(year, name(month).or(number(month))?, number(day)?).ok()
    };
    let [first, second, third] = words[..] else { return None };
    let date = match (year(first), year(third)) {
        (Some(year), _) => date(year, second, third)?,
        (None, Some(year)) => match (date(year, first, second), date(year, second, first)) {
            (Some(one), Some(other)) if one != other => return None,
            (one, other) => one.or(other)?,
        },
        (None, None) => return None,
    };
    Some(date.to_datetime(time))
}

#[test]
fn a_date_is_read_in_any_spelling_that_names_one_day() {
    let spellings = "2026-03-14|2026/03/14|2026.3.14|March 14, 2026|14 March 2026|mar. 14th 2026|\
        14-Mar-2026|14.03.2026|03/14/2026|2026/03/14 00:00";
    for text in spellings.split('|') {
        assert_eq!(parse_stated(text), parse_rfc3339("2026-03-14T00:00:00Z"), "{text}");
    }
    assert_eq!(parse_stated("4/4/2026 09:30"), parse_rfc3339("2026-04-04T09:30:00Z"));
    for text in ["03/04/2026", "14/03/26", "2026/02/30", "last week", ""] {
        assert_eq!(parse_stated(text), None, "{text}");
    }
}
