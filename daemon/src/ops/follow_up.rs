//! Completes the result of a write after its commit, so that the writer waits for none of this. The
//! write has succeeded, so a failure here is logged and not returned.

use ctxmgr_core::api::{
    Changed, DecisionLogged, Found, Kind, Outcome, Reindexed, Reviewed, RuleSaved, Saved,
    SimilarCard, TeamFile,
};
use ctxmgr_core::kinds::Role;

use super::Operations;
use crate::error::Result;
use crate::features::team;
use crate::search::similar;
use crate::store::{Visibility, memories};

/// Names the memories that are like a new one, or says why an update has not reached its team file.
pub async fn saved(ops: &Operations, mut saved: Saved) -> Saved {
    saved.team_problem = team_problem(ops, &saved.id).await;
    saved.awaits_approval = logged(ops, proposal_of(ops, &saved.id).await);
    if saved.outcome == Outcome::Created {
        saved.similar = logged(ops, similar_to(ops, &saved.id).await);
    }
    saved
}

/// Names the memories that are like a new decision.
pub async fn decided(ops: &Operations, mut decided: DecisionLogged) -> DecisionLogged {
    decided.similar = logged(ops, similar_to(ops, &decided.decision.id).await);
    decided
}

/// Starts the embedding of every memory.
pub async fn reindexed(ops: &Operations, reindexed: Reindexed) -> Reindexed {
    ops.search.embeddings.wake();
    reindexed
}

/// Says why an edit has not reached the memory's team file.
pub async fn edited(ops: &Operations, found: Found) -> Found {
    Found { team_problem: team_problem(ops, &found.card.id).await, ..found }
}

/// Says why a change has not reached the first of the team files that lack it.
pub async fn changed(ops: &Operations, mut changed: Changed) -> Changed {
    for id in &changed.ids {
        changed.team_problem = team_problem(ops, id).await;
        if changed.team_problem.is_some() {
            break;
        }
    }
    changed
}

/// Says why a change has not reached the rule's team file.
pub async fn ruled(ops: &Operations, saved: RuleSaved) -> RuleSaved {
    RuleSaved { team_problem: team_problem(ops, &saved.rule.id).await, ..saved }
}

/// Says why merged candidates have not reached their card's team file.
pub async fn reviewed(ops: &Operations, mut reviewed: Reviewed) -> Reviewed {
    if let Some(card) = &reviewed.card {
        reviewed.team_problem = team_problem(ops, &card.id).await;
    }
    reviewed
}

/// Says what is wrong with the team file of a memory that was shared, unshared or resolved.
pub async fn shared(ops: &Operations, file: TeamFile) -> TeamFile {
    TeamFile { team_problem: team_problem(ops, &file.id).await, ..file }
}

fn logged<T: Default>(ops: &Operations, outcome: Result<T>) -> T {
    outcome.inspect_err(|error| ops.services.report(error)).unwrap_or_default()
}

async fn team_problem(ops: &Operations, id: &str) -> Option<String> {
    logged(ops, team::problem_of(&ops.team, id).await)
}

async fn proposal_of(ops: &Operations, id: &str) -> Result<Option<String>> {
    let mut db = ops.services.store.read_long().await?;
    let row = memories::by_id(&mut db, &Visibility::Everything, id).await?;
    Ok(row.and_then(|row| super::rules::proposal(&row.memory)))
}

async fn similar_to(ops: &Operations, id: &str) -> Result<Vec<SimilarCard>> {
    let mut db = ops.services.store.read_long().await?;
    let Some(row) = memories::by_id(&mut db, &Visibility::Everything, id).await? else {
        return Ok(Vec::new());
    };
    let kinds = Kind::having(|kind| kind.role != Role::Capture);
    similar::to(&ops.search, &mut db, row.project_id, &row.memory, &kinds).await
}
