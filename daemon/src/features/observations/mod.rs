//! Makes an observation of each finished turn, and a card candidate of one that is worth keeping.

pub mod plans;
pub mod rewind;

use std::path::Path;

use ctxmgr_core::api::{Draft, Evidence, Kind, Memory};
use ctxmgr_core::event::{Body, Event, ToolCall, Turn};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::private::SessionRedactor;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{catalogue, details, hosts, ids};

use super::{learning, staleness, timeline, transcripts};
use crate::analysis::boilerplate::{is_own_skill, own_words, users_words};
use crate::analysis::language::Request;
use crate::analysis::{candidate, classify};
use crate::error::Result;
use crate::policy::{Class, Dating, Descriptor};
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::turns::{self, Seen};
use crate::store::{Db, Tx, conclusions, events, memories};

const MAX_EVIDENCE: usize = 10;
const MAX_FILES: usize = 30;
const TITLE_CHARS: usize = 120;
/// A prompt may have been written to the transcript this long before its hook.
const CLOCK_SLACK: i64 = 60_000;

/// A prompt and its reply, redacted, with the times between which the agent worked on them.
struct Finished<'a> {
    turn: &'a Turn,
    from: i64,
    until: i64,
    subagent: Option<String>,
    /// It was read from a transcript or a list of past turns, so a hook may have reported it too.
    recovered: bool,
    /// It was imported. Nobody would review so many, and the checkout has moved on.
    is_past: bool,
    /// The calls that came with the turn, if they were not events of their own.
    tool_calls: Vec<ToolCall>,
}

/// Records the turn that a stop event ends. Text that the event lacks is read from the transcript.
pub async fn stop(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    let Body::Stop { turn, tool_calls } = &event.body else { return Ok(()) };
    if turn.response.is_empty() && event.subagent.is_none() {
        return turns::request_transcript(tx, session.seq, event.transcript.as_deref()).await;
    }
    let (mut prompt, from) =
        open_prompt(tx, session, event).await?.unwrap_or((String::new(), event.at));
    let mut response = turn.response.clone();
    // A replayed stop names only the last of its turn's prompts.
    if !turn.prompt.is_empty() && (prompt.is_empty() || !event.is_past()) {
        prompt = turn.prompt.clone();
    }
    if prompt.is_empty() || response.is_empty() {
        let told = transcripts::peek(event);
        // The prompt's own event may be missing because it was forgotten.
        let turn = Descriptor::turn(&session.provenance(), &told.turn, told.from.unwrap_or(0));
        if services.gate().check(&turn).is_err() {
            return Ok(());
        }
        prompt = if prompt.is_empty() { told.turn.prompt } else { prompt };
        response = if response.is_empty() { told.turn.response } else { response };
    }
    let turn = SessionRedactor::open(&services.home, &services.settings().redactor, &session.id)?
        .turn(&mut Turn { prompt, response })?;
    let finished = Finished {
        turn: &turn,
        from,
        until: event.at,
        subagent: event.subagent.clone(),
        recovered: event.is_past(),
        is_past: event.is_past(),
        tool_calls: tool_calls.clone(),
    };
    record(services, tx, session, finished).await
}

/// Returns the prompts that this agent's stop answers, and when its turn began.
async fn open_prompt(
    db: &mut Db,
    session: &SessionRow,
    stop: &Event,
) -> Result<Option<(String, i64)>> {
    let rewound = rewind::Rewound::before(db, session.seq, stop.at).await?;
    let is_own = |event: &Event| {
        event.subagent == stop.subagent && event.id != stop.id && !rewound.covers(event.at)
    };
    let mut has_prompt = false;
    let talk = events::latest_talk_back_to(db, session.seq, stop.at, |event| {
        let is_prompt = matches!(event.body, Body::Prompt { .. });
        has_prompt |= is_own(event) && is_prompt;
        is_own(event) && has_prompt && !is_prompt
    })
    .await?;
    let mut own = talk.iter().filter(|event| is_own(event));
    let text = |event: &Event| match &event.body {
        Body::Prompt { text } => Some((text.clone(), event.at)),
        _ => None,
    };
    let mut prompts: Vec<(String, i64)> = own.clone().map_while(text).take(3).collect();
    prompts.reverse();
    if let Some((_, from)) = prompts.first() {
        let texts: Vec<&str> = prompts.iter().map(|prompt| prompt.0.as_str()).collect();
        return Ok(Some((hosts::prompt::joined(&stop.origin, &texts), *from)));
    }
    // No new prompt: a hook made the turn go on, or a subagent was given its task in a tool call.
    let from = own.clone().next().map(|previous| previous.at + 1);
    let from = from.or(stop.subagent.as_ref().map(|_| session.started_at));
    Ok(from.map(|from| (own.find_map(text).map(|prompt| prompt.0).unwrap_or_default(), from)))
}

/// Records a turn from a transcript or from a list of past turns, unless it has been forgotten.
/// Where hooks saw the turn too, their times hold, since its tool events lie between those.
pub async fn recovered(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    turn: &Turn,
    times: (i64, i64),
) -> Result<()> {
    // By the transcript's own time, since the hooks of a forgotten turn are gone.
    if services.gate().check(&Descriptor::turn(&session.provenance(), turn, times.0)).is_err() {
        return Ok(());
    }
    let talk = events::latest_talk(tx, session.seq, i64::MAX).await?;
    let own: Vec<&Event> = talk.iter().rev().filter(|event| event.subagent.is_none()).collect();
    let same_prompt = own.windows(2).filter(|pair| match (&pair[0].body, &pair[1].body) {
        (Body::Prompt { text }, Body::Stop { .. }) => text.trim() == turn.prompt.trim(),
        _ => false,
    });
    let hooks = same_prompt
        .map(|pair| (pair[0].at, pair[1].at))
        .filter(|seen| (seen.0 - CLOCK_SLACK..=seen.1).contains(&times.0))
        .min_by_key(|seen| seen.0.abs_diff(times.0));
    let (from, until) = hooks.unwrap_or(times);
    let finished = Finished {
        turn,
        from,
        until,
        subagent: None,
        recovered: true,
        is_past: false,
        tool_calls: Vec::new(),
    };
    record(services, tx, session, finished).await
}

async fn record(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    finished: Finished<'_>,
) -> Result<()> {
    let Finished { turn, from, until, subagent, recovered, is_past, mut tool_calls } = finished;
    let (prompt, reply) = (users_words(&session.origin, &turn.prompt), own_words(&turn.response));
    let project = session.project_id.as_deref();
    let descriptor = Descriptor {
        project,
        session: Some(&session.id),
        texts: vec![&prompt, &reply],
        ..Descriptor::new(Class::Talk, from)
    };
    if reply.is_empty() || services.gate().check(&descriptor).is_err() {
        return Ok(());
    }
    let seen = Seen {
        prompt: &prompt,
        reply: &reply,
        session_id: &session.id,
        project,
        at: until,
        recovered,
    };
    let Some(reply_is_new) = turns::claim(tx, &seen).await? else { return Ok(()) };

    if tool_calls.is_empty() {
        tool_calls = events::tool_calls(tx, session.seq, subagent.as_deref(), from, until).await?;
    }
    let used_own_tools = tool_calls.iter().any(|call| catalogue::is_own_tool(&call.tool));
    tool_calls.retain(|call| {
        !catalogue::is_own_tool(&call.tool)
            && !matches!(
                &*call.tool,
                "ToolSearch" | "tool_search" | "Skill" | "skill" | "activate_skill"
            )
    });
    // Such a reply only recites what we told the agent.
    if is_own_skill(&turn.prompt) && tool_calls.is_empty() {
        return Ok(());
    }
    let may_be_candidate = reply_is_new && !is_past && !(used_own_tools && tool_calls.is_empty());

    let mut memory = observation(session, &prompt, reply, &tool_calls, may_be_candidate);
    (memory.created, memory.updated) = (until, until);
    memory.set(details::STARTED_AT, from);
    memory.set(details::SUBAGENT, subagent);
    let tie = if is_past { staleness::tie_past } else { staleness::tie_captured };
    tie(&services.gate(), Path::new(&session.cwd), &mut memory);
    let reply = memory.content.clone();
    let Ok(memory) = services.gate().memory(project, memory, Dating::Own) else {
        return turns::unclaim(tx, Some(&session.id), &reply).await;
    };
    let seq = memories::insert(tx, project, &memory).await?;
    if recovered && !is_past {
        conclusions::request(tx, session.seq, from).await?;
    }
    if is_past { Ok(()) } else { learning::note_turn(services, tx, seq, until).await }
}

fn observation(
    session: &SessionRow,
    prompt: &str,
    reply: String,
    calls: &[ToolCall],
    may_be_candidate: bool,
) -> Memory {
    let root = timeline::root(session);
    let (mut changed, mut read) = (Vec::new(), Vec::new());
    for action in calls.iter().filter(|call| !call.failed).filter_map(activity::action) {
        match action {
            Action::Write(path) => changed.push(path),
            Action::Edit(paths) => changed.extend(paths),
            Action::Read(path) => read.push(path),
            _ => {}
        }
    }
    let relative = |path: &str| timeline::relative(&root, &session.cwd, path);
    let mentioned = classify::paths(prompt).chain(classify::paths(&reply)).take(MAX_FILES);
    let mentioned = mentioned
        .map(|path| if Path::new(path).is_absolute() { relative(path) } else { path.into() });
    let mut files: Vec<String> = Vec::new();
    for file in changed
        .iter()
        .map(|path| relative(path))
        .chain(mentioned)
        .chain(read.iter().map(|path| relative(path)))
    {
        if files.len() < MAX_FILES && !files.contains(&file) {
            files.push(file);
        }
    }

    let category = classify::observation_type(prompt, &reply, !changed.is_empty());
    let title = one_line(if prompt.is_empty() { heading(&reply) } else { prompt }, TITLE_CHARS);
    let chars = |text: &str| text.chars().count();
    let tool_chars: usize = calls
        .iter()
        .map(|call| {
            chars(&readable(&call.input)) + call.output_bytes.unwrap_or_else(|| chars(&call.output))
        })
        .sum();
    let read_tokens = (chars(&title) + chars(&reply)).div_ceil(4);
    let discovery_tokens = (chars(prompt) + chars(&reply) + tool_chars).div_ceil(4);
    let name = || candidate::title(&Request::of(prompt), &reply, !changed.is_empty());
    let draft = may_be_candidate.then(name).flatten().map(|title| Draft {
        title,
        category: classify::card_category(category).to_owned(),
        evidence: calls[calls.len().saturating_sub(MAX_EVIDENCE)..].iter().map(evidence).collect(),
        ..Draft::default()
    });
    Memory {
        id: ids::short(),
        kind: Kind::Observation,
        title,
        content: reply,
        category: category.to_owned(),
        files,

        draft,
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        commit: Repository::around(&root).and_then(|repository| repository.commit()),
        ..Memory::default()
    }
    .with(details::PROMPT, prompt.to_owned())
    .with(details::DISCOVERY_TOKENS, discovery_tokens)
    .with(details::READ_TOKENS, read_tokens)
}

fn heading(reply: &str) -> &str {
    let line =
        reply.lines().map(|line| line.trim_matches(['#', '*', ' '])).find(|line| !line.is_empty());
    line.map_or(reply, |line| line.split_once(". ").map_or(line, |sentences| sentences.0))
}

fn evidence(call: &ToolCall) -> Evidence {
    let input = match activity::action(call) {
        Some(Action::Shell(text) | Action::Read(text) | Action::Write(text)) => text,
        Some(Action::Edit(paths)) => paths.join(", "),
        _ => readable(&call.input),
    };
    Evidence {
        tool_name: call.tool.clone(),
        input: truncate(&input, 200),
        output: truncate(&call.output, 300),
    }
}
