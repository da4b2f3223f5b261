//! Nothing acknowledged is lost or repeated, whatever happens to the daemon, the disk or the clock.
//!
//! A write is acknowledged when its hook exits with nothing on standard error, or its save is
//! answered as stored or queued. It must then be there exactly once, and any other write at most
//! once. A hook's own time is that by the clock, less its wait for a processor.
//! `CONTEXTMANAGER_TEST_SEED` fixes what the agents do and when each fault strikes. The long forms
//! are:
//!
//! ```sh
//! cargo build --release && export CONTEXTMANAGER_TEST_PROGRAMS=target/release
//! CONTEXTMANAGER_TEST_REST_MS=1200 cargo test --test e2e a_thousand_kills -- --ignored --nocapture
//! cargo test --test e2e faults::soak -- --ignored --nocapture
//! ```

mod audit;
mod clock;
mod daemon;
mod dialect;
mod disk;
mod files;
mod ledger;
mod migration;
mod namespace;
mod planted;
mod processes;
mod soak;
mod stopwatch;
mod storm;
mod worker;

use std::convert::identity;

type Fault = fn(&mut storm::Scene);

#[test]
fn no_fault_loses_or_repeats_an_acknowledged_write() {
    let mut faults: [(&str, Fault); 8] = [
        ("kills during an import", daemon::kills_during_an_import),
        ("freezes", daemon::freezes),
        ("a deleted socket", daemon::deleted_socket),
        ("a locked database", daemon::locked_database),
        ("killed writers", files::killed_writers),
        ("a rotated queue", files::rotated_queue),
        ("a full disk", files::full_disk),
        ("a read-only home", files::read_only_home),
    ];
    storm::run(identity, |storm| {
        storm.scene.dice.shuffle(&mut faults);
        for (name, fault) in faults {
            storm.weather(name, fault);
        }
    });
}

#[test]
#[ignore = "takes minutes; CONTEXTMANAGER_TEST_KILLS sets their number"]
fn a_thousand_kills_lose_and_repeat_nothing() {
    const BETWEEN_AUDITS: u64 = 100;
    storm::run(identity, |storm| {
        let kills = chosen("KILLS", 1000);
        for done in (0..kills).step_by(BETWEEN_AUDITS as usize) {
            let count = BETWEEN_AUDITS.min(kills - done);
            storm.weather(&format!("{} kills", done + count), |scene| daemon::kills(scene, count));
        }
    });
}

/// The number in `CONTEXTMANAGER_TEST_<name>`.
fn chosen(name: &str, default: u64) -> u64 {
    let name = format!("CONTEXTMANAGER_TEST_{name}");
    let parse = |value: String| value.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(&name).map_or(default, parse)
}

/// It fixes what each agent does and when each fault strikes, but not how the system schedules them.
fn seed() -> u64 {
    chosen("SEED", 1)
}
