//! Sends past events to a daemon as their hooks would have, and keeps what it answers.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Captured, DELIVERED_PATH, Delivery, EVENTS_PATH, Moment, Receipt};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::{ids, time};
use serde::Serialize;

use super::source::Commit;
use crate::support::{Run, World};

/// A start, compaction or prompt, or any other event that was answered.
#[derive(Serialize)]
pub struct Told {
    pub session: String,
    pub moment: Moment,
    pub prompt: Option<String>,
    /// The ids of the memories that were chosen for this event.
    pub items: Vec<String>,
    pub text: String,
}

pub fn run(
    world: &World,
    project: &Path,
    events: Vec<Event>,
    mut commits: Vec<Commit>,
) -> Vec<Told> {
    let last: HashMap<String, String> =
        events.iter().map(|event| (event.session_id.clone(), event.id.clone())).collect();
    let (mut told, mut started) = (Vec::new(), HashSet::new());
    for event in events {
        let own = |body| Event { subagent: None, body, ..event.clone() };
        let start = |source: &str| own(Body::SessionStart { source: source.to_owned() });
        let mut sent = Vec::new();
        if started.insert(event.session_id.clone()) {
            sent.push(start("startup"));
        }
        if !matches!(event.body, Body::SessionStart { .. } | Body::SessionEnd { .. }) {
            sent.push(event.clone());
        }
        if matches!(event.body, Body::PostCompact { .. }) && event.subagent.is_none() {
            sent.push(start("compact"));
        }
        if last[&event.session_id] == event.id {
            sent.push(own(Body::SessionEnd { reason: String::new() }));
        }
        for each in sent {
            if matches!(each.body, Body::SessionStart { .. } | Body::Prompt { .. }) {
                let due = commits.partition_point(|commit| commit.time * 1000 < each.at);
                commit(world, project, commits.drain(..due));
                world.wait_until_drained();
            }
            told.extend(send(world, each));
        }
    }
    told
}

/// The files get stand-in text, which is enough to show that they have changed.
fn commit(world: &World, project: &Path, commits: impl Iterator<Item = Commit>) {
    let data = |text: &str| format!("data {}\n{text}\n", text.len());
    let (mut stream, mut parent) = (String::new(), "from refs/heads/main^0\n");
    for Commit { time, message, files } in commits {
        let head =
            format!("commit refs/heads/main\ncommitter Test <test@example.invalid> {time} +0000");
        write!(stream, "{head}\n{}{}", data(&message), std::mem::take(&mut parent)).unwrap();
        for file in files {
            write!(stream, "M 644 inline {file}\n{}", data(&format!("{file} at {time}\n")))
                .unwrap();
        }
    }
    if !stream.is_empty() {
        Run::new(world.command("git"))
            .args(["fast-import", "--quiet"])
            .dir(project)
            .stdin(stream)
            .ok();
        world.git(project, &["reset", "--quiet", "--hard"]);
    }
}

fn send(world: &World, past: Event) -> Option<Told> {
    // A rewind names a time of the transcript's, which means nothing now.
    if matches!(past.body, Body::Rewind { .. }) {
        return None;
    }
    // Events are ordered by their millisecond, and a hook takes longer than one.
    std::thread::sleep(Duration::from_millis(1));
    let (hook_source, client) = (past.origin.clone(), world.client());
    let event =
        Event { id: ids::ordered(), at: time::now(), hook_source, transcript: None, ..past };
    let Captured { context, items, receipt, .. } = client.post(EVENTS_PATH, &event).unwrap();
    let chosen = receipt.iter().flat_map(|receipt| &receipt.items).filter(|item| item.tier == 2);
    let chosen = chosen.map(|item| item.id.clone()).collect();
    if !items.is_empty() {
        let delivery =
            Delivery { session_id: event.session_id.clone(), at: time::now(), items, receipt };
        client.post::<serde_json::Value>(DELIVERED_PATH, &delivery).unwrap();
    }
    let moment = Receipt::new(&event, "", Vec::new()).moment;
    let prompt = match event.body {
        _ if event.subagent.is_some() && context.is_none() => return None,
        Body::Prompt { text } => Some(text),
        Body::SessionStart { .. } => None,
        _ => context.as_ref().map(|_| None)?,
    };
    Some(Told {
        session: event.session_id,
        moment,
        prompt,
        items: chosen,
        text: context.unwrap_or_default(),
    })
}
