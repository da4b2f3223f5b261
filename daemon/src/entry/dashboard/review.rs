//! The pages that list candidates and take the verdicts on them.

use askama::Template;
use ctxmgr_core::api::*;

use super::markdown;
use super::request::{self, Outcome, PageRequest, Shell};
use super::show::*;

const PAGE: u32 = 50;

#[derive(Template)]
#[template(path = "dashboard/review.html")]
struct Page<'a> {
    shell: Shell<'a>,
    list: CandidateList,
    limit: u32,
    learning: Learning,
}

#[derive(Template)]
#[template(path = "dashboard/candidate.html")]
struct One<'a> {
    shell: Shell<'a>,
    candidate: Candidate,
}

/// Shows the candidates and the state of learning.
pub async fn page(visit: PageRequest) -> Outcome {
    let shell = visit.shell("/review").await?;
    let limit = visit.parsed("limit").unwrap_or(PAGE).clamp(1, 1000);
    let waiting =
        ListCandidates { project: visit.project(), limit: Some(limit), ..Default::default() };
    let learning = visit.run(&GetLearning {}).await?;
    request::page(Page { shell, list: visit.run(&waiting).await?, limit, learning })
}

/// Shows one candidate in full.
pub async fn candidate(visit: PageRequest) -> Outcome {
    let named = ListCandidates { ids: vec![visit.text("id").into()], ..Default::default() };
    let candidate = visit.run(&named).await?.candidates.remove(0);
    request::page(One { shell: visit.shell("/review").await?, candidate })
}

/// Applies the form's verdict to the ticked candidates, or distils them.
pub async fn act(visit: PageRequest) -> Outcome {
    let review = |verdict, ids| Review {
        verdict,
        ids,
        project: None,
        into: visit.filled("into"),
        title: visit.sent("title"),
        content: visit.sent("content"),
        category: visit.filled("category"),
        tags: visit.sent("tags").map(|tags| vec![tags]),
    };
    // A row's own button names its candidate, whatever else is ticked.
    let (action, ids) = match visit.text("action").split_once(' ') {
        Some((action, id)) => (action, vec![id.to_owned()]),
        None => (visit.text("action"), visit.ids()?),
    };
    let count = ids.len().counted("candidate", "candidates");
    let (verdict, notice) = match action {
        "approve" => {
            for (done, id) in ids.into_iter().enumerate() {
                let approval = review(Verdict::Approve, vec![id]);
                visit.run(&approval).await.map_err(|refusal| refusal.after(done))?;
            }
            return Ok(visit.done_at(&visit.to("/review"), &format!("Approved {count}.")));
        }
        "distil" => {
            let distilled = visit.run(&Distil { project: None, ids }).await?;
            let notice = format!(
                "Distilled {} of {count} into {}.",
                distilled.replaced,
                distilled.proposed.len().counted("proposal", "proposals")
            );
            return Ok(visit.done_at(&visit.to("/review"), &notice));
        }
        "combine" => (Verdict::Approve, format!("Made one card of {count}.")),
        "merge" => (Verdict::Merge, format!("Merged {count}.")),
        "edit" => (Verdict::Edit, "Saved. It still waits for review.".to_owned()),
        "reject" => (Verdict::Reject, format!("Rejected {count}.")),
        _ => return Err(visit.unknown_action()),
    };
    visit.run(&review(verdict, ids)).await?;
    Ok(visit.done_at(&visit.to("/review"), &notice))
}
