//! The pages that list candidates and take the verdicts on them.

use askama::Template;
use ctxmgr_core::api::*;

use super::markdown;
use super::request::{Outcome, PageRequest, Shell, render};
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
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/review").await?;
    let limit = request.parsed("limit").unwrap_or(PAGE).clamp(1, 1000);
    let waiting =
        ListCandidates { project: request.project(), limit: Some(limit), ..Default::default() };
    let learning = request.run(&GetLearning {}).await?;
    render(Page { shell, list: request.run(&waiting).await?, limit, learning })
}

/// Shows one candidate in full.
pub async fn candidate(request: PageRequest) -> Outcome {
    let named = ListCandidates { ids: vec![request.text("id").into()], ..Default::default() };
    let candidate = request.run(&named).await?.candidates.remove(0);
    render(One { shell: request.shell("/review").await?, candidate })
}

/// Applies the form's verdict to the ticked candidates, or distils them.
pub async fn act(request: PageRequest) -> Outcome {
    let review = |verdict, ids| Review {
        verdict,
        ids,
        project: None,
        into: request.filled("into"),
        title: request.sent("title"),
        content: request.sent("content"),
        category: request.filled("category"),
        tags: request.sent("tags").map(|tags| vec![tags]),
        enforce: request.parsed("enforce").filter(|_| verdict == Verdict::Approve),
    };
    // A row's own button names its candidate, whatever else is ticked.
    let (action, ids) = match request.text("action").split_once(' ') {
        Some((action, id)) => (action, vec![id.to_owned()]),
        None => (request.text("action"), request.ids()?),
    };
    let count = ids.len().counted("candidate", "candidates");
    let (verdict, notice) = match action {
        "approve" => {
            for (done, id) in ids.into_iter().enumerate() {
                let approval = review(Verdict::Approve, vec![id]);
                request.run(&approval).await.map_err(|refusal| refusal.after(done))?;
            }
            return Ok(request.done_at(&request.to("/review"), &format!("Approved {count}.")));
        }
        "distil" => {
            let distilled = request.run(&Distil { project: None, ids }).await?;
            let notice = format!(
                "Distilled {} of {count} into {}.",
                distilled.replaced,
                distilled.proposed.len().counted("proposal", "proposals")
            );
            return Ok(request.done_at(&request.to("/review"), &notice));
        }
        "combine" => (Verdict::Approve, format!("Made one card of {count}.")),
        "merge" => (Verdict::Merge, format!("Merged {count}.")),
        "edit" => (Verdict::Edit, "Saved. It still waits for review.".to_owned()),
        "reject" => (Verdict::Reject, format!("Rejected {count}.")),
        _ => return Err(request.unknown_action()),
    };
    request.run(&review(verdict, ids)).await?;
    Ok(request.done_at(&request.to("/review"), &notice))
}
