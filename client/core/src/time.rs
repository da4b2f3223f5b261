//! Times are milliseconds since the Unix epoch everywhere but in text for people.

mod clock;
mod period;
mod stated;

use std::time::{SystemTime, UNIX_EPOCH};

pub use clock::{CLOCK_VARIABLE, now, shift};
use jiff::Timestamp;
use jiff::tz::TimeZone;
pub use period::{parse_bounds, parse_period};
pub use stated::parse_stated;

/// The milliseconds in a minute.
pub const MINUTE: i64 = 60_000;
/// The milliseconds in an hour.
pub const HOUR: i64 = 60 * MINUTE;
/// The milliseconds in a day of 24 hours.
pub const DAY: i64 = 24 * HOUR;
/// A pattern for [`format`].
pub const WEEKDAY_AND_DATE: &str = "%A %Y-%m-%d";

/// Whether `at` came before `known`. It did not if only `known` lies in the future: the clock was
/// put back between the two.
pub fn precedes(at: i64, known: i64) -> bool {
    at < known && !(at..known).contains(&now())
}

/// Returns the distance between `at` and now, so that a clock that was put back prolongs no wait.
pub fn since(at: i64) -> i64 {
    now().saturating_sub(at).saturating_abs()
}

/// Converts a system time.
pub fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

fn timestamp(at: i64) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

/// Formats a time as RFC 3339, in UTC.
pub fn rfc3339(at: i64) -> String {
    timestamp(at).to_string()
}

/// Parses an RFC 3339 time.
pub fn parse_rfc3339(text: &str) -> Option<i64> {
    text.parse::<Timestamp>().ok().map(Timestamp::as_millisecond)
}

/// A time in the user's time zone.
pub fn zoned(at: i64) -> jiff::ZonedDateTime {
    timestamp(at).to_zoned_datetime(TimeZone::system())
}

/// Formats in the user's time zone, with `strftime` directives.
pub fn format(at: i64, pattern: &str) -> String {
    zoned(at).strftime(pattern).to_string()
}

/// Formats in UTC, for names and indexes, which must not change when their owner travels.
pub fn format_utc(at: i64, pattern: &str) -> String {
    timestamp(at).strftime(pattern).to_string()
}

/// Formats as RFC 3339 with the user's offset, so that a reader sees the user's day.
pub fn local_rfc3339(at: i64) -> String {
    format(at, "%Y-%m-%dT%H:%M:%S%:z")
}

/// Formats the date and the time of day, with their zone.
pub fn moment(at: i64) -> String {
    format(at, "%Y-%m-%d %H:%M %Z")
}

/// Formats the date in the user's time zone.
pub fn date(at: i64) -> String {
    format(at, "%Y-%m-%d")
}

/// Formats a length of time in its largest whole unit, such as `3 h`.
pub fn span(millis: i64) -> String {
    match millis.max(0) {
        ms if ms < MINUTE => format!("{} s", ms / 1000),
        ms if ms < HOUR => format!("{} min", ms / MINUTE),
        ms if ms < 2 * DAY => format!("{} h", ms / HOUR),
        ms => format!("{} days", ms / DAY),
    }
}

/// Formats how long ago a time was, such as `3 h ago`.
pub fn ago(at: i64) -> String {
    format!("{} ago", span(now().saturating_sub(at)))
}
