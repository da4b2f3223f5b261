//! Has a model make several card candidates into a few proposals. Nothing changes until the answer
//! is in.

use ctxmgr_core::api::{Distilled, Kind, MOST_DISTILLED};
use serde_json::{Value, json};

use super::disclosure::Disclosure;
use super::error;
use super::model::{self, Answer, Backend, Cause, Failure, Outcome, Question, SMALL_INPUT_BYTES};
use super::proposals::{self, Proposal};
use super::schema::{self, list, object, one_of, string};
use crate::error::{DaemonError, Result};
use crate::policy::Dating;
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Durability, Visibility, learning};

const USUAL_COUNT: usize = 8;
/// The candidates share this many bytes of the question, unless the model may be a local one.
const CONTENT_BYTES: usize = 20_000;
const MAX_CARDS: usize = 5;
const CATEGORIES: [&str; 6] =
    ["architecture", "pattern", "convention", "explanation", "note", "other"];

const TASK: &str = "You turn replies of a coding agent into a few knowledge cards about one \
project. Group the replies that teach the same lasting thing, and write one card for each group: \
a specific title, and content in Markdown that makes sense alone and keeps exact names, paths and \
commands. Add nothing that the replies do not say. Leave out a reply that teaches nothing \
lasting. Give as sources the ids of the replies that a card covers.";

/// The candidates to distil.
pub struct Selection {
    pub visibility: Visibility,
    /// The ids of candidates in one project. Without any, the oldest are taken.
    pub named: Vec<String>,
    pub limit: Option<u32>,
}

/// Asks the model, and stores its proposals in place of the candidates that they cover. Fails if no
/// named candidate may be sent, or if the call fails.
pub async fn run(services: &Services, selection: Selection) -> Outcome<Distilled> {
    let disclosure = Disclosure::take(services).await;
    Backend::chosen(&disclosure.settings)?;
    let candidates = gather(&mut *services.store.read().await?, &disclosure, &selection).await?;
    if candidates.is_empty() && !selection.named.is_empty() {
        let message = "those candidates are decided, excluded, muted or from a dismissed session";
        let error = error(message, "`ctxmgr review list` shows the candidates.");
        return Err(Failure::new(Cause::Outdated, error));
    }
    let Some(project) = candidates.first().map(|first| first.project_id.clone()) else {
        return Ok(Distilled::default());
    };
    let Answer { items, tokens } =
        model::ask(services, &disclosure, &question(&disclosure, &candidates), false).await?;

    let mut tx = services.store.begin(Durability::Synced).await?;
    disclosure.check_nothing_is_forgotten()?;
    let mut unchanged = Vec::new();
    for sent in &candidates {
        let now = memories::by_id(&mut tx, &Visibility::Everything, &sent.memory.id).await?;
        unchanged.push(now.filter(|now| now.memory == sent.memory));
    }
    let mut distilled = Distilled { considered: candidates.len(), tokens, ..Distilled::default() };
    let mut replaced = Vec::new();
    for (_, item) in &items.valid {
        // Somebody has decided about one of them meanwhile, and that stands.
        let Some(sources) = proposals::sources(item, &unchanged) else { continue };
        let memory = proposal(item).into_memory(&sources);
        let memory = disclosure
            .gate
            .memory(project.as_deref(), memory, Dating::Now)
            .map_err(DaemonError::from)?;
        memories::insert(&mut tx, project.as_deref(), &memory).await?;
        distilled.proposed.push(memory.id.clone());
        for source in sources {
            if !replaced.contains(&source.seq) {
                proposals::replace(&mut tx, source).await?;
                replaced.push(source.seq);
            }
        }
    }
    services.store.commit(tx).await?;
    Ok(Distilled { replaced: replaced.len(), ..distilled })
}

async fn gather(
    db: &mut Db,
    disclosure: &Disclosure<'_>,
    selection: &Selection,
) -> Result<Vec<MemoryRow>> {
    let (mut rows, mut most) = (Vec::new(), MOST_DISTILLED);
    for id in &selection.named {
        rows.extend(memories::by_id(db, &Visibility::Everything, id).await?);
    }
    if selection.named.is_empty() {
        rows = learning::card_candidates(db, &selection.visibility).await?;
        most = selection.limit.map_or(USUAL_COUNT, |limit| most.min(limit as usize));
    }
    let mut chosen: Vec<MemoryRow> = Vec::new();
    for row in rows {
        if chosen.len() < most
            && row.memory.draft.is_some()
            && chosen.first().is_none_or(|first| first.project_id == row.project_id)
            && disclosure.may_send(db, &row).await?
        {
            chosen.push(row);
        }
    }
    Ok(chosen)
}

fn question(disclosure: &Disclosure<'_>, candidates: &[MemoryRow]) -> Question {
    let may_be_local =
        model::backend_name(&disclosure.settings).is_some_and(|it| it == "openai-compatible");
    let share = if may_be_local { SMALL_INPUT_BYTES } else { CONTENT_BYTES } / candidates.len();
    let replies = candidates.iter().enumerate().map(|(index, MemoryRow { memory, .. })| {
        let draft = memory.draft.clone().unwrap_or_default();
        let content = draft.content.as_ref().unwrap_or(&memory.content);
        let title = disclosure.shown(&draft.title, 200);
        let reply = disclosure.shown(content, share.saturating_sub(title.len()));
        json!({"id": schema::label(index), "title": title, "reply": reply})
    });
    let card = object([
        ("title", string(120)),
        ("content", string(6000)),
        ("category", one_of(CATEGORIES)),
        ("tags", list(string(40), 0, 8)),
        ("sources", schema::sources(candidates.len())),
    ]);
    Question {
        task: TASK,
        data: json!({"replies": replies.collect::<Vec<_>>()}),
        schema: object([("cards", list(card, 0, MAX_CARDS))]),
    }
}

fn proposal(item: &Value) -> Proposal {
    let field = |name: &str| item[name].as_str().unwrap_or_default().to_owned();
    Proposal {
        kind: Kind::Card,
        title: field("title"),
        content: field("content"),
        category: field("category"),
        tags: serde_json::from_value(item["tags"].clone()).unwrap_or_default(),
    }
}
