//! Turns the corrections and standing rules in a person's prompts into convention candidates.
//! A candidate is an observation with a draft, so it is reviewed, exported and forgotten like one.

use ctxmgr_core::api::{Confidence, ConventionCategory, Draft, Kind, Memory};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::prompt::{accepted_plan, read};
use ctxmgr_core::{Error, details, ids, text};

use crate::analysis::boilerplate::users_words;
use crate::analysis::rules::gist::Gist;
use crate::analysis::rules::{prose, stated};
use crate::error::Result;
use crate::policy::{self, Dating, Gate};
use crate::store::memories::{self, MemoryRow};
use crate::store::sessions::SessionRow;
use crate::store::{self, Tx, projects};

const MAX_IN_A_PROMPT: usize = 5;
const TITLE_CHARS: usize = 120;

/// Puts the rules that a prompt states up for review, unless the project knows them already.
pub async fn propose(
    gate: &Gate<'_>,
    tx: &mut Tx,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    let (Body::Prompt { text: prompt }, None) = (&event.body, &event.subagent) else {
        return Ok(());
    };
    let typed = read(&event.origin, prompt).typed;
    // A plan is the model's writing, and its rules are for one task.
    if accepted_plan(&event.origin, &typed, "").is_some() {
        return Ok(());
    }
    let said = (event.at, &*users_words(&session.origin, prompt));
    put_up(gate, tx, session, said, stated::stated_in(&typed)).await
}

/// Puts rules from the prompt of a time up for review, unless the project knows them already.
pub async fn put_up(
    gate: &Gate<'_>,
    tx: &mut Tx,
    session: &SessionRow,
    (at, prompt): (i64, &str),
    rules: Vec<String>,
) -> Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    let project = session.project_id.as_deref();
    let mut texts = store::rules::known(tx, project, &session.id).await?;
    if let Some(project) = projects::by_id(tx, project).await? {
        texts.extend([project.profile.conventions, project.profile.custom_instruction]);
    }
    let sentences = texts.iter().flat_map(|text| text.lines().flat_map(prose::sentences));
    let mut known: Vec<Gist> = sentences.map(Gist::of).collect();
    for rule in rules.into_iter().take(MAX_IN_A_PROMPT) {
        let gist = Gist::of(&rule);
        if !known.iter().any(|known| known.includes(&gist)) {
            let memory = candidate(session, at, prompt, rule, gist.category());
            if let Ok(memory) = gate.memory(project, memory, Dating::Own) {
                memories::insert(tx, project, &memory).await?;
            }
            known.push(gist);
        }
    }
    Ok(())
}

fn candidate(
    session: &SessionRow,
    at: i64,
    prompt: &str,
    rule: String,
    category: ConventionCategory,
) -> Memory {
    let title = text::one_line(rule.trim_end_matches(['.', '!']), TITLE_CHARS);
    let draft = Draft { title: title.clone(), category: category.to_string(), ..Draft::default() };
    Memory {
        id: ids::short(),
        kind: Kind::Observation,
        title,
        content: rule,
        category: "decision".to_owned(),
        created: at,
        updated: at,
        draft: Some(draft),
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    }
    .with(details::PROPOSED_RULE, true)
    .with(details::PROMPT, prompt.to_owned())
}

/// Takes a session's proposed rules out of review once a saved memory says all that they do.
pub async fn withdraw_saved(tx: &mut Tx, saved: &MemoryRow) -> Result<()> {
    let Some(session) =
        saved.memory.session_id.as_deref().filter(|_| saved.memory.kind == Kind::Convention)
    else {
        return Ok(());
    };
    let gist = Gist::of(&format!("{}. {}", saved.memory.title, saved.memory.content));
    for proposed in memories::changed_in_session(tx, session, 0).await? {
        if proposed.is_proposed_rule()
            && proposed.draft.is_some()
            && gist.mostly_includes(&Gist::of(&proposed.title))
            && let Some(row) =
                memories::by_id(tx, &store::Visibility::Everything, &proposed.id).await?
        {
            memories::amend(tx, &row, |memory| memory.draft = None).await?;
        }
    }
    Ok(())
}

/// Returns the kind of memory that approving a candidate makes.
pub fn becomes(candidate: &Memory) -> Kind {
    let is_rule = candidate.is_proposed_rule() || policy::rules::is_proposal(candidate);
    let stated = if is_rule { Kind::Convention } else { Kind::Card };
    candidate.proposed_kind().unwrap_or(stated)
}

/// Gives the card that these candidates would become their kind. A convention is confirmed. Fails
/// if they would become different kinds, or a convention's category is invalid.
pub fn approved(candidates: &[MemoryRow], card: Memory) -> Result<Memory> {
    let is_wanted = |kind: &Kind| candidates.iter().any(|row| becomes(&row.memory) == *kind);
    match Kind::ALL.iter().copied().filter(is_wanted).collect::<Vec<_>>()[..] {
        [one, other, ..] => {
            let message = format!("some of these would become a {one}, and some a {other}");
            return Err(Error::invalid(message, "Approve the two kinds separately.").into());
        }
        [Kind::Convention] => {}
        [kind] => return Ok(Memory { kind, ..card }),
        [] => return Ok(card),
    }
    let category: ConventionCategory = card
        .category
        .parse()
        .map_err(|cause| Error::invalid(cause, "Give one as the category."))?;
    Ok(Memory {
        kind: Kind::Convention,
        category: category.to_string(),
        confidence: Some(Confidence::Confirmed),
        ..card
    })
}
