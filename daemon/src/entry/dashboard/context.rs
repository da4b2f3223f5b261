//! The page that previews what a prompt would be given, with the project's settings for that.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::settings::{MAX_CARDS, TIER1_TOKENS, TIER2_TOKENS};

use super::request::{self, Outcome, PageRequest, Shell};
use super::show::*;

#[derive(Template)]
#[template(path = "dashboard/context.html")]
struct Page<'a> {
    shell: Shell<'a>,
    chosen: Option<(Project, String)>,
}

#[derive(Template)]
#[template(path = "dashboard/context_preview.html")]
struct Preview<'a> {
    visit: &'a PageRequest,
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

async fn previewed(visit: &PageRequest, project: Option<String>) -> Outcome<Preview<'_>> {
    let prompt = visit.text("prompt").to_owned();
    Ok(Preview { visit, context: visit.run(&PreviewContext { project, prompt }).await? })
}

/// Shows the settings and preview of the chosen project, or of the only one.
pub async fn page(visit: PageRequest) -> Outcome {
    let shell = visit.shell("/context").await?;
    let only = shell.projects.first().filter(|_| shell.projects.len() == 1);
    let mut chosen = None;
    if let project @ Some(_) = visit.project().or(only.map(|only| only.id.clone())) {
        let preview = previewed(&visit, project.clone()).await?.to_string();
        chosen = Some((visit.run(&GetProject { project }).await?.project, preview));
    }
    request::page(Page { shell, chosen })
}

/// Renders the preview alone, for the script to put in place.
pub async fn preview(visit: PageRequest) -> Outcome {
    request::page(previewed(&visit, visit.project()).await?)
}

/// Saves the project's profile from the form.
pub async fn save(visit: PageRequest) -> Outcome {
    let ticked = |name| Some(visit.filled(name).is_some());
    let lines = |text: String| {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Into::into).collect()
    };
    let update = UpdateProject {
        project: visit.project(),
        goals: visit.sent("goals"),
        conventions: visit.sent("conventions"),
        custom_instruction: visit.sent("instruction"),
        key_files: visit.sent("files").map(lines),
        context_enabled: ticked("enabled"),
        include_full_content: ticked("full"),
        include_project_context: ticked("about"),
        one_shot_mode: ticked("once"),
        ..UpdateProject::default()
    };
    visit.run(&update).await?;
    Ok(visit.done("Saved."))
}
