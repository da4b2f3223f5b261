//! Asks a model for the conventions, working notes and tool hints in one batch of turns.

use ctxmgr_core::api::{ConventionCategory, Kind, Learned, Memory};
use ctxmgr_core::settings::LEARNING_BATCH;
use ctxmgr_core::{details, time};
use serde_json::{Value, json};

use super::disclosure::Disclosure;
use super::model::{self, Answer, Cause, Outcome, Question, SMALL_INPUT_BYTES};
use super::proposals::{self, Proposal};
use super::schema::{self, list, object, one_of, string};
use crate::analysis::comparable;
use crate::analysis::rules::gist::Gist;
use crate::error::{DaemonError, Result};
use crate::policy::Dating;
use crate::services::Services;
use crate::store::learning::{self, Group};
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Durability, Visibility};

const PROMPT_BYTES: usize = 800;
const REPLY_BYTES: usize = 1_600;
const MAX_TITLES_SHOWN: usize = 20;
const MAX_OF_A_KIND: usize = 3;
const MAX_FAILURES: i64 = 3;
/// Older turns are dropped, so that a backlog does not go on spending long after the work has
/// ended.
const TURN_LIFE: i64 = 7 * time::DAY;

const TASK: &str = "You read finished turns between a developer and a coding agent in one \
project, and note what a later agent should know.
- conventions: rules that this project follows.
- workingNotes: facts about how its code works that took effort to find.
- toolHints: a way to use a command or tool that worked here, above all after a failure.
Note only what the turns show and what will stay true. Leave out progress reports, general \
programming advice and whatever is under alreadyKnown. Most turns teach nothing, so empty lists \
are a good answer. Give as sources the ids of the turns that show it.";

struct Batch {
    turns: Vec<MemoryRow>,
    data: Value,
}

/// Sends a group's next batch, and stores the proposals that are new. If the call fails, the batch
/// is postponed or in the end dropped. `is_asked_for` means that a person wants it sent now.
pub async fn run(services: &Services, group: &Group, is_asked_for: bool) -> Outcome<Learned> {
    let disclosure = Disclosure::take(services).await;
    let (batch, unwanted) = gather(&mut *services.store.read().await?, &disclosure, group).await?;
    if !unwanted.is_empty() {
        let mut tx = services.store.begin(Durability::Logged).await?;
        learning::dequeue(&mut tx, &unwanted).await?;
        services.store.commit(tx).await?;
    }
    if batch.turns.is_empty() {
        return Ok(Learned::default());
    }
    let question = Question { task: TASK, data: batch.data, schema: shape(batch.turns.len()) };
    let is_retry = group.failures > 0 && !is_asked_for;
    let outcome = model::ask(services, &disclosure, &question, is_retry).await;

    let known = learning::known(&mut *services.store.read().await?, &group.project).await?;
    let mut known: Vec<Known> = known.iter().map(|(title, text)| Known::of(title, text)).collect();

    let mut tx = services.store.begin(Durability::Logged).await?;
    disclosure.check_nothing_is_forgotten()?;
    let mut sent = Vec::new();
    for turn in &batch.turns {
        sent.push(memories::by_id(&mut tx, &Visibility::Everything, &turn.memory.id).await?);
    }
    let seqs: Vec<i64> = sent.iter().flatten().map(|turn| turn.seq).collect();
    let Answer { items, tokens } = match outcome {
        Ok(answer) => answer,
        Err(failure) => {
            let is_over_its_share = is_retry && failure.cause == Cause::Cap;
            let failures = group.failures + i64::from(failure.cause == Cause::Question);
            if failures >= MAX_FAILURES {
                learning::dequeue(&mut tx, &seqs).await?;
            } else if is_over_its_share || failure.cause == Cause::Question {
                learning::postpone(&mut tx, &seqs, time::now(), failures).await?;
            }
            services.store.commit(tx).await?;
            return if is_over_its_share { Ok(Learned::default()) } else { Err(failure) };
        }
    };
    let mut learned =
        Learned { turns: sent.len(), refused: items.refused, tokens, ..Learned::default() };
    for (list, item) in &items.valid {
        let Some(sources) = proposals::sources(item, &sent) else { continue };
        let memory = proposal(list, item).into_memory(&sources);
        let claim = Known::claimed_by(&memory);
        if known.iter().any(|known| known.covers(&claim)) {
            learned.repeated += 1;
            continue;
        }
        let memory = disclosure
            .gate
            .memory(Some(&group.project), memory, Dating::Now)
            .map_err(DaemonError::from)?;
        memories::insert(&mut tx, Some(&group.project), &memory).await?;
        known.push(Known::of(&memory.title, &memory.content));
        learned.proposed.push(memory.id.clone());
    }
    learning::dequeue(&mut tx, &seqs).await?;
    services.store.commit(tx).await?;
    Ok(learned)
}

/// Returns the next batch, and the turns that must not be sent.
async fn gather(
    db: &mut Db,
    disclosure: &Disclosure<'_>,
    group: &Group,
) -> Result<(Batch, Vec<i64>)> {
    // The size is halved with each failure, in case it was too large or one turn spoils it.
    let size = (disclosure.settings.number(&LEARNING_BATCH) >> group.failures).max(1);
    let known = learning::known(db, &group.project).await?;
    let titles = known.iter().take(MAX_TITLES_SHOWN).map(|(title, _)| disclosure.shown(title, 120));
    let titles = Value::from_iter(titles);
    let (mut turns, mut shown, mut unwanted) = (Vec::new(), Vec::new(), Vec::new());
    let mut bytes = titles.to_string().len();
    for row in learning::turns(db, group, size).await? {
        let turn = &row.memory;
        if turn.created < time::now() - TURN_LIFE || !disclosure.may_send(db, &row).await? {
            unwanted.push(row.seq);
            continue;
        }
        let commands = disclosure.commands(db, turn).await?;
        let prompt = turn.get(details::PROMPT).unwrap_or_default();
        let entry = json!({
            "id": schema::label(turns.len()),
            "developer": disclosure.shown(&prompt, PROMPT_BYTES),
            "commands": commands,
            "agent": disclosure.shown(&turn.content, REPLY_BYTES),
        });
        bytes += entry.to_string().len();
        if bytes > SMALL_INPUT_BYTES && !turns.is_empty() {
            break;
        }
        shown.push(entry);
        turns.push(row);
    }
    let data = json!({"alreadyKnown": titles, "turns": shown});
    Ok((Batch { turns, data }, unwanted))
}

fn shape(turns: usize) -> Value {
    // This field comes last, since some models end a list early when its items end in free text.
    let sources = || ("sources", schema::sources(turns));
    let category = ("category", one_of(ConventionCategory::ALL));
    let convention = object([("title", string(120)), ("rule", string(600)), category, sources()]);
    let note = object([("subject", string(120)), ("insight", string(1200)), sources()]);
    let hint = object([
        ("tool", string(60)),
        ("advice", string(300)),
        ("example", string(300)),
        sources(),
    ]);
    object([
        ("conventions", list(convention, 0, MAX_OF_A_KIND)),
        ("workingNotes", list(note, 0, MAX_OF_A_KIND)),
        ("toolHints", list(hint, 0, MAX_OF_A_KIND)),
    ])
}

fn proposal(list: &str, item: &Value) -> Proposal {
    let field = |name: &str| item[name].as_str().unwrap_or_default().to_owned();
    let (kind, title, content) = match list {
        "conventions" => (Kind::Convention, field("title"), field("rule")),
        "workingNotes" => (Kind::WorkingNote, field("subject"), field("insight")),
        _ => (
            Kind::ToolHint,
            format!("{}: {}", field("tool"), field("advice")),
            format!("{}{}", proposals::EXAMPLE, field("example")),
        ),
    };
    Proposal { kind, title, content, category: field("category"), tags: Vec::new() }
}

struct Known {
    title: String,
    gist: Gist,
}

impl Known {
    fn of(title: &str, content: &str) -> Self {
        Self { title: comparable(title), gist: Gist::of(&format!("{title}. {content}")) }
    }

    /// Takes only what a proposal asserts, which a tool hint does in its title.
    fn claimed_by(proposal: &Memory) -> Self {
        let is_hint = proposal.proposed_kind() == Some(Kind::ToolHint);
        let claim = if is_hint { &proposal.title } else { &proposal.content };
        Self { title: comparable(&proposal.title), gist: Gist::of(claim) }
    }

    /// Returns whether `other` has the same title, or says nothing more.
    fn covers(&self, other: &Self) -> bool {
        self.title == other.title || (!other.gist.is_empty() && self.gist.includes(&other.gist))
    }
}
