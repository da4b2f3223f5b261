//! The pages that list candidates and take the verdicts on them.

use askama::Template;
use axum::response::Response;
use ctxmgr_core::api::*;

use super::knowledge::{ask_to_publish, explained};
use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::{markdown, undo};

const PAGE: u32 = 50;
const SHOWN_REMARKS: usize = 3;

#[derive(Template)]
#[template(path = "dashboard/review.html")]
struct Page<'a> {
    shell: Shell<'a>,
    list: CandidateList,
    limit: u32,
    learning: Learning,
    undoable: Option<Undoable>,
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
    let undoable = undo::offer(&request, ActionKind::Verdict).await?;
    render(Page { shell, list: request.run(&waiting).await?, limit, learning, undoable })
}

/// Shows one candidate in full.
pub async fn candidate(request: PageRequest) -> Outcome {
    let first = named(&request, &[request.text("id").into()]).await?.into_iter().next();
    let candidate = first.ok_or_else(|| request.refuse("no candidate is named", "Open Review."))?;
    render(One { shell: request.shell("/review").await?, candidate })
}

/// Returns the ids of the ticked candidates, which with "Tick all" include those that are not shown.
/// Fails if there are now more or fewer.
async fn ticked(request: &PageRequest) -> Outcome<Vec<String>> {
    let Some(promised) = request.parsed::<i64>("all") else { return request.ids() };
    let limit = Some(MOST_AT_ONCE as u32);
    let all = ListCandidates { project: request.project(), limit, ..Default::default() };
    let CandidateList { total, candidates } = request.run(&all).await?;
    if total != promised {
        let message = format!("the list now has {}", total.counted("candidate", "candidates"));
        return Err(request.refuse(&message, "Untick all to see it, and tick them again."));
    }
    if total > candidates.len() as i64 {
        let message =
            format!("at most {} candidates can be decided at once", MOST_AT_ONCE.grouped());
        return Err(request.refuse(&message, "Tick fewer, or run `ctxmgr review clear`."));
    }
    Ok(candidates.into_iter().map(|candidate| candidate.id).collect())
}

async fn named(request: &PageRequest, ids: &[String]) -> Outcome<Vec<Candidate>> {
    Ok(request.run(&ListCandidates { ids: ids.to_vec(), ..Default::default() }).await?.candidates)
}

/// Applies the form's verdict to the ticked candidates, or distils them.
pub async fn act(request: PageRequest) -> Outcome {
    // A row's own button names its candidate, whatever else is ticked.
    let (action, ids) = match request.text("action").split_once(' ') {
        Some((action, id)) => (action, vec![id.to_owned()]),
        None => (request.text("action"), ticked(&request).await?),
    };
    let count = ids.len().counted("candidate", "candidates");
    let (verdict, notice) = match action {
        "distil" => {
            let distilled = request.run(&Distil { project: None, ids }).await?;
            let proposals = distilled.proposed.len().counted("proposal", "proposals");
            let notice = format!("Distilled {} of {count} into {proposals}.", distilled.replaced);
            return Ok(done(&request, &notice));
        }
        "approve" => (Verdict::Approve, format!("Approved {count}.")),
        "combine" => (Verdict::Approve, format!("Made one memory of {count}.")),
        "merge" | "replace" => (Verdict::Merge, format!("Merged {count}.")),
        "edit" => (Verdict::Edit, "Saved. It still waits for review.".to_owned()),
        "reject" => (Verdict::Reject, format!("Rejected {count}.")),
        "keep-newer" => (Verdict::Approve, "Answered.".to_owned()),
        "keep-older" => (Verdict::KeepOlder, "Answered.".to_owned()),
        "keep-both" => (Verdict::Reject, "Answered.".to_owned()),
        _ => return Err(request.unknown_action()),
    };
    // The list has no field for a rule's check, and says that an approval gives it.
    let is_listed = request.sent("listed").is_some();
    let gives_check = match action {
        "approve" => is_listed,
        "combine" => named(&request, &ids).await?.iter().any(|it| it.suggested_check.is_some()),
        _ => false,
    };
    let chosen = request.parsed("enforce").filter(|_| verdict == Verdict::Approve);
    let review = Review {
        verdict,
        ids,
        project: None,
        into: request.filled("into"),
        title: request.sent("title").filter(|_| verdict != Verdict::Reject),
        content: request.sent("content").filter(|_| verdict != Verdict::Reject),
        category: request.filled("category"),
        tags: request.sent("tags").map(|tags| vec![tags]),
        enforce: chosen.or(gives_check.then_some(Enforce::Remind)),
        each: action == "approve" && chosen.is_none(),
        replace: action == "replace",
        publish: request.sent("publish").is_some(),
    };
    if let (Verdict::Merge, Some(into)) = (verdict, &review.into) {
        let project = named(&request, &review.ids[..1]).await?.pop().and_then(|it| it.project_name);
        if let Some(question) = ask_to_publish(&request, &project, into).await? {
            return Ok(question);
        }
    }
    let Reviewed { remarks, team_problem, .. } = request.run(&review).await?;
    let unsaid = remarks.len().saturating_sub(SHOWN_REMARKS);
    let more = (unsaid > 0).then(|| format!("And {unsaid} more like that."));
    let remarks = remarks.into_iter().take(SHOWN_REMARKS).chain(more).chain(team_problem);
    Ok(done(&request, &[notice].into_iter().chain(remarks).collect::<Vec<_>>().join(" ")))
}

/// Ends an action in the list, which stays as long as it was.
fn done(request: &PageRequest, notice: &str) -> Response {
    match request.sent("listed") {
        Some(_) => request.done(notice),
        None => request.done_at(&request.to("/review"), notice),
    }
}
