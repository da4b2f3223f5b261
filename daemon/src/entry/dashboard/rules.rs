//! The page that lists rules with their hits, and adds, tests and lifts them.

use askama::Template;
use ctxmgr_core::api::*;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

/// The fields of the form for a new rule, which a test brings back.
const FIELDS: [&str; 7] = ["words", "in", "command", "path", "text", "stop", "block"];

#[derive(Template)]
#[template(path = "dashboard/rules.html")]
struct Page<'a> {
    shell: Shell<'a>,
    rules: Vec<Rule>,
    tested: Option<RulesTested>,
}

/// Returns the form's check. Its commands and paths are one on each line.
fn check(request: &PageRequest) -> Option<Check> {
    let lines = |name| {
        let lines = request.text(name).lines().map(str::trim);
        lines.filter(|line| !line.is_empty()).map(Into::into).collect()
    };
    let (text, before_stop) = (request.filled("text"), request.filled("stop"));
    Check { command: lines("command"), path: lines("path"), text, before_stop }.filled()
}

fn project(request: &PageRequest) -> Option<String> {
    request.filled("in").or(request.project())
}

/// Shows the rules, and what the saved or drafted one that is being tested would have caught.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/rules").await?;
    let rules = request.run(&ListRules { project: request.project(), id: None }).await?.rules;
    let id = request.filled("test").filter(|id| rules.iter().any(|rule| rule.id == *id));
    let test = TestRules { project: project(&request), id, check: check(&request), limit: None };
    let is_asked = test.id.is_some() || test.check.is_some();
    let tested = if is_asked { Some(request.run(&test).await?) } else { None };
    render(Page { shell, rules, tested })
}

/// Adds or tests the form's rule, or changes a saved one.
pub async fn act(request: PageRequest) -> Outcome {
    let id = request.text("id").to_owned();
    let change = |check, block| ChangeRule { project: None, id: id.clone(), check, block };
    let saved = match request.text("action") {
        "add" => {
            let project = project(&request);
            if project.is_none() {
                return Err(request.refuse("a rule needs a project", "Choose one."));
            }
            let (words, block) =
                (request.text("words").to_owned(), request.filled("block").is_some());
            request
                .run(&AddRule { project, words, check: check(&request), block, global: false })
                .await?
        }
        "test" => {
            ctxmgr_calls::rules::validate(&check(&request).unwrap_or_default())
                .map_err(|error| request.fail(error))?;
            let fields = FIELDS.map(|name| (name, request.text(name)));
            return Ok(
                request.done_at(&request.link("/rules", &fields), "Tested. Nothing is saved yet.")
            );
        }
        "block" => request.run(&change(None, Some(true))).await?,
        "lift" => request.run(&change(None, Some(false))).await?,
        "adopt" => {
            let listed = request.run(&ListRules { project: None, id: Some(id.clone()) }).await?;
            let check = listed.rules.into_iter().find_map(|rule| rule.suggested_check);
            request.run(&change(check, None)).await?
        }
        "remove" => {
            request.run(&RemoveRule { project: None, id }).await?;
            return Ok(request.done("Removed."));
        }
        _ => return Err(request.unknown_action()),
    };
    let effect = match saved.rule.effect {
        RuleEffect::Blocks => "The rule now blocks.",
        RuleEffect::Reminds => "The rule now reminds.",
        RuleEffect::ToldOnly => "The rule is told only.",
        RuleEffect::Off => "The rule stays off.",
    };
    let replaced = saved.replaced.map(|old| format!("Before, it was against {old}."));
    let notice: Vec<String> =
        [Some(effect.to_owned()), replaced, saved.team_problem].into_iter().flatten().collect();
    let notice = notice.join(" ");
    Ok(if request.is("action", "add") {
        request.done_at(&request.to("/rules"), &notice)
    } else {
        request.done(&notice)
    })
}
