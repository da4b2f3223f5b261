//! Runs the learning jobs that a caller asks for, and reports the state of learning.

use std::time::Duration;

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Operations, Scope, review};
use crate::error::{DaemonError, Result};
use crate::features::learning::{self, Selection};
use crate::features::rules;
use crate::store::Db;

/// Hosts give a tool as little as 30 seconds.
const AGENT_TIMEOUT: Duration = Duration::from_secs(20);
const DO_IT_YOURSELF: &str = "Group the candidates that teach the same lasting thing, and \
    write one card for each group. Save it with ctx mode approveQueueItem, giving the group's ids \
    as candidateIds, and cardTitle and cardContent. Use mergeQueueItem where a similar card \
    exists, and rejectQueueItem for what is not worth keeping.";
const REVIEW_THEM: &str = "A model has proposed these cards, which wait for review. Save one with \
    ctx mode approveQueueItem. rejectQueueItem drops it and brings its candidates back.";
const COME_BACK: &str = "The model is still working. Its proposals will appear under ctx mode \
    list with type queue; do not distil again meanwhile.";

/// Returns the settings, usage and last error of learning.
pub async fn status(scope: &Scope<'_>, db: &mut Db, _: GetLearning) -> Result<Learning> {
    learning::status(&scope.ops.learner, db).await
}

/// Sends the next batch of turns to the model.
pub async fn learn_now(ops: &Operations, _: &Call, _: LearnNow) -> Result<Learned> {
    ops.learner.learn_now().await
}

/// Has the model turn card candidates into proposals. Fails if the candidates are unsuitable or the
/// call to the model fails.
pub async fn distil(ops: &Operations, call: &Call, op: Distil) -> Result<Distilled> {
    let selection = select(ops, call, op, None).await?;
    ops.learner.distil(selection).await
}

async fn select(
    ops: &Operations,
    call: &Call,
    op: Distil,
    limit: Option<u32>,
) -> Result<Selection> {
    op.validate()?;
    let db = &mut *ops.services.store.read().await?;
    let scope = Scope::of(ops, db, call).await?;
    let project = op.project.as_deref();
    let named = review::named(&scope, db, project, &op.ids).await?;
    for row in &named {
        let (memory, id) = (&row.memory, &row.memory.id);
        let message = if memory.proposed_kind().is_some() {
            format!("`{id}` is a model's proposal already")
        } else if rules::becomes(memory) != Kind::Card {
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
    Ok(Selection { visibility: scope.visibility(db, project).await?, named, limit })
}

/// The answer to [`DistilQueue`]: candidates to work on, and what the agent is to do with them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Assignment {
    #[serde(flatten)]
    candidates: Option<CandidateList>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<bool>,
    instructions: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_error: Option<String>,
}

/// Distils for an agent. Without a model that works, it returns the candidates for the agent to
/// distil itself.
pub async fn distil_queue(ops: &Operations, call: &Call, op: DistilQueue) -> Result<Value> {
    let DistilQueue { project, mut ids, limit } = op;
    let mut assignment = Assignment { instructions: DO_IT_YOURSELF, ..Assignment::default() };
    if learning::backend_name(&ops.services.settings()).is_some() {
        let op = Distil { project: project.clone(), ids: ids.clone() };
        let distilling = ops.learner.distil(select(ops, call, op, limit).await?);
        match tokio::time::timeout(AGENT_TIMEOUT, distilling).await {
            Err(_) => {
                return Ok(json!(Assignment {
                    pending: Some(true),
                    instructions: COME_BACK,
                    ..assignment
                }));
            }
            Ok(Ok(distilled)) if distilled.proposed.is_empty() => {}
            Ok(Ok(Distilled { proposed, replaced, .. })) => {
                ids.clone_from(&proposed);
                (assignment.proposed, assignment.replaced) = (Some(proposed), Some(replaced));
                assignment.instructions = REVIEW_THEM;
            }
            Ok(Err(DaemonError(error))) if error.kind == ErrorKind::Model => {
                assignment.model_error = Some(error.message)
            }
            Ok(Err(error)) => return Err(error),
        }
    }
    let db = &mut *ops.services.store.read_long().await?;
    let op = ListCandidates { project, ids, full: true, limit };
    assignment.candidates = Some(review::list(&Scope::of(ops, db, call).await?, db, op).await?);
    Ok(json!(assignment))
}
