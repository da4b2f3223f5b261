//! The order of the sections.

use std::path::PathBuf;
use std::process::exit;
use std::time::Instant;

use ctxmgr_core::model;

use super::corpus::Corpus;
use super::options::{Options, SIZED, USAGE};
use super::rig::Rig;
use super::store::Store;
use super::workload::Workload;
use super::{backlog, dashboard, disk, footprint, forget, hooks, import, peers, requests};
use super::{rules, start, sync, table, transcript};

pub fn main() {
    // Cargo adds `--bench`.
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match words.first().map(String::as_str) {
        Some(peers::INSIDE) => return peers::measure_inside(&words[1]),
        Some("--help" | "-h") => return println!("{USAGE}"),
        _ => {}
    }
    let options = Options::parse(words.into_iter()).unwrap_or_else(|problem| {
        eprintln!("error: {problem}\n\n{USAGE}");
        exit(2)
    });
    let started = Instant::now();
    println!("Programs: {}", options.programs.display());
    if cfg!(debug_assertions) {
        println!("This harness is a debug build, which adds its own time to MCP and HTTP figures.");
    }
    let corpus = Corpus::gather();
    println!("Text: {corpus}");
    let work = Workload::new(&corpus);
    if SIZED.iter().any(|section| options.wants(section)) {
        at_each_size(&options, &work);
    }
    if options.wants("drain") {
        backlog::report(&options, &work);
    }
    if options.wants("disk") {
        disk::report(&options, &work);
    }
    if options.wants("sync") {
        sync::report(&options, &work);
    }
    if options.wants("transcript") {
        transcript::report(&options, &work);
    }
    println!("\nThe run took {} s.", started.elapsed().as_secs());
}

fn at_each_size(options: &Options, work: &Workload) {
    let model = model_folder();
    let rig = Rig::new(options, work, options.keep.as_deref());
    let mut store = Store::new(&rig, work, &model);
    let wants_hooks = options.wants("hooks") || options.wants("peers");
    let (mut last_search, mut last_hooks) = (None, None);
    for &size in &options.sizes {
        let is_largest = size == options.largest();
        table::heading(&format!("{} memories", table::grouped(size as f64)));
        store.grow_to(size);

        rig.start_and_settle(None);
        let capture = wants_hooks.then(|| hooks::capture(&rig, work));
        if options.wants("mcp") {
            requests::tool_list(&rig);
            last_search = Some((size, requests::word_search(&rig, work, size, last_search)));
        }
        if options.wants("footprint") {
            footprint::report(&rig, work, false, is_largest);
        }
        rig.stop();

        rig.start_and_settle(Some(&model));
        last_hooks = capture.map(|capture| [capture, hooks::prompt(&rig, work)]);
        if options.wants("footprint") {
            footprint::report(&rig, work, true, is_largest);
        }
        if is_largest && options.wants("dashboard") {
            dashboard::report(&rig, work);
        }
        if is_largest && options.wants("cards") {
            requests::save_and_delete(&rig, work);
        }
        rig.stop();
        if options.wants("start") {
            start::report(&rig, work, &model);
        }
    }
    if options.wants("hooks") {
        hooks::with_the_daemon_down(&rig, work);
    }
    if options.wants("agents") {
        hooks::among_agents(&rig, work);
    }
    if options.wants("rules") {
        rules::report(&rig, work);
    }
    if options.wants("import") {
        import::report(&rig, work);
    }
    if let Some(ours) = last_hooks.filter(|_| options.wants("peers")) {
        peers::report(options, work, ours);
    }
    if options.wants("forget") {
        rig.start_and_settle(Some(&model));
        forget::report(&rig);
    }
}

fn model_folder() -> PathBuf {
    let is_whole = |folder: &PathBuf| model::FILES.iter().all(|f| f.find_in(folder).is_some());
    model::folder().filter(is_whole).unwrap_or_else(|| {
        eprintln!("error: no model. Run `ctxmgr model fetch`, or set CONTEXTMANAGER_MODEL_DIR.");
        exit(2)
    })
}
