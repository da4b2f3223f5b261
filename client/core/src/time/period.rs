//! Parses the times and days that people name, in their own time zone.

use jiff::civil::{Date, DateTime, Weekday};
use jiff::{Span, SpanRelativeTo, ZonedDateTime};

use super::parse_rfc3339;
use crate::{Error, Result, text};

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];

/// Returns the first and last millisecond that a time, a day, a week or an age stands for.
pub fn parse_period(text: &str) -> Option<(i64, i64)> {
    period_at(text, &ZonedDateTime::now())
}

/// Returns the bounds that `since` and `until` name. Each includes the whole of its day.
pub fn parse_bounds(since: Option<&str>, until: Option<&str>) -> Result<[Option<i64>; 2]> {
    let period = |field: &str, given: Option<&str>| {
        let refuse = |given: &str| {
            let hint = "Give today, yesterday, a weekday, 2026-03-01, an RFC 3339 time, or an age \
                such as 7d.";
            Error::invalid(format!("`{field}` is not a time: {}", text::one_line(given, 40)), hint)
        };
        given.map(|given| parse_period(given).ok_or_else(|| refuse(given))).transpose()
    };
    let first = period("since", since)?.map(|(first, _)| first);
    let last = period("until", until)?.map(|(_, last)| last);
    if first.zip(last).is_some_and(|(first, last)| first > last) {
        return Err(Error::invalid("`since` is later than `until`", "Swap them, or give dates."));
    }
    Ok([first, last])
}

fn period_at(text: &str, now: &ZonedDateTime) -> Option<(i64, i64)> {
    let local = |time: DateTime| {
        Some(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().as_millisecond())
    };
    let text = text.trim();
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split_whitespace().collect();
    if let Some((first, count)) = days(&words, now.date()) {
        let end = first.checked_add(Span::new().days(count)).ok()?;
        return Some((local(first.into())?, local(end.into())? - 1));
    }
    let at = parse_rfc3339(text)
        .or_else(|| Some(now.timestamp().as_millisecond() - age(&words.concat())?))
        .or_else(|| local(text.parse().ok()?))?;
    Some((at, at))
}

/// The first of the days that the words name, and how many they are.
fn days(words: &[&str], today: Date) -> Option<(Date, i64)> {
    let back = |days: i64| today.checked_sub(Span::new().try_days(days).ok()?).ok();
    let since = |name: &str| {
        let place = WEEKDAYS.iter().position(|day| name.len() >= 3 && day.starts_with(name))?;
        let weekday = Weekday::from_monday_zero_offset(place as i8).ok()?;
        Some(i64::from(today.weekday().since(weekday)))
    };
    let whole_month = |day: Date| (day.first_of_month(), i64::from(day.days_in_month()));
    // The latest such day, today included.
    let in_month = |month: &str, day: &str| {
        let place = MONTHS.iter().position(|name| month.len() >= 3 && name.starts_with(month))?;
        let day = day.trim_end_matches(char::is_alphabetic).parse().ok()?;
        let in_year = |back| Date::new(today.year() - back, place as i8 + 1, day).ok();
        (0..=1).filter_map(in_year).find(|date| *date <= today)
    };
    Some(match *words {
        ["today"] | ["this", "morning" | "afternoon" | "evening"] => (today, 1),
        ["yesterday"] | ["last", "night"] => (back(1)?, 1),
        ["day", "before", "yesterday"] => (back(2)?, 1),
        ["this", "month"] => whole_month(today),
        ["last", "month"] => whole_month(back(today.day().into())?),
        ["this", "week"] => (back(since("monday")?)?, 7),
        ["last", "week"] => (back(since("monday")? + 7)?, 7),
        ["last", name] => (back((since(name)? + 6) % 7 + 1)?, 1),
        [count, "day" | "days", "ago"] => (back(count.parse::<u32>().ok()?.into())?, 1),
        [date] if !date.contains(':') && date.starts_with(|c: char| c.is_ascii_digit()) => {
            (date.parse().ok()?, 1)
        }
        [name] => (back(since(name)?)?, 1),
        [one, other] => (in_month(one, other).or_else(|| in_month(other, one))?, 1),
        _ => return None,
    })
}

/// Returns the milliseconds in an age such as `7d`.
fn age(text: &str) -> Option<i64> {
    // Without a unit it is a time of day, such as `09:30:00`.
    let span: Span = text.parse().ok().filter(|_| text.ends_with(char::is_alphabetic))?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    length.as_millis().try_into().ok().filter(|millis| *millis >= 0)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::TimeZone;

    use super::*;
    use crate::time::HOUR;

    /// Half past midnight on Tuesday in Berlin, two days after its clocks were put forward.
    fn period(text: &str) -> Option<String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2026-03-30T22:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        let (first, last) = period_at(text, &now)?;
        let first_in_utc = Timestamp::from_millisecond(first).unwrap().strftime("%m-%d %H:%M");
        Some(format!("{first_in_utc} +{}h", (last + 1 - first) / HOUR))
    }

    #[test]
    fn days_are_the_users_own() {
        for (text, expected) in [
            ("today", "03-30 22:00 +24h"),
            ("TUESDAY", "03-30 22:00 +24h"),
            (" Yesterday ", "03-29 22:00 +24h"),
            ("sun", "03-28 23:00 +23h"),
            ("2026-03-29", "03-28 23:00 +23h"),
            ("2 days ago", "03-28 23:00 +23h"),
            ("wednesday", "03-24 23:00 +24h"),
            ("last tuesday", "03-23 23:00 +24h"),
            ("last week", "03-22 23:00 +167h"),
            ("last month", "01-31 23:00 +672h"),
            ("March 29th", "03-28 23:00 +23h"),
            ("1 apr", "03-31 22:00 +24h"),
            ("2026-03-30 09:00", "03-30 07:00 +0h"),
            ("2026-03-30T09:00:00Z", "03-30 09:00 +0h"),
            ("1w", "03-23 22:30 +0h"),
            ("90m", "03-30 21:00 +0h"),
            ("2 H", "03-30 20:30 +0h"),
        ] {
            assert_eq!(period(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_or_impossible_time_is_refused() {
        for text in [
            "",
            "t",
            "03/04/2026",
            "2026-02-30",
            "soon",
            "4000000000 days ago",
            "7",
            "09:30:00",
            "-2h",
        ] {
            assert_eq!(period(text), None, "{text}");
        }
    }
}
