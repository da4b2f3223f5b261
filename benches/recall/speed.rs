//! The prompt hook and the daemon's memory, with 10,000 memories in one project.

use std::path::Path;

use serde_json::json;

use super::sets::{self, Set, text};
use crate::measure::{self, compare, status_number, time};
use crate::support::World;

const MEMORIES: usize = 10_000;
const TARGET_MIB: f64 = 90.0;

pub fn report(world: &World, sets: &[Set]) {
    let large = world.repository("large");
    let documents = sets.iter().flat_map(|set| &set.documents).cycle().take(MEMORIES);
    let project = large.display().to_string();
    world.import_records(
        documents
            .enumerate()
            .map(|(n, document)| sets::record(document, &project, &format!("{n:012}"))),
    );
    // These texts have been embedded once already.
    world.stop_daemon();
    world.sql(
        "UPDATE embeddings SET parts = done.parts
         FROM (SELECT digest, parts FROM embeddings WHERE parts IS NOT NULL GROUP BY digest) done
         WHERE embeddings.parts IS NULL AND embeddings.digest = done.digest",
    );
    let daemon = world.start_daemon();
    world.wait_until_drained();

    let queries: Vec<&str> =
        sets.iter().flat_map(|set| &set.queries).map(|query| text(query, "query")).collect();
    let prompt = |n: usize, pasted: &str| {
        let fields = json!({"prompt": format!("{}{pasted}", queries[n * 7_919 % queries.len()])});
        let payload = world.agent(&format!("{}-{}", pasted.len(), n / 20), &large).payload(fields);
        time(
            world.hook("claude-code", "UserPromptSubmit").into_command(),
            payload.to_string().as_bytes(),
        )
    };
    let log: String = (0..800)
        .map(|n| format!("\n12:{n:04} WARN worker-{n} retry={} took {n}ms on /srv/{n}", n % 7))
        .collect();
    println!();
    measure::heading(&format!("{MEMORIES} memories in the project"));
    compare(world, "prompt hook", Some(35), |n| prompt(n, ""));
    compare(world, "with a 45 KB log pasted", None, |n| prompt(n, &log));
    let resident = status_number(&Path::new("/proc").join(daemon.to_string()), "VmRSS:") / 1024.0;
    let verdict = if resident < TARGET_MIB { "met" } else { "MISSED" };
    println!("daemon: {resident:.1} MiB resident (< {TARGET_MIB} MiB {verdict})");
}
