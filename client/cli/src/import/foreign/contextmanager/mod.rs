//! Imports ContextManager 2's storage folder, any file of that, its exports and its agent registry.

mod knowledge;
mod project;
mod sessions;

use std::path::Path;

use ctxmgr_core::Result;
use ctxmgr_core::recovery::entries;
use serde_json::Value;

use super::fields::{Fields, objects};
use super::json;
use crate::import::sink::Sink;
use crate::import::summary::Place;
use project::Projects;

/// The name of the agent registry's file.
pub const REGISTRY: &str = "agent-registry.json";

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Projects,
    Observations,
    Routing,
    Registry,
    Export,
}

/// In the order in which they refer to each other.
const FILES: [(&str, Part); 4] = [
    ("projects.json", Part::Projects),
    ("observations.json", Part::Observations),
    ("session-routing.json", Part::Routing),
    (REGISTRY, Part::Registry),
];

/// By content, so that a renamed copy is known; by name if it is empty or too damaged.
fn part(file: &Path) -> Option<Part> {
    let signs: [(&[&str], Part); 5] = [
        (&["knowledgeCards", "rootPaths", "toolHints", "workingNotes"], Part::Projects),
        (&["responseSummary", "filesReferenced", "discoveryTokens"], Part::Observations),
        (&["trackedSessions", "pendingHookEvents"], Part::Routing),
        (&["agents"], Part::Registry),
        (&["projects", "project"], Part::Export),
    ];
    let by_content = json::opening(file).and_then(|mut top| {
        let (_, part) = signs.into_iter().find(|(keys, _)| top.has(keys))?;
        // Other formats name a project too.
        (!top.take("project").is_some_and(|project| project.is_string())).then_some(part)
    });
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let by_name = FILES.iter().find(|(known, _)| *known == name).map(|(_, part)| *part);
    by_content.or(by_name).or(name.ends_with(".ctxmgr.json").then_some(Part::Export))
}

/// Tells whether `path` holds data in this format.
pub fn fits(path: &Path) -> bool {
    match path.is_dir() {
        true => FILES.iter().any(|(name, _)| path.join(name).is_file()),
        false => part(path).is_some(),
    }
}

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    sink.pass_over_project();
    let mut projects = Projects::default();
    if let Some(part) = part(path).filter(|_| !path.is_dir()) {
        return read_file(path, part, &mut projects, sink);
    }
    for (name, part) in FILES.into_iter().filter(|(name, _)| path.join(name).is_file()) {
        read_file(&path.join(name), part, &mut projects, sink)?;
    }
    for other in entries(path).iter().filter_map(|file| file.file_name()) {
        if FILES.iter().all(|(name, _)| other != *name) {
            sink.skip(&format!("{}, which is not one of its data files", other.display()), 1);
        }
    }
    Ok(())
}

fn read_file(file: &Path, part: Part, projects: &mut Projects, sink: &mut Sink) -> Result<()> {
    let (value, place) = (json::read(file, sink)?, Place::file(file));
    match part {
        Part::Projects => projects.read(objects(value, &place, "", sink), sink),
        Part::Observations => {
            let all = objects(value, &place, "", sink).into_iter();
            all.filter(|observation| !observation.is_damaged)
                .try_for_each(|observation| knowledge::observation(observation, projects, sink))
        }
        _ => {
            for mut top in objects(Value::Array(vec![value]), &place, "", sink) {
                top.place = place.clone();
                read_object(top, projects, sink)?;
            }
            Ok(())
        }
    }
}

fn read_object(mut top: Fields, projects: &mut Projects, sink: &mut Sink) -> Result<()> {
    for name in ["projects", "project"] {
        projects.read(objects(top.take(name).unwrap_or_default(), &top.place, name, sink), sink)?;
    }
    sessions::routing(&mut top, projects, sink)?;
    sessions::registry(&mut top, sink)?;
    for about_the_file in ["version", "type", "exportedAt", "updatedAt", "nextSequence"] {
        top.take(about_the_file);
    }
    top.drop_rest(sink);
    Ok(())
}
