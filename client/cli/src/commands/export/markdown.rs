//! Writes an export for people: each project's profile and memories, without events or history.

use std::collections::BTreeMap;

use ctxmgr_core::api::{Check, from_json};
use ctxmgr_core::text;
use serde_json::Value;

use crate::output::layout;

const SECTIONS: [(&str, &str); 8] = [
    ("card", "Cards"),
    ("convention", "Conventions"),
    ("tool-hint", "Tool hints"),
    ("working-note", "Working notes"),
    ("decision", "Decisions"),
    ("fix", "Fixes"),
    ("snapshot", "Snapshots"),
    ("observation", "Observations"),
];

#[derive(Default)]
struct Project {
    profile: String,
    sections: [String; SECTIONS.len()],
}

/// Collects an export's records into one document.
#[derive(Default)]
pub struct Markdown {
    projects: BTreeMap<String, Project>,
    pub records: u64,
}

impl Markdown {
    /// Takes the next record. Returns false once no later record would be shown.
    pub fn add(&mut self, record: &Value) -> bool {
        let kind = string(&record["kind"]);
        if let Some(section) = SECTIONS.iter().position(|(name, _)| *name == kind) {
            let name = record["project"].as_str().unwrap_or("No project yet");
            self.projects.entry(name.into()).or_default().sections[section] += &memory(record);
        } else if kind == "project" {
            let project = self.projects.entry(string(&record["name"]).into()).or_default();
            project.profile = profile(record);
        } else {
            return !matches!(kind, "revision" | "removal" | "event");
        }
        self.records += 1;
        true
    }

    /// Returns the document.
    pub fn finish(self) -> String {
        let mut page = String::new();
        for (name, project) in self.projects {
            page += &format!("# {}\n\n{}", inline(&name), project.profile);
            for ((_, heading), memories) in SECTIONS.iter().zip(project.sections) {
                if !memories.is_empty() {
                    page += &format!("## {heading}\n\n{memories}");
                }
            }
        }
        text::printable(&page)
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> String {
    value.as_array().into_iter().flatten().map(string).collect::<Vec<_>>().join(", ")
}

/// Text that stays text, on one line.
fn inline(words: &str) -> String {
    let line = text::one_line(words, usize::MAX);
    let escape = |c| r"\`*_[]<>#&|~".contains(c).then_some('\\').into_iter().chain([c]);
    line.chars().flat_map(escape).collect()
}

/// Keeps its own Markdown, whose headings and open fences end with the quotation.
fn quoted(content: &str) -> String {
    let lines = content.trim().lines().map(|line| format!("{}\n", format!("> {line}").trim_end()));
    let quotation: String = lines.collect();
    if quotation.is_empty() { quotation } else { quotation + "\n" }
}

fn facts(facts: &[(&str, String)]) -> String {
    let filled = facts.iter().filter(|(_, value)| !value.is_empty());
    let lines: String =
        filled.map(|(label, value)| format!("- {label}: {}\n", inline(value))).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}

fn profile(project: &Value) -> String {
    let mut shown =
        facts(&[("Roots", list(&project["rootPaths"])), ("Key files", list(&project["keyFiles"]))]);
    for (field, heading) in [
        ("description", "Description"),
        ("goals", "Goals"),
        ("conventions", "General conventions"),
        ("customInstruction", "Instruction"),
    ] {
        let content = quoted(string(&project[field]));
        if !content.is_empty() {
            shown += &format!("## {heading}\n\n{content}");
        }
    }
    shown
}

fn memory(record: &Value) -> String {
    let field = |name: &str| string(&record[name]).to_owned();
    let is = |name: &str| record[name] == true;
    let marks = layout::switched_on(&[
        ("pinned", is("pinned")),
        ("selected", is("selected")),
        ("global", is("isGlobal")),
        ("archived", is("archived")),
        ("muted", is("muted")),
        ("wrong", record["wrong"].is_object()),
        ("blocks", record["blocking"].is_object()),
        ("waiting for review", record["draft"].is_object()),
    ]);
    let checks = [&record["blocking"], &record["details"]["check"]].into_iter();
    let check = checks.filter(|it| it.is_object()).find_map(|it| from_json::<Check>(it).ok());
    let about = facts(&[
        ("Id", field("id")),
        ("Updated", field("updated").chars().take("2026-03-01".len()).collect()),
        ("From", field("origin")),
        ("Branch", field("branch")),
        ("Category", field("category")),
        ("Confidence", field("confidence")),
        ("Folder", field("folder")),
        ("Tags", list(&record["tags"])),
        ("Files", list(&record["files"])),
        ("Against", check.map(|check| check.to_string()).unwrap_or_default()),
        ("Marks", marks),
    ]);
    format!("### {}\n\n{}{about}", inline(&field("title")), quoted(&field("content")))
}
