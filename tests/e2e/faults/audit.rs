//! Holds the store against the ledger.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::ledger::{Kind, Ledger, Outcome};
use super::worker::MARK;
use crate::support::{CTXMGRD, Run, World};

/// How many of the latest saves are searched for.
const SEARCHES: usize = 12;

/// All that is wrong. The daemon must run, and the agents rest.
pub fn findings(world: &World, ledger: &Ledger) -> Vec<String> {
    world.wait_until_drained();
    [ledger.offences.clone(), miscounted(world, ledger), damage(world), unfindable(world, ledger)]
        .concat()
}

fn miscounted(world: &World, ledger: &Ledger) -> Vec<String> {
    let mut stored: HashMap<(String, String), u64> = HashMap::new();
    for record in world.export() {
        let (kind, times) = match record["kind"].as_str() {
            Some("event") => (record["type"].as_str().unwrap(), 1),
            // A save applied twice would merge by title, and show only in its count.
            Some("card") => ("card", record["useCount"].as_u64().unwrap_or(1)),
            Some("working-note") => ("note", 1),
            _ => continue,
        };
        for mark in marks_in(&record) {
            *stored.entry((kind.to_owned(), mark)).or_default() += times;
        }
    }
    let wrong = ledger.writes.iter().filter_map(|write| {
        let kind = match write.kind {
            Kind::Event(moment) => moment.stored_as(),
            Kind::Card => "card",
            Kind::Note => "note",
        };
        match stored.get(&(kind.to_owned(), write.mark.clone())) {
            None if write.outcome == Outcome::Acknowledged => Some(format!("lost: {write:?}")),
            Some(times @ 2..) => Some(format!("stored {times} times: {write:?}")),
            _ => None,
        }
    });
    wrong.collect()
}

fn marks_in(record: &Value) -> BTreeSet<String> {
    let text = record.to_string();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.starts_with(MARK)).map(str::to_owned).collect()
}

fn damage(world: &World) -> Vec<String> {
    let mut db = crate::support::Database::read_only(&world.home().database());
    let mut found = Vec::new();
    for check in ["integrity_check", "foreign_key_check"] {
        let problems = db.run(&format!("PRAGMA {check}")).into_iter().filter(|row| row != "ok");
        found.extend(problems.map(|problem| format!("{check}: {problem}")));
    }
    let inspection = Run::new(world.command(CTXMGRD)).args(["--maintain", "inspect"]).json();
    if inspection["problems"] != json!([]) {
        found.push(format!("inspect: {inspection}"));
    }
    if world.home().damaged().exists() {
        found.push("the database was set aside as damaged".to_owned());
    }
    found
}

fn unfindable(world: &World, ledger: &Ledger) -> Vec<String> {
    let saves = ledger.acknowledged().rev().filter(|write| write.kind == Kind::Card);
    let missing = saves.take(SEARCHES).filter(|save| {
        let query = json!({"query": save.mark, "project": "shop"});
        let found = world.operate(&world.user_home(), "search", query);
        !marks_in(&found["results"]).contains(&save.mark)
    });
    missing.map(|save| format!("not found by search: {}", save.mark)).collect()
}
