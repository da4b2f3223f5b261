//! Counts captures and injections over time.

use ctxmgr_core::Error;
use ctxmgr_core::api::{Activity, CaptureState, GetActivity, HostActivity, Period};
use ctxmgr_core::event::FROM_TRANSCRIPT;
use ctxmgr_core::time::{self, DAY};
use jiff::{Span, ToSpan, ZonedDateTime};

use super::Scope;
use crate::error::Result;
use crate::policy::Provenance;
use crate::store::story::Named;
use crate::store::{Db, Visibility, activity};

/// Returns the counts for each hour or day. The default period is a day until the first session is
/// a day old, and then a fortnight.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetActivity) -> Result<Activity> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let is_young =
        activity::first_start(db, &visibility).await?.is_none_or(|at| time::now() - at < DAY);
    let period = op.period.unwrap_or(if is_young { Period::Day } else { Period::Fortnight });
    let spans = spans(&time::zoned(time::now()), period).map_err(Error::internal)?;
    let mut hosts = activity::hosts(db, &visibility, spans[0].0).await?;
    for host in &mut hosts {
        host.state = capture_state(scope, db, &visibility, host).await?;
    }
    Ok(Activity { period, slots: activity::slots(db, &visibility, &spans).await?, hosts })
}

/// Judges whether a host is being captured now, whatever the period.
async fn capture_state(
    scope: &Scope<'_>,
    db: &mut Db,
    visibility: &Visibility,
    host: &HostActivity,
) -> Result<CaptureState> {
    if scope.services.settings().allow_capture().is_err() {
        return Ok(CaptureState::Paused);
    }
    let recently = time::now() - DAY;
    let since = recently.min(host.last_event_at);
    let sessions = activity::sessions_of_host(db, visibility, &host.origin, since).await?;
    let gate = scope.services.gate();
    let is_admitted = |Named { session, project_name }: &Named| {
        let from = Provenance { project_name: project_name.as_deref(), ..session.provenance() };
        gate.check_capture(&from).is_ok()
    };
    // An imported session says nothing of the hooks.
    let is_hooked = |named: &&Named| named.session.sole_source.as_deref() != Some(FROM_TRANSCRIPT);
    Ok(if since == recently && sessions.iter().filter(is_hooked).any(is_admitted) {
        CaptureState::Capturing
    } else if sessions.first().is_some_and(|latest| !is_admitted(latest)) {
        CaptureState::Excluded
    } else {
        CaptureState::Silent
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
