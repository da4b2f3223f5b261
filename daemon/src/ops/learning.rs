//! Distilling, and the state of learning.

use std::time::Duration;

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind};
use serde_json::{Value, json};

use super::{Scope, review};
use crate::app::App;
use crate::corrections;
use crate::fault::{Fault, Result};
use crate::learning::{self, Selection};
use crate::store::{Db, Lane};

/// Hosts give a tool as little as 30 seconds.
const AGENT_PATIENCE: Duration = Duration::from_secs(20);
const DO_IT_YOURSELF: &str = "Group the candidates that teach the same lasting thing, and \
    write one card for each group. Save it with ctx mode approveQueueItem, giving the group's ids \
    as candidateIds, and cardTitle and cardContent. Use mergeQueueItem where a similar card \
    exists, and rejectQueueItem for what is not worth keeping.";
const REVIEW_THEM: &str = "A model has proposed these cards, which wait for review. Save one with \
    ctx mode approveQueueItem. rejectQueueItem drops it and brings its candidates back.";
const COME_BACK: &str = "The model is still working. Its proposals will appear under ctx mode \
    list with type queue; do not distil again meanwhile.";

pub fn status(scope: &Scope<'_>, db: &mut Db, _: GetLearning) -> Result<Learning> {
    learning::status(scope.app, db)
}

pub async fn distil(app: &App, call: &Call) -> Result<Distilled> {
    let selection = select(app, call, Distil::from_args(&call.args)?, None).await?;
    app.learner.distil(selection).await
}

async fn select(app: &App, call: &Call, op: Distil, limit: Option<u32>) -> Result<Selection> {
    op.validate()?;
    let db = &mut *app.store.read().await?;
    let scope = Scope::of(app, db, call)?;
    let project = op.project.as_deref();
    let named = review::named(&scope, db, project, &op.ids).await?;
    for row in &named {
        let (memory, id) = (&row.memory, &row.memory.id);
        let message = if memory.proposed_kind().is_some() {
            format!("`{id}` is a model's proposal already")
        } else if corrections::becomes(memory) != Kind::Card {
            format!("`{id}` is a rule, and would not become a card")
        } else if row.project_id.is_none() {
            format!("`{id}` is from a session that has no project yet")
        } else if row.project_id != named[0].project_id {
            "the candidates are in different projects".to_owned()
        } else {
            continue;
        };
        return Err(Error::invalid(message, "Name card candidates of one project.").into());
    }
    let named = named.into_iter().map(|row| row.memory.id).collect();
    Ok(Selection { reach: scope.reach(db, project).await?, named, limit })
}

/// Without a model that works, the calling agent is one itself.
pub async fn distil_queue(app: &App, call: &Call) -> Result<Value> {
    let DistilQueue { project, ids, limit } = DistilQueue::from_args(&call.args)?;
    let list = async |ids: Vec<String>, instructions: &str| {
        let db = &mut *app.store.read_in(Lane::Patient).await?;
        let op = ListCandidates { project: project.clone(), ids, full: true, limit };
        let mut listed = json!(review::list(&Scope::of(app, db, call)?, db, op).await?);
        listed["instructions"] = instructions.into();
        Result::Ok(listed)
    };
    if learning::backend_name(&app.settings()).is_none() {
        return list(ids, DO_IT_YOURSELF).await;
    }
    let op = Distil { project: project.clone(), ids: ids.clone() };
    let distilling = app.learner.distil(select(app, call, op, limit).await?);
    match tokio::time::timeout(AGENT_PATIENCE, distilling).await {
        Err(_) => Ok(json!({"pending": true, "instructions": COME_BACK})),
        Ok(Ok(distilled)) if distilled.proposed.is_empty() => list(ids, DO_IT_YOURSELF).await,
        Ok(Ok(Distilled { proposed, replaced, .. })) => {
            let mut listed = list(proposed.clone(), REVIEW_THEM).await?;
            (listed["proposed"], listed["replaced"]) = (proposed.into(), replaced.into());
            Ok(listed)
        }
        Ok(Err(Fault(error))) if error.kind == ErrorKind::Model => {
            let mut listed = list(ids, DO_IT_YOURSELF).await?;
            listed["modelError"] = error.message.into();
            Ok(listed)
        }
        Ok(Err(fault)) => Err(fault),
    }
}
