//! Chooses tier 2: the one or two memories that fit a prompt, and none when nothing does.

use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::details;

use super::compose::Item;
use super::excerpt::{Quote, question};
use super::relevance::{self, Need, Scored};
use crate::analysis::errors::cause;
use crate::analysis::language::{Intent, Request};
use crate::error::Result;
use crate::features::staleness::{self, Requester};
use crate::features::tasks;
use crate::search::{self, Match, SearchEngine};
use crate::store::filter::Filter;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, memories};

const MAX_JUDGED: usize = 5;
/// A prompt with this many words of subject brings its own facts, which are newer than any reply's.
const DETAILED_WORDS: usize = 18;
const CORRECTION_CHARS: usize = 160;
/// Of a longer prompt, what was pasted would outweigh what was asked.
const LONG_PROMPT_BYTES: usize = 1_000;

/// A prompt, with its session and the time that its search may take.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub text: &'a str,
    pub request: &'a Request,
    pub session: Option<&'a SessionRow>,
    pub timeout: Duration,
}

impl Asked<'_> {
    async fn need(&self, db: &mut Db) -> Result<Option<Need>> {
        let request = self.request;
        match request.intent {
            Intent::Steering | Intent::Command | Intent::Recap => return Ok(None),
            Intent::Chore => return Ok(Some(Need::Rules)),
            Intent::FollowUp | Intent::Paste | Intent::Standalone => {}
        }
        let tasks = match self.session {
            Some(session) => tasks::story(db, session, tasks::RECENT_TURNS).await?.tasks,
            None => Vec::new(),
        };
        let opens_task = tasks.last().is_none_or(|task| task.turns.len() == 1);
        let is_first = opens_task && tasks.len() <= 1;
        Ok(Some(match request.intent {
            Intent::FollowUp | Intent::Paste if !is_first => Need::CloseNotes,
            _ if request.subject.len() >= DETAILED_WORDS => Need::Notes,
            _ if opens_task || request.asks_for_knowledge() => Need::Anything,
            _ => Need::Notes,
        }))
    }

    fn searched(&self) -> String {
        if self.text.len() <= LONG_PROMPT_BYTES {
            return self.text.to_owned();
        }
        format!("{}\n{}", self.request.text, self.request.pasted.as_deref().unwrap_or_default())
    }

    /// Returns whether the memory can be of use to this session at all.
    fn could_use(&self, memory: &Memory) -> bool {
        let own = self.session.filter(|session| memory.session_id.as_ref() == Some(&session.id));
        let is_usable = match memory.kind {
            // What is still in the model's context need not be told again.
            Kind::Observation if own.is_some_and(|own| own.compacted_at < Some(memory.created)) => {
                false
            }
            Kind::Observation => question(memory).is_none_or(|asked| {
                // In another language, a chore shows only as a statement without files.
                let may_be_chore = asked.intent == Intent::Standalone
                    && !asked.is_english()
                    && !asked.is_question
                    && memory.files.is_empty();
                !may_be_chore && !matches!(asked.intent, Intent::Chore | Intent::Recap)
            }),
            Kind::Fix => cause::is_in(memory, self.text),
            _ => true,
        };
        is_usable && memory.is_injectable() && !memory.has(details::REPLACED_BY)
    }
}

/// Returns the items that are close enough to a prompt, quoted to fit in about `tokens`.
pub async fn close_matches(
    engine: &SearchEngine,
    db: &mut Db,
    filter: Filter<'_>,
    folder: Option<&Path>,
    asked: Asked<'_>,
    tokens: usize,
) -> Result<Vec<Item>> {
    let Some(need) = asked.need(db).await? else { return Ok(Vec::new()) };
    let prompt = asked.searched();
    let filter = Filter { kinds: need.kinds(), ..filter };
    let mut ranking =
        search::search(engine, db, &filter, &prompt, MAX_JUDGED, asked.timeout).await?;
    ranking.matches.retain(|found| asked.could_use(&found.row.memory));
    // Earlier turns that asked the same thing must not crowd out the note that answers it.
    let curated = ranking.matches.iter().position(|found| found.row.memory.kind.is_curated());
    if let Some(place) = curated.filter(|place| *place >= MAX_JUDGED) {
        ranking.matches.swap(place, MAX_JUDGED - 1);
    }
    // Staleness only orders these: a stale note with its warning is worth more than a poor match.
    ranking.matches.truncate(MAX_JUDGED);
    staleness::demote_stale(db, folder, Requester::Hook, &mut ranking.matches).await?;

    let query = &ranking.query;
    // Two items with their titles and sources fit the budget, at four bytes a token.
    let width = |place: usize| if place == 0 { tokens * 2 } else { tokens * 6 / 5 };
    let judge = |(place, found): (usize, Match)| {
        let closest = found.closeness.as_ref().map(|closeness| closeness.piece.clone());
        let quote = Quote::of(&found.row.memory, query, closest, width(place))?;
        Some(Scored::new(found, quote, query, &prompt))
    };
    let (notes, replies): (Vec<_>, Vec<_>) = (ranking.matches.into_iter().enumerate())
        .partition(|(_, found)| found.row.memory.kind.is_curated());
    let notes = notes.into_iter().filter_map(&judge).collect();
    let mut close = relevance::close_notes(notes, need, asked.request, ranking.searched);
    // A reply that is only the second best is seldom of use.
    if let Some(mut reply) = replies.into_iter().find_map(judge) {
        let later =
            memories::count_later(db, &reply.found.row, relevance::MAX_LATER_REPLIES).await?;
        if relevance::is_close_reply(&reply, later) {
            reply.quote.text += &correction(db, &reply.found.row.memory).await?.unwrap_or_default();
            close.push(reply);
        }
    }
    Ok(relevance::few(close).into_iter().map(item).collect())
}

/// Returns a line with what the person said next, if that may have made the reply untrue.
async fn correction(db: &mut Db, reply: &Memory) -> Result<Option<String>> {
    let Some(session) = sessions::get(db, reply.session_id.as_deref().unwrap_or_default()).await?
    else {
        return Ok(None);
    };
    let story = tasks::story(db, &session, tasks::RECENT_TURNS).await?;
    let said = story.correction(reply.created).map(|request| request.brief(CORRECTION_CHARS));
    Ok(said.map(|said| format!("\nThis may be outdated, since the user then said: \"{said}\"")))
}

fn item(Scored { found, quote, reason, .. }: Scored) -> Item {
    let head = Memory { title: quote.title, content: String::new(), ..found.row.memory };
    Item::memory(&head, &quote.text, 2, reason).noted(found.caution)
}
