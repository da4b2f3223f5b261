//! Keeps a plan that the person accepted, as an observation that can be searched.

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::prompt;
use ctxmgr_core::{details, ids};

use crate::analysis::plan;
use crate::error::Result;
use crate::policy::Dating;
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Tx, events, memories};

async fn accepted(db: &mut Db, session: &SessionRow, event: &Event) -> Result<Option<String>> {
    Ok(match &event.body {
        _ if event.subagent.is_some() => None,
        Body::ToolEnd(call) => match activity::action(call) {
            Some(Action::Plan(plan)) => Some(plan),
            _ => None,
        },
        Body::Prompt { text } => {
            let is_earlier = |other: &Event| other.id != event.id && other.subagent.is_none();
            let talk = events::latest_talk_back_to(db, session.seq, event.at, is_earlier).await?;
            let reply = match talk.last().map(|previous| &previous.body) {
                Some(Body::Stop { turn, .. }) => turn.response.as_str(),
                _ => "",
            };
            prompt::accepted_plan(&event.origin, &prompt::read(&event.origin, text).words, reply)
        }
        _ => None,
    })
}

/// Stores the plan that an event accepts, if it accepts one.
pub async fn keep_accepted(
    services: &Services,
    tx: &mut Tx,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    let (Some(plan), at) = (accepted(tx, session, event).await?, event.at) else { return Ok(()) };
    let memory = Memory {
        id: ids::short(),
        kind: Kind::Observation,
        title: plan::title(&plan),
        category: plan::CATEGORY.to_owned(),
        content: plan,
        created: at,
        updated: at,

        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    };
    let project = session.project_id.as_deref();
    if let Ok(memory) =
        services.gate().memory(project, memory.with(details::STARTED_AT, at), Dating::Own)
    {
        memories::insert(tx, project, &memory).await?;
    }
    Ok(())
}
