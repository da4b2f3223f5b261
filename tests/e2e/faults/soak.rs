//! An hour of ordinary work, in which the daemon must not grow.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::processes::{self, Footprint};
use super::worker::Worker;
use super::{audit, chosen, seed};
use crate::dashboard::Visitor;
use crate::support::{World, model};

const AGENTS: usize = 12;
const PACE: Duration = Duration::from_millis(250);
const SAMPLES: u32 = 360;
const PAGES: [&str; 7] =
    ["/", "/knowledge", "/knowledge?q=queue", "/sessions", "/agents", "/review", "/context"];

#[test]
#[ignore = "takes an hour, or CONTEXTMANAGER_TEST_SOAK_SECONDS"]
fn an_hour_of_work_leaves_memory_descriptors_and_threads_flat() {
    let length = Duration::from_secs(chosen("SOAK_SECONDS", 3600));
    let world = World::new().with_autostart().with_env("CONTEXTMANAGER_MODEL_DIR", model::folder());
    let (shop, ledger) = (world.repository("shop"), Mutex::default());
    let daemon = world.start_daemon();
    let mut agents: Vec<_> = (0..AGENTS).map(|n| Worker::new(&world, &ledger, n, &shop)).collect();
    let (visitor, mut dice) = (Visitor::of(&world), Rng::with_seed(seed()));

    let (started, mut samples, mut pages) = (Instant::now(), Vec::new(), 0);
    while started.elapsed() < length {
        let agent = &mut agents[dice.usize(..AGENTS)];
        // Agents call tools far more often than they talk, save or search.
        if dice.u32(..5) == 0 {
            agent.step()
        } else {
            agent.call_tool()
        }
        if dice.u32(..12) == 0 {
            let page = PAGES[dice.usize(..PAGES.len())];
            assert_eq!(visitor.get(page).status, 200, "{page}");
            pages += 1;
        }
        sleep(PACE);
        if started.elapsed() >= length / SAMPLES * samples.len() as u32 {
            samples.push(processes::footprint(daemon));
            if samples.len() % 6 == 0 {
                println!("{:.0?} {:?}", started.elapsed(), samples[samples.len() - 1]);
            }
        }
    }
    let share = processes::processor_time(daemon).as_secs_f64() / started.elapsed().as_secs_f64();
    let tenth = samples.len() / 10;
    let [first, middle, last] = [0, (samples.len() - tenth) / 2, samples.len() - tenth]
        .map(|at| median(&samples[at..][..tenth]));
    let ledger = ledger.lock().unwrap();
    println!("first tenth: {first:?}\nmiddle tenth: {middle:?}\nlast tenth: {last:?}");
    println!("{pages} pages, {:.1}% of a core; {ledger}", share * 100.0);

    assert_eq!(world.daemon_pid(), Some(daemon));
    assert_eq!(audit::findings(&world, &ledger), [""; 0]);
    // Caches fill during the first half, and each new memory has a vector.
    assert!(last.heap_kib <= middle.heap_kib + middle.heap_kib / 10, "the heap grows");
    assert!(last.descriptors <= middle.descriptors + 4, "descriptors leak");
    assert!(last.threads <= middle.threads + 2, "threads leak");
}

fn median(samples: &[Footprint]) -> Footprint {
    let of = |figure: fn(&Footprint) -> u64| {
        let mut figures: Vec<_> = samples.iter().map(figure).collect();
        figures.sort_unstable();
        figures[figures.len() / 2]
    };
    Footprint {
        heap_kib: of(|sample| sample.heap_kib),
        descriptors: of(|sample| sample.descriptors),
        threads: of(|sample| sample.threads),
    }
}
