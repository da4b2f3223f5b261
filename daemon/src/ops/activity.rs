//! Counts captures and injections over time.

use ctxmgr_core::Error;
use ctxmgr_core::api::{Activity, GetActivity, Period};
use ctxmgr_core::time::{self, DAY};
use jiff::{Span, ToSpan, ZonedDateTime};

use super::Scope;
use crate::error::Result;
use crate::store::{Db, activity};

/// Returns the counts for each hour or day. The default period is a day until the first session is
/// a day old, and then a fortnight.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetActivity) -> Result<Activity> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let is_young =
        activity::first_start(db, &visibility).await?.is_none_or(|at| time::now() - at < DAY);
    let period = op.period.unwrap_or(if is_young { Period::Day } else { Period::Fortnight });
    let spans = spans(&time::zoned(time::now()), period).map_err(Error::internal)?;
    Ok(Activity {
        period,
        slots: activity::slots(db, &visibility, &spans).await?,
        hosts: activity::hosts(db, &visibility, spans[0].0).await?,
    })
}

/// Returns the bounds of the period's hours or calendar days, of which the last holds `now`.
fn spans(now: &ZonedDateTime, period: Period) -> std::result::Result<Vec<(i64, i64)>, jiff::Error> {
    let (last, count, step): (_, i64, fn(i64) -> Span) = match period {
        Period::Day => {
            (now.with().minute(0).second(0).subsec_nanosecond(0).build()?, 24, i64::hours)
        }
        Period::Fortnight => (now.start_of_day()?, 14, i64::days),
    };
    let edge = |steps| last.checked_add(step(steps)).map(|at| at.timestamp().as_millisecond());
    (1 - count..=0).map(|steps| Ok((edge(steps)?, edge(steps + 1)?))).collect()
}

#[test]
fn a_day_on_which_the_clocks_change_is_one_slot() {
    let zone = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let now = jiff::civil::date(2026, 3, 30).at(9, 30, 0, 0).to_zoned_datetime(zone).unwrap();
    let days = spans(&now, Period::Fortnight).unwrap();
    let hours: Vec<i64> = days.iter().map(|(from, until)| (until - from) / time::HOUR).collect();
    assert_eq!(hours[11..], [24, 23, 24]);
}
