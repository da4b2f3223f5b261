//! Converts ContextManager 2's kinds of memory.

use std::collections::HashMap;

use ctxmgr_core::api::Confidence;
use ctxmgr_core::{Result, text};
use serde_json::{Value, json};

use super::project::Projects;
use crate::import::foreign::fields::{Fields, relative, wording};
use crate::import::foreign::{derived_id, destination, paragraphs, send};
use crate::import::sink::Sink;

/// Gives a record's title and content, its other fields, and its details.
type Reader = fn(&mut Fields, &Owner, &mut Sink) -> [Value; 3];

/// Each list of memories in a project, with the function that converts its items.
pub const LISTS: [(&str, Reader); 5] = [
    ("knowledgeCards", card),
    ("conventions", convention),
    ("toolHints", tool_hint),
    ("workingNotes", working_note),
    ("cardQueue", candidate),
];

/// The facts about a project that its memories need.
#[derive(Default)]
pub struct Owner {
    pub part: Value,
    pub roots: Vec<String>,
    pub folders: HashMap<String, String>,
    pub selected: Vec<String>,
}

impl Owner {
    /// Converts one of the project's memories with `read`, and sends it.
    pub fn send(&self, mut fields: Fields, read: Reader, sink: &mut Sink) -> Result<()> {
        let created =
            ["created", "createdAt", "timestamp"].into_iter().find_map(|name| fields.time(name));
        let updated = fields.time("updated").or_else(|| fields.time("updatedAt"));
        let id = fields.line("id");
        let [words, own, details] = read(&mut fields, self, sink);
        let id = id.unwrap_or_else(|| {
            derived_id(&[
                &self.part["projectId"].to_string(),
                &own["kind"].to_string(),
                &words.to_string(),
            ])
        });
        let common = json!({
            "selected": self.selected.contains(&id), "id": id, "created": created, "updated": updated,
            "muted": fields.flag("enabled").map(|enabled| !enabled), "origin": "contextmanager-2",
        });
        let details = fields.details(details, sink);
        send(sink, &fields.place, [common, words, own, details, self.part.clone()])
    }
}

fn confidence(fields: &mut Fields) -> Confidence {
    fields.parsed("confidence", |word| word.parse().ok()).unwrap_or(Confidence::Observed)
}

fn card(fields: &mut Fields, owner: &Owner, sink: &mut Sink) -> [Value; 3] {
    let mut files = fields.paths("referenceFiles", &owner.roots);
    let (mut anchors, mut symbols) = (Vec::new(), Vec::new());
    for mut anchor in fields.records("anchors", sink) {
        let file = anchor.line("filePath").map(|path| relative(&path, &owner.roots));
        let symbol = anchor.line("symbolName");
        let mut kept = anchor.rest(sink);
        kept.extend(file.clone().map(|file| ("filePath".to_owned(), file.into())));
        kept.extend(symbol.clone().map(|symbol| ("symbolName".to_owned(), symbol.into())));
        files.extend(file.filter(|file| !files.contains(file)));
        symbols.extend(symbol);
        anchors.push(kept);
    }
    let own = json!({
        "kind": "card", "category": fields.line("category"), "tags": fields.tags("tags"),
        "source": fields.text("source"), "files": files,
        "folder": fields.parsed("folderId", |id| owner.folders.get(id)),
        "pinned": fields.flag("pinned"), "archived": fields.flag("archived"),
        "isGlobal": fields.flag("isGlobal"), "includeInContext": fields.flag("includeInContext"),
    });
    let details = json!({"anchors": anchors, "relatedSymbols": symbols});
    [wording(fields.text("title"), fields.text("content")), own, details]
}

fn convention(fields: &mut Fields, _: &Owner, _: &mut Sink) -> [Value; 3] {
    let own = json!({
        "kind": "convention", "category": fields.line("category"),
        "confidence": confidence(fields), "source": fields.text("learnedFrom"),
    });
    [wording(fields.text("title"), fields.text("content")), own, json!({})]
}

fn tool_hint(fields: &mut Fields, _: &Owner, _: &mut Sink) -> [Value; 3] {
    let [tool, pattern, example, avoid] =
        ["toolName", "pattern", "example", "antiPattern"].map(|name| fields.text(name));
    let title = paragraphs([tool.clone(), pattern.clone()]).replacen("\n\n", ": ", 1);
    let lines = [("Example", &example), ("Avoid", &avoid)].into_iter();
    let lines: Vec<_> =
        lines.filter_map(|(label, text)| Some(format!("{label}: {}", text.as_ref()?))).collect();
    let own = json!({"kind": "tool-hint", "useCount": fields.count("useCount")});
    let details =
        json!({"toolName": tool, "pattern": pattern, "example": example, "antiPattern": avoid});
    [wording(Some(title).filter(|title| !title.is_empty()), Some(lines.join("\n"))), own, details]
}

fn working_note(fields: &mut Fields, owner: &Owner, _: &mut Sink) -> [Value; 3] {
    let own = json!({
        "kind": "working-note", "confidence": confidence(fields),
        "files": fields.paths("relatedFiles", &owner.roots),
    });
    let details = json!({
        "relatedSymbols": fields.list("relatedSymbols"),
        "discoveredWhile": fields.text("discoveredWhile"),
    });
    [wording(fields.text("subject"), fields.text("insight")), own, details]
}

fn candidate(fields: &mut Fields, _: &Owner, sink: &mut Sink) -> [Value; 3] {
    let call = |mut call: Fields| {
        let [tool, input, output] =
            ["toolName", "input", "output"].map(|name| call.text(name).unwrap_or_default());
        json!({"toolName": tool, "input": input, "output": output})
    };
    let evidence: Vec<Value> = fields.records("toolCalls", sink).into_iter().map(call).collect();
    let (prompt, suggested) = (fields.text("prompt"), fields.text("suggestedContent"));
    let heading = prompt.as_deref().map(|prompt| text::one_line(prompt, 120));
    let words = wording(heading, fields.text("response").or(suggested.clone()));
    let draft = json!({
        "title": fields.line("suggestedTitle").map_or(words["title"].clone(), Value::from),
        "category": fields.line("suggestedCategory").unwrap_or_else(|| "note".to_owned()),
        "content": suggested, "evidence": evidence,
    });
    let own = json!({"kind": "observation", "draft": draft, "origin": fields.line("participant")});
    [words, own, json!({"prompt": prompt})]
}

fn turn(fields: &mut Fields, owner: &Owner, _: &mut Sink) -> [Value; 3] {
    let prompt = fields.text("prompt");
    let own = json!({
        "kind": "observation", "category": fields.line("type"), "origin": fields.line("participant"),
        "files": fields.paths("filesReferenced", &owner.roots), "sessionId": fields.line("sessionId"),
    });
    let heading = prompt.as_deref().map(|prompt| text::one_line(prompt, 120));
    let details = json!({
        "prompt": prompt,
        "discoveryTokens": fields.count("discoveryTokens"), "readTokens": fields.count("readTokens"),
    });
    [wording(heading, fields.text("responseSummary")), own, details]
}

/// Sends an observation. One without a project goes to the project chosen, or else to one for all
/// such.
pub fn observation(mut fields: Fields, projects: &mut Projects, sink: &mut Sink) -> Result<()> {
    let (part, roots) = match fields.line("projectId") {
        Some(id) => projects.owner(&id, &fields.place, sink)?,
        None => {
            let part = destination::chosen(sink).unwrap_or_else(|| {
                sink.note("Observations without a project are in `unassigned`.".to_owned());
                json!({"project": "unassigned"})
            });
            (part, Vec::new())
        }
    };
    Owner { part, roots, ..Owner::default() }.send(fields, turn, sink)
}
