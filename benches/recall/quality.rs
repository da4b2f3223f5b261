//! Recall@5 of search and of injection, and how often something is injected in vain.

use std::time::{Duration, Instant};

use ctxmgr_core::ids;
use serde_json::Value;

use super::sets::{self, Set, text};
use crate::support::World;

const COLUMNS: [&str; 7] =
    ["search R@5", "injected R@5", "everyday", "other project", "on topic", "items", "tokens"];

fn project(set: &Set, of: &Value) -> String {
    format!("{} {}", set.name, text(of, "group"))
}

/// As long as the product's own, and telling nothing.
fn id(set: &Set, document: &str) -> String {
    ids::digest(format!("{} {document}", set.name))[..12].to_owned()
}

pub fn report(world: &World, sets: &[Set]) {
    let started = Instant::now();
    for set in sets {
        world.import_records(
            set.documents
                .iter()
                .map(|d| sets::record(d, &project(set, d), &id(set, text(d, "id")))),
        );
    }
    while world.status()["backlog"] != 0 {
        std::thread::sleep(Duration::from_secs(1));
    }
    let status = world.status();
    println!(
        "model {}; {} memories stored and embedded in {:.0?}",
        status["model"]["state"],
        status["counts"]["memories"],
        started.elapsed()
    );
    println!("{:10}{}", "", COLUMNS.map(|name| format!("{name:>14}")).concat());
    let row = |name: &str, figures: [f64; 7]| {
        println!("{name:10}{}", figures.map(|f| format!("{f:14.3}")).concat())
    };
    let mut all = Vec::new();
    for set in sets {
        all.push(measure(world, set));
        row(&set.name, all[all.len() - 1]);
    }
    row(
        "mean",
        std::array::from_fn(|column| mean(&all.iter().map(|set| set[column]).collect::<Vec<_>>())),
    );
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn measure(world: &World, set: &Set) -> [f64; 7] {
    let mut columns: [Vec<f64>; 7] = Default::default();
    for query in &set.queries {
        let ask = |command| {
            world
                .ctxmgr(&[
                    command,
                    "--json",
                    "--project",
                    &project(set, query),
                    "--",
                    text(query, "query"),
                ])
                .json()
        };
        let relevant = query["relevant"].as_array().unwrap();
        let recall = |found: &Value| {
            let top = || found.as_array().unwrap().iter().take(5);
            let is_found =
                |wanted: &&Value| top().any(|hit| hit["id"] == id(set, wanted.as_str().unwrap()));
            relevant.iter().filter(is_found).count() as f64 / relevant.len() as f64
        };
        let context = ask("context");
        let items = context["items"].as_array().unwrap().len();
        let injected = f64::from(u8::from(items > 0));
        match query["kind"].as_str() {
            _ if !relevant.is_empty() => {
                columns[0].push(recall(&ask("search")["results"]));
                columns[1].push(recall(&context["items"]));
            }
            Some("none-everyday") => columns[2].push(injected),
            Some("none-other-project") => columns[3].push(injected),
            _ => columns[4].push(injected),
        }
        if items > 0 {
            columns[5].push(items as f64);
            columns[6].push(ctxmgr_core::text::estimate_tokens(text(&context, "text")) as f64);
        }
    }
    columns.map(|values| mean(&values))
}
