//! Finding memories, and choosing what a session is told.

pub mod compose;
pub mod leases;
mod query;
pub mod receipt;
pub mod terms;

use std::collections::HashSet;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::settings::{MAX_CARDS, Settings, TIER1_TOKENS, TIER2_TOKENS};

use crate::fault::Result;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::ProjectRow;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Reach, index};
use compose::{Frame, Item};
pub use query::{Query, has_subject};

const TOP_TOOL_HINTS: usize = 5;
const PROMPT_CANDIDATES: u32 = 8;
const EXCERPT_BYTES: usize = 480;

/// The best matches for any text, each with its score as a share of the best.
pub async fn search(
    db: &mut Db,
    reach: &Reach,
    kinds: &[Kind],
    text: &str,
    limit: u32,
) -> Result<(Query, Vec<(MemoryRow, f64)>)> {
    let terms = query::candidate_terms(text);
    let words: Vec<&str> = terms.iter().map(|term| term.text.as_str()).collect();
    let (frequencies, total) = index::frequencies(db, &words).await?;
    let query = Query::new(terms, &frequencies, total);
    let mut hits = index::matches(db, reach, kinds, &query.searched(), limit).await?;
    let best = hits.first().map_or(1.0, |hit| hit.1.max(f64::MIN_POSITIVE));
    hits.iter_mut().for_each(|hit| hit.1 /= best);
    Ok((query, hits))
}

/// What a session could be told at one moment.
pub struct Injection {
    frame: Frame,
    pub items: Vec<Item>,
    /// Tier 1 items that found no room.
    left_out: usize,
}

impl Injection {
    /// Tier 1 is always chosen as for a new session and then reduced by what was `given`, so
    /// that the items left out do not trickle in with every later prompt.
    pub async fn choose(
        db: &mut Db,
        settings: &Settings,
        project: Option<&ProjectRow>,
        prompt: Option<&str>,
        session: Option<&SessionRow>,
        given: &HashSet<String>,
    ) -> Result<Self> {
        let frame = Frame::new(project.map(|project| project.name.as_str()));
        if project.is_some_and(|project| !project.profile.context_enabled) {
            return Ok(Self { frame, items: Vec::new(), left_out: 0 });
        }
        let most_cards = settings.number(&MAX_CARDS);
        let room = frame.room(settings.number(&TIER1_TOKENS));
        let (candidates, total) = standing(db, project, room).await?;
        let mut items = compose::fit(candidates, room, most_cards);
        let left_out = total - items.len();
        items.retain(|item| !given.contains(&item.key) && !given.contains(item.whole_key()));

        if let Some(prompt) = prompt {
            let mut matches = close_matches(db, project, session, prompt).await?;
            matches
                .retain(|m| !given.contains(&m.key) && items.iter().all(|item| item.key != m.key));
            let cards = items.iter().filter(|item| item.is_card).count();
            let room = frame.room(settings.number(&TIER2_TOKENS));
            let mut matches = compose::fit(matches, room, most_cards - cards);
            matches
                .retain(|m| !given.contains(&m.key) && items.iter().all(|item| item.key != m.key));
            items.extend(matches);
        }
        Ok(Self { frame, items, left_out })
    }

    /// Puts items before and after the chosen ones, then drops from the end what the host's
    /// limit has no room for.
    pub fn surround(&mut self, before: Vec<Item>, after: Vec<Item>) {
        self.items.splice(0..0, before);
        self.items.extend(after);
        // One host counts bytes.
        while self.text().len() > INJECTED_CHARS {
            self.left_out += usize::from(self.items.pop().is_some_and(|item| item.tier == 1));
        }
    }

    pub fn text(&self) -> String {
        let has_tier_1 = self.items.iter().any(|item| item.tier == 1);
        self.frame.render(&self.items, if has_tier_1 { self.left_out } else { 0 })
    }

    pub fn keys(&self) -> Vec<String> {
        self.items.iter().map(|item| item.key.clone()).collect()
    }
}

/// Tier 1's candidates in order of importance, and how many there are in all.
async fn standing(
    db: &mut Db,
    project: Option<&ProjectRow>,
    room: usize,
) -> Result<(Vec<Item>, usize)> {
    let profile = project.map(|project| project.profile.clone()).unwrap_or_default();
    let mut statements =
        vec![("custom-instruction", "Custom instruction", profile.custom_instruction)];
    if profile.include_project_context {
        statements.extend([
            ("goals", "Goals", profile.goals),
            ("conventions", "Conventions", profile.conventions),
            ("key-files", "Key files", profile.key_files.join(", ")),
        ]);
    }
    let mut items: Vec<Item> = statements
        .into_iter()
        .filter(|(_, _, content)| !content.trim().is_empty())
        .map(|(id, label, content)| Item::statement(id, label, &content, room))
        .collect();

    let (rows, total) = memories::standing(db, project.map(|project| project.id.as_str())).await?;
    let total = items.len() + total as usize;
    let mut hints = 0;
    for MemoryRow { memory, .. } in rows {
        let reason = match &memory {
            Memory { selected: true, .. } => "selected",
            Memory { pinned: true, .. } => "pinned",
            Memory { kind: Kind::Convention, .. } => "confirmed convention",
            _ if hints == TOP_TOOL_HINTS => break,
            _ => {
                hints += 1;
                "tool hint"
            }
        };
        let item = Item::memory(&memory, &memory.content, 1, reason.to_owned());
        items.push(if item.is_card && !profile.include_full_content {
            item.briefly()
        } else {
            item
        });
    }
    Ok((items, total))
}

async fn close_matches(
    db: &mut Db,
    project: Option<&ProjectRow>,
    session: Option<&SessionRow>,
    prompt: &str,
) -> Result<Vec<Item>> {
    let reach = Reach::Project(project.map(|project| project.id.clone()));
    // A snapshot is one session's state, and reaches others only as a labelled offer.
    let kinds: Vec<Kind> =
        Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Snapshot).collect();
    let (query, mut hits) = search(db, &reach, &kinds, prompt, PROMPT_CANDIDATES).await?;
    let is_in_context = |memory: &Memory| {
        let own = session.filter(|session| memory.session_id.as_ref() == Some(&session.id));
        memory.kind == Kind::Observation
            && own.is_some_and(|own| own.compacted_at < Some(memory.created))
    };
    hits.retain(|(row, _)| {
        row.memory.is_injectable()
            && !is_in_context(&row.memory)
            && !row.memory.details.contains_key("replacedBy")
    });
    let item = |(MemoryRow { memory, .. }, _): (MemoryRow, f64)| {
        let excerpt = query.excerpt(&memory.content, EXCERPT_BYTES);
        let labels = [&memory.tags[..], &memory.files].concat().join(" ");
        let shared = query.close_match(&memory.title, &format!("{excerpt} {labels}"))?;
        let mut words: Vec<&str> =
            shared.iter().take(6).map(|term| &prompt[term.span.clone()]).collect();
        words.dedup();
        Some(Item::memory(&memory, &excerpt, 2, format!("matches {}", words.join(", "))))
    };
    Ok(hits.into_iter().filter_map(item).collect())
}
