//! Chooses tier 2: the one or two memories that fit a prompt, and none when nothing does.

use std::path::Path;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::text::estimate_tokens;

use super::compose::Item;
use super::excerpt::{Quote, question};
use super::precedent::{Current, Setting};
use super::relevance::{self, Need, Scored};
use crate::analysis::errors::cause;
use crate::analysis::language::{Intent, Request};
use crate::error::Result;
use crate::features::host_notes::Loaded;
use crate::features::staleness::{self, Requester};
use crate::features::{conclusions, disagreements, tasks};
use crate::search::{self, Match, SearchEngine};
use crate::store::filter::Filter;
use crate::store::memories::MemoryRow;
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
    pub session: &'a SessionRow,
    pub timeout: Duration,
    pub git_timeout: Duration,
    /// What the session's host has loaded by itself.
    pub loaded: &'a Loaded,
}

impl Asked<'_> {
    async fn need(&self, db: &mut Db) -> Result<Option<Need>> {
        let request = self.request;
        match request.intent {
            Intent::Steering | Intent::Command | Intent::Recap => return Ok(None),
            Intent::Chore => return Ok(Some(Need::Rules)),
            Intent::FollowUp | Intent::Paste | Intent::Standalone => {}
        }
        let tasks = tasks::story(db, self.session, tasks::RECENT_TURNS).await?.tasks;
        let opens_task = tasks.last().is_none_or(|task| task.turns.len() == 1);
        let is_first = opens_task && tasks.len() <= 1;
        Ok(Some(match request.intent {
            Intent::FollowUp | Intent::Paste if !is_first => Need::CloseNotes,
            _ if request.is_about_work_at_hand() => Need::Notes,
            _ if !opens_task && !request.asks_for_knowledge() => Need::Notes,
            _ if request.subject.len() >= DETAILED_WORDS => Need::Precedents,
            _ => Need::Anything,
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
        let own =
            Some(self.session).filter(|session| memory.session_id.as_ref() == Some(&session.id));
        let is_usable = match memory.kind {
            // What is still in the model's context need not be told again.
            Kind::Observation if own.is_some_and(|own| own.compacted_at < Some(memory.created)) => {
                false
            }
            // A session knows what it has settled itself.
            Kind::Conclusion => own.is_none(),
            Kind::Commit => memory.created < self.session.started_at,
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
        is_usable && disagreements::is_told(memory) && !self.loaded.includes(memory)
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
    let (filter, began) = (Filter { kinds: need.kinds(), ..filter }, Instant::now());
    let mut ranking =
        search::search(engine, db, &filter, &prompt, MAX_JUDGED, asked.timeout).await?;
    ranking.matches.retain(|found| asked.could_use(&found.row.memory));
    // Earlier turns that asked the same thing must not crowd out the note that answers it.
    let curated = ranking.matches.iter().position(|found| found.row.memory.kind.is_curated());
    if let Some(place) = curated.filter(|place| *place >= MAX_JUDGED) {
        ranking.matches.swap(place, MAX_JUDGED - 1);
    }
    ranking.matches.truncate(MAX_JUDGED);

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
    let setting =
        Setting { engine, visibility: filter.visibility, folder, git_timeout: asked.git_timeout };
    let mut precedent = None;
    if matches!(need, Need::Precedents | Need::Anything) {
        let timeout = asked.timeout.saturating_sub(began.elapsed());
        precedent = setting.closest(db, &prompt, timeout, |memory| asked.could_use(memory)).await?;
    }
    // A reply that is only the second best is seldom of use.
    if precedent.is_none()
        && let Some(mut reply) = replies.into_iter().find_map(judge)
    {
        let later =
            memories::count_later(db, &reply.found.row, relevance::MAX_LATER_REPLIES).await?;
        if relevance::is_close_reply(&reply, later) {
            // A reply in the middle of a discussion may be the very thing that was rejected.
            match overruling(db, &reply.found.row.memory).await? {
                Some(row) => {
                    // An edit has moved a conclusion's date past the end of its discussion.
                    let is_told = row.memory.revision == 1 && asked.could_use(&row.memory);
                    precedent = is_told.then_some((row, reply.reason));
                }
                None => {
                    reply.quote.text +=
                        &correction(db, &reply.found.row.memory).await?.unwrap_or_default();
                    close.push(reply);
                }
            }
        }
    }

    demote_stale(db, folder, &mut close).await?;

    let overriding = disagreements::overriding(db, filter.visibility.binds().1).await?;
    let (mut items, mut room) = (Vec::<Item>::new(), tokens);
    let candidates = relevance::few(close)
        .into_iter()
        .map(|it| (it.found.row.clone(), it.reason.clone(), Some(it)));
    for (row, reason, scored) in
        candidates.chain(precedent.map(|(row, reason)| (row, reason, None)))
    {
        if items.len() == relevance::MAX_ITEMS {
            break;
        }
        let current = match overriding.get(&row.memory.id) {
            Some(newer) => Current { row: newer.clone(), amended: Some(row.memory) },
            None => setting.current(db, row, scored.as_ref().map(|it| &*it.quote.text)).await?,
        };
        let is_known = current.amended.is_some() && !asked.could_use(&current.row.memory);
        let item = match scored.filter(|_| current.amended.is_none()) {
            Some(scored) => item(scored),
            None => current.item(query, reason, room),
        };
        if !is_known && items.iter().all(|other| other.id != item.id) {
            room = room.saturating_sub(estimate_tokens(&item.text));
            items.push(item);
        }
    }
    Ok(items)
}

/// Warns of the stale ones and ranks them lower. Only what is close enough is assessed, since that
/// may have to wait for git.
async fn demote_stale(db: &mut Db, folder: Option<&Path>, close: &mut [Scored]) -> Result<()> {
    let rows = close.iter().map(|it| &it.found.row).collect();
    let assessments = staleness::assess_all(db, folder, Requester::Hook, rows).await?;
    for (Scored { found, .. }, assessment) in close.iter_mut().zip(assessments) {
        (found.score, found.caution) = (found.score * assessment.weight(), assessment.note());
    }
    let is_reply = |it: &Scored| !it.found.row.memory.kind.is_curated();
    close.sort_by(|a, b| {
        is_reply(a).cmp(&is_reply(b)).then(b.found.score.total_cmp(&a.found.score))
    });
    Ok(())
}

/// Returns the conclusion of the discussion that a reply was part of, if that went on after it.
async fn overruling(db: &mut Db, reply: &Memory) -> Result<Option<MemoryRow>> {
    let session = reply.session_id.as_deref().unwrap_or_default();
    let mut found = conclusions::during(db, session, &[reply.created]).await?;
    Ok(found.pop().filter(|row| row.memory.updated > reply.created))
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
