//! The page that previews what a prompt would be given, with the project's settings for that.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::settings::{MAX_CARDS, TIER1_TOKENS, TIER2_TOKENS};

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

#[derive(Template)]
#[template(path = "dashboard/context.html")]
struct Page<'a> {
    shell: Shell<'a>,
    chosen: Option<(Project, String)>,
    history: Vec<FormerText>,
}

#[derive(Template)]
#[template(path = "dashboard/context_preview.html")]
struct Preview<'a> {
    request: &'a PageRequest,
    context: Context,
}

fn title(budget: &Budget) -> &'static str {
    match budget.name.as_str() {
        name if name == TIER1_TOKENS.key => "Always told, tokens",
        name if name == TIER2_TOKENS.key => "Matches, tokens",
        name if name == MAX_CARDS.key => "Cards",
        _ => "Whole text, bytes",
    }
}

/// Returns what each field of the form holds when the page is made. A ticked box sends `on`.
fn values(profile: &Profile) -> [(&'static str, String); 8] {
    let ticked = |is_on: bool| if is_on { "on" } else { "" }.to_owned();
    [
        ("instruction", profile.custom_instruction.clone()),
        ("goals", profile.goals.clone()),
        ("conventions", profile.conventions.clone()),
        ("files", profile.key_files.join("\n")),
        ("enabled", ticked(profile.context_enabled)),
        ("about", ticked(profile.include_project_context)),
        ("full", ticked(profile.include_full_content)),
        ("once", ticked(profile.one_shot_mode)),
    ]
}

async fn previewed(request: &PageRequest, project: Option<String>) -> Outcome<Preview<'_>> {
    let prompt = request.text("prompt").to_owned();
    Ok(Preview { request, context: request.run(&PreviewContext { project, prompt }).await? })
}

/// Shows the settings and preview of the chosen project, or of the only one.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/context").await?;
    let only = shell.projects.first().filter(|_| shell.projects.len() == 1);
    let (mut chosen, mut history) = (None, Vec::new());
    if let project @ Some(_) = request.project().or(only.map(|only| only.id.clone())) {
        let preview = previewed(&request, project.clone()).await?.to_string();
        history = request.run(&ProjectHistory { project: project.clone() }).await?.history;
        chosen = Some((request.run(&GetProject { project }).await?.project, preview));
    }
    render(Page { shell, chosen, history })
}

/// Renders the preview alone, for the script to put in place.
pub async fn preview(request: PageRequest) -> Outcome {
    render(previewed(&request, request.project()).await?)
}

/// Saves the fields of the project's profile that were changed, or restores one of its former texts.
pub async fn save(request: PageRequest) -> Outcome {
    if let Some(number) = request.parsed("restore") {
        request.run(&RestoreProjectText { project: request.project(), number }).await?;
        return Ok(request.done("Restored."));
    }
    // A field that was not touched may have been changed elsewhere since the page was made.
    let changed = |name: &str| match request.sent(&format!("was-{name}")) {
        Some(was) => Some(request.text(name).to_owned()).filter(|now| *now != was),
        None => request.sent(name),
    };
    let ticked = |name| changed(name).map(|value| !value.is_empty());
    let lines = |text: String| {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Into::into).collect()
    };
    let update = UpdateProject {
        project: request.project(),
        goals: changed("goals"),
        conventions: changed("conventions"),
        custom_instruction: changed("instruction"),
        key_files: changed("files").map(lines),
        context_enabled: ticked("enabled"),
        include_full_content: ticked("full"),
        include_project_context: ticked("about"),
        one_shot_mode: ticked("once"),
        ..UpdateProject::default()
    };
    let before = request.run(&GetProject { project: request.project() }).await?.project.profile;
    let overwrites = values(&before).into_iter().any(|(name, stored)| {
        let is_known = request.sent(&format!("was-{name}")).is_none_or(|was| was == stored);
        !is_known && changed(name).is_some_and(|new| new != stored)
    });
    request.run(&update).await?;
    Ok(request.done(match overwrites {
        true => "Saved, over a text that was changed elsewhere meanwhile. History has that one.",
        false => "Saved.",
    }))
}

/// Returns a warning if not all that a project's sessions should be told fits.
pub async fn warnings(request: &PageRequest, project: Option<String>) -> Outcome<Vec<String>> {
    if project.is_none() {
        return Ok(Vec::new());
    }
    Ok(request.run(&PreviewContext { project, prompt: String::new() }).await?.warnings)
}
