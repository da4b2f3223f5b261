//! Erases from the database what a tombstone covers, and what was derived from that.

use std::collections::{BTreeSet, HashMap, HashSet};

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::details;
use ctxmgr_core::event::Body;
use ctxmgr_core::text::one_line;

use super::{Remainder, backups};
use crate::analysis::events::{content_keys, label};
use crate::analysis::lineage::wording_of;
use crate::analysis::plan;
use crate::error::Result;
use crate::features::learning::proposals;
use crate::features::tasks::{handover, work};
use crate::features::{conclusions, disagreements};
use crate::policy::{Class, Descriptor, PhraseHash, Rule, Tombstone, mark};
use crate::search::index;
use crate::services::Services;
use crate::store::erase::Reach;
use crate::store::events::{self, EventRow};
use crate::store::memories::{self, MemoryRow};
use crate::store::{self, Durability, Tx, Visibility, erase, fixes, replicas, sessions, turns};

/// This many records are read at a time.
const PAGE: usize = 200;
const MAX_EXAMPLES: usize = 20;
/// A shorter reply may well have been given to other prompts too.
const DISTINCTIVE_BYTES: usize = 40;

/// What one purge has erased.
#[derive(Default)]
pub struct Purged {
    pub events: u64,
    pub memories: u64,
    /// The number of revisions, set-aside lines, messages, metadata fields, projects and profile
    /// fields.
    pub others: u64,
    /// The kind, id and title of the first few memories.
    pub examples: Vec<String>,
    pub remainder: Remainder,
    /// The sessions that lost something, with the times of their lost events and whether each
    /// was talk.
    touched: HashMap<String, Vec<(i64, bool)>>,
    /// The observations that went, or lost one of their events.
    turns: HashSet<String>,
    proposals: Vec<MemoryRow>,
    /// The projects that lost a saved memory.
    lost_knowledge: HashSet<String>,
    /// The projects that lost a memory or an event. `None` stands for a global one, or one of no
    /// project.
    losers: HashSet<Option<String>>,
}

impl Purged {
    /// Returns the number of all erased records.
    pub fn count(&self) -> u64 {
        self.events + self.memories + self.others
    }
}

/// Erases what a tombstone covers, and adds to the tombstone what it takes to recognise the erased
/// things later. `reach` gains the session of a turn that is erased by its id.
pub async fn purge(
    services: &Services,
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    reach: &mut Reach,
    remainder: Remainder,
) -> Result<Purged> {
    let mut purged = Purged { remainder, ..Purged::default() };
    sweep_memories(tx, tombstone, reach, &mut purged).await?;
    sweep_events(tx, tombstone, reach, &mut purged).await?;
    sweep_observations(tx, tombstone, &mut purged).await?;
    sweep_conclusions(tx, tombstone, &mut purged).await?;
    sweep_proposals(tx, tombstone, &mut purged).await?;
    sweep_fixes(tx, tombstone, &mut purged).await?;
    sweep_set_aside(tx, tombstone, &mut purged).await?;
    let within = erase::sessions_within(tx, reach).await?;
    let sessions: BTreeSet<String> =
        within.into_iter().chain(purged.touched.keys().cloned()).collect();
    super::injections::sweep(tx, tombstone, &sessions).await?;
    let is_touched = |id: &str| purged.touched.contains_key(id);
    let erased = super::agents::sweep(tx, tombstone, &sessions, is_touched).await?;
    purged.others += erased;
    for id in &sessions {
        sweep_session(services, tx, tombstone, id, purged.touched.contains_key(id)).await?;
    }
    purged.others += super::projects::sweep(tx, tombstone, &mut purged.remainder).await?;
    // The other records are not counted by project.
    purged.losers.extend((purged.others > 0).then_some(None));
    super::injections::sweep_notices(tx, &purged.losers).await?;
    Ok(purged)
}

/// Brings a database that was restored, or that crashed while forgetting, up to date.
pub async fn reapply(services: &Services) -> Result<()> {
    if services.tombstones.all().is_empty() {
        return Ok(());
    }
    let mut tx = services.store.begin(Durability::Synced).await?;
    if apply_tombstones(services, &mut tx, None, false).await? {
        // The crash may have come before the backups, and a migration may just have made one.
        let _lock = backups::lock(&services.home).await?;
        backups::scrub(services, None).await?;
    }
    services.store.commit(tx).await?;
    // A crash may have come between an erasure and the emptying of the log.
    services.store.wipe_log().await.map(drop)
}

/// Purges by each tombstone that is new to this database. Returns false if none is. `latest` is
/// the reach of the newest one, if that is known.
pub(super) async fn apply_tombstones(
    services: &Services,
    tx: &mut Tx,
    latest: Option<&Reach>,
    is_backup: bool,
) -> Result<bool> {
    let tombstones = services.tombstones.all().clone();
    let (count, mut any) = (tombstones.len(), false);
    for (place, mut tombstone) in tombstones.into_iter().enumerate() {
        if erase::claim_tombstone(tx, &tombstone.id).await? {
            let mut reach = latest.filter(|_| place + 1 == count).cloned().unwrap_or_default();
            if is_backup && tombstone.rules.first().is_none_or(|rule| rule.id.is_some()) {
                // The backup is older than the tombstone, whatever the clocks say of its records.
                tombstone.at = i64::MAX;
            }
            purge(services, tx, &mut tombstone, &mut reach, Remainder::default()).await?;
            any = true;
        }
    }
    if any {
        index::erase_outdated(tx).await?;
    }
    Ok(any)
}

fn window(observation: &Memory) -> (i64, i64) {
    (observation.get(details::STARTED_AT).unwrap_or(observation.created), observation.created)
}

fn picks_by_id(tombstone: &Tombstone, descriptor: &Descriptor) -> bool {
    tombstone.rules.iter().any(|rule| rule.id.is_some() && rule.covers(descriptor))
}

/// Returns the rules that erase an observation's words from its turn's events, and from any later
/// list of past turns.
fn rules_for_turn(observation: &Memory) -> Vec<Rule> {
    let Some(session) = &observation.session_id else { return Vec::new() };
    let talk = Rule { class: Class::Talk, session: Some(mark(session)), ..Rule::default() };
    let (from, until) = window(observation);
    let mut rules = vec![Rule { from: Some(from), until: Some(until), ..talk.clone() }];
    if observation.content.len() >= DISTINCTIVE_BYTES {
        rules.push(Rule { needle: Some(PhraseHash::new(&observation.content)), ..talk });
    }
    rules
}

async fn remove(
    tx: &mut Tx,
    row: &MemoryRow,
    tombstone: &mut Tombstone,
    purged: &mut Purged,
) -> Result<()> {
    let memory = &row.memory;
    for revision in memories::revisions(tx, row.seq).await? {
        tombstone.remember(&Descriptor::memory(row.project_id.as_deref(), &revision));
    }
    memories::remove(tx, row).await?;
    match tombstone.is_local(row.project_id.as_deref()) {
        true => replicas::drop_removal(tx, &memory.id).await?,
        false => replicas::note_forgetting(tx, &memory.id).await?,
    }
    purged.memories += 1;
    purged.losers.insert(row.project_id.clone().filter(|_| !memory.is_global));
    purged.lost_knowledge.extend(row.project_id.clone().filter(|_| memory.kind.is_curated()));
    if purged.examples.len() < MAX_EXAMPLES {
        purged.examples.push(format!(
            "{} {}: {}",
            memory.kind,
            memory.id,
            one_line(&memory.title, 60)
        ));
    }
    if let Some(session) = &memory.session_id {
        purged.touched.entry(session.clone()).or_default();
    }
    if memory.proposed_kind().is_some() {
        purged.proposals.push(row.clone());
    } else if memory.kind == Kind::Observation {
        purged.turns.insert(memory.id.clone());
        turns::unclaim(tx, memory.session_id.as_deref(), &memory.content).await?;
    }
    tombstone.remember(&Descriptor::memory(row.project_id.as_deref(), memory));
    Ok(())
}

async fn sweep_memories(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    reach: &mut Reach,
    purged: &mut Purged,
) -> Result<()> {
    for seqs in erase::memories_within(tx, reach).await?.chunks(PAGE) {
        let rows = memories::by_seqs(tx, seqs).await?;
        // The memory with the selected id goes first, so that its copies are known by its wording.
        let mut rows: Vec<_> = seqs.iter().filter_map(|seq| rows.get(seq)).collect();
        rows.sort_by_key(|row| reach.id.as_ref() != Some(&row.memory.id));
        for row in rows {
            let (project, memory) = (row.project_id.as_deref(), &row.memory);
            let descriptor = Descriptor::memory(project, memory);
            if !tombstone.covers(&descriptor) {
                purged.remainder.pass_memory(row, &descriptor);
                purged.others += sweep_revisions(tx, row, tombstone, &mut purged.remainder).await?;
                continue;
            }
            if memory.kind == Kind::Observation && picks_by_id(tombstone, &descriptor) {
                tombstone.rules.extend(rules_for_turn(memory));
                if reach.id.is_some() {
                    reach.session.clone_from(&memory.session_id);
                }
            }
            remove(tx, row, tombstone, purged).await?;
        }
    }
    Ok(())
}

/// Erases the revisions that hold a phrase, which may have been edited out of the current text.
async fn sweep_revisions(
    tx: &mut Tx,
    row: &MemoryRow,
    tombstone: &Tombstone,
    remainder: &mut Remainder,
) -> Result<u64> {
    let mut count = 0;
    if row.memory.revision > 1 && tombstone.rules.iter().any(|rule| rule.needle.is_some()) {
        for revision in memories::revisions(tx, row.seq).await? {
            let descriptor = Descriptor::memory(row.project_id.as_deref(), &revision);
            if tombstone.covers(&descriptor) {
                if replicas::is_travelling(tx, &row.memory).await? {
                    let wording = wording_of(&revision);
                    replicas::change(tx, row, |lineage| lineage.erased.extend([wording])).await?;
                }
                erase::revision(tx, row.seq, revision.revision).await?;
                count += 1;
            } else {
                remainder.pass_fields(&descriptor);
            }
        }
    }
    Ok(count)
}

async fn sweep_events(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    reach: &Reach,
    purged: &mut Purged,
) -> Result<()> {
    // An observation that holds a phrase is found by it, and the others can stay.
    let by_phrase = tombstone.rules.first().is_some_and(|rule| rule.needle.is_some());
    for seqs in erase::events_within(tx, reach).await?.chunks(PAGE) {
        let mut covered = Vec::new();
        for row in &events::by_seqs(tx, seqs).await? {
            let descriptor = Descriptor::event(row.project_id.as_deref(), &row.event);
            if !tombstone.covers(&descriptor) {
                purged.remainder.pass(&descriptor);
                continue;
            }
            if picks_by_id(tombstone, &descriptor) {
                // A line of the old scripts may return under another id.
                tombstone.remember(&descriptor);
                purged.events += remove_start(tx, row, tombstone).await?;
            }
            if tombstone.rules.iter().any(|rule| rule.id.is_some()) {
                // Its transcript has it under another id and time.
                let content_key = content_keys(&row.event).into_iter().next();
                tombstone.marks.extend(content_key.as_deref().map(mark));
            }
            covered.push(row.seq);
            purged.events += 1;
            purged.losers.insert(row.project_id.clone());
            let lost = purged.touched.entry(row.event.session_id.clone()).or_default();
            let is_talk = descriptor.class == Class::Talk;
            match row.event.body {
                Body::SessionStart { .. } | Body::SessionEnd { .. } => {}
                _ if is_talk && by_phrase => {}
                _ => lost.push((row.event.at, is_talk)),
            }
        }
        erase::events(tx, &covered).await?;
    }
    Ok(())
}

/// Erases the event that announced a tool call, since that has the call's input too.
async fn remove_start(tx: &mut Tx, end: &EventRow, tombstone: &mut Tombstone) -> Result<u64> {
    let Some(start) = events::start_of(tx, end.seq).await? else { return Ok(0) };
    tombstone.remember(&Descriptor::event(start.project_id.as_deref(), &start.event));
    erase::events(tx, &[start.seq]).await.map(|()| 1)
}

/// Erases an observation with its prompt or reply, and a candidate or plan with its tool calls.
async fn sweep_observations(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    purged: &mut Purged,
) -> Result<()> {
    for (session, lost) in purged.touched.clone() {
        for memory in
            memories::of_session(tx, &session, Kind::Observation, u32::MAX as usize).await?
        {
            let (from, until) = window(&memory);
            let mut within = lost.iter().filter(|(at, _)| (from..=until).contains(at));
            if within.clone().next().is_some() {
                purged.turns.insert(memory.id.clone());
            }
            let has_evidence = memory.draft.is_some()
                || memory.category == plan::CATEGORY
                || proposals::is_replaced(&memory);
            if !memory.pinned
                && within.any(|(_, is_talk)| *is_talk || has_evidence)
                && let Some(row) = memories::by_id(tx, &Visibility::Everything, &memory.id).await?
            {
                remove(tx, &row, tombstone, purged).await?;
            }
        }
    }
    Ok(())
}

/// Erases a conclusion with any prompt or reply of its discussion, and the question about a
/// disagreement with either of its memories.
async fn sweep_conclusions(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    purged: &mut Purged,
) -> Result<()> {
    for (session, lost) in purged.touched.clone() {
        let talk: Vec<i64> =
            lost.iter().filter(|(_, is_talk)| *is_talk).map(|(at, _)| *at).collect();
        for row in
            conclusions::during(tx, &session, &talk).await?.iter().filter(|row| !row.memory.pinned)
        {
            remove(tx, row, tombstone, purged).await?;
        }
    }
    for project in std::mem::take(&mut purged.lost_knowledge) {
        disagreements::drop_outdated(tx, Some(&project)).await?;
    }
    Ok(())
}

/// Erases a model's proposal with any part of a turn that it was drawn from, whatever its wording.
async fn sweep_proposals(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    purged: &mut Purged,
) -> Result<()> {
    for row in proposals::drawn_from(tx, &purged.turns).await? {
        remove(tx, &row, tombstone, purged).await?;
    }
    proposals::restore_candidates(tx, &purged.proposals).await
}

/// Erases a fix with any of the events that it was made from.
async fn sweep_fixes(tx: &mut Tx, tombstone: &mut Tombstone, purged: &mut Purged) -> Result<()> {
    for session in purged.touched.clone().keys() {
        for row in fixes::orphaned(tx, session).await? {
            if !row.memory.pinned {
                remove(tx, &row, tombstone, purged).await?;
            }
        }
    }
    Ok(())
}

async fn sweep_set_aside(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    purged: &mut Purged,
) -> Result<()> {
    let mut after = 0;
    while let rows @ [.., last] = &erase::set_aside_page(tx, after).await?[..] {
        after = last.0;
        for (rowid, at, reason, text) in rows {
            let id = ["\"sessionId\":", "\"session_id\":"]
                .iter()
                .find_map(|key| text.split_once(key)?.1.split('"').nth(1));
            let session = sessions::get(tx, id.unwrap_or_default()).await?;
            let project = session.as_ref().and_then(|session| session.project_id.as_deref());
            let unescaped = text.replace("\\n", "\n").replace("\\\"", "\"").replace("\\\\", "\\");
            let descriptor = Descriptor {
                project,
                session: id,
                texts: vec![reason, text, &unescaped],
                ..Descriptor::new(Class::History, *at)
            };
            if tombstone.covers(&descriptor) {
                erase::set_aside_line(tx, *rowid).await?;
                tombstone.marks.insert(mark(text));
                purged.others += 1;
            }
        }
    }
    Ok(())
}

/// Removes a session if it is covered and empty, or else rebuilds what it derives from lost events.
async fn sweep_session(
    services: &Services,
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    id: &str,
    is_touched: bool,
) -> Result<()> {
    let Some(mut session) = sessions::get(tx, id).await? else { return Ok(()) };
    for transcript in turns::transcripts(tx, session.seq).await? {
        let open = &transcript.open_turn;
        let began = open.from.unwrap_or(session.started_at);
        if is_touched
            || tombstone.covers(&Descriptor::turn(&session.provenance(), &open.turn, began))
        {
            turns::save_transcript(tx, transcript, None, false).await?;
        }
    }
    let covered = tombstone.covers(&session.descriptor());
    if !covered && !is_touched {
        return Ok(());
    }
    let snapshot = memories::by_id(tx, &Visibility::Everything, &work::automatic_id(id)).await?;
    if let Some(row) = &snapshot {
        memories::remove(tx, row).await?;
        tombstone.remember(&Descriptor::memory(row.project_id.as_deref(), &row.memory));
    }
    store::conclusions::drop_requests(tx, session.seq).await?;
    session.event_count = erase::events_left(tx, session.seq).await?;
    let talk = events::first_and_latest_talk(tx, session.seq).await?;
    session.label = talk.iter().find_map(label).unwrap_or_default();
    if covered && session.event_count == 0 {
        // Its events may return from a place that does not name their project.
        let (mark, until) = (Some(mark(id)), Some(session.last_activity_at));
        tombstone.rules.push(Rule {
            class: Class::History,
            session: mark,
            until,
            ..Rule::default()
        });
        if session.dismissed_at.is_none() {
            return erase::session(tx, session.seq).await;
        }
    }
    if snapshot.is_some() {
        handover::store_snapshot(services, tx, &mut session).await?;
    }
    sessions::save(tx, &mut session).await
}
