//! `ctx`: one tool whose `mode` picks an operation.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::Effect::{Infers, Overwrites, Reads, Writes};
use super::arguments::{Arguments, bad_field, same_name};
use super::{Listed, Request, Tool, present_hits, schema};
use crate::api::lenient::words;
use crate::api::*;
use crate::{Error, Result};

/// The `ctx` tool.
pub const TOOL: Tool = Tool {
    name: "ctx",
    description: "Search, save lessons, review.",
    effect: Overwrites,
    listed: Listed::Full,
    schema: input_schema,
    route: |_, args| Arguments(from_json(&args)?).route().map(Into::into),
    present: |_| {},
};

words!(Mode {
    Search = "search",
    List = "list",
    Learn = "learn",
    GetCard = "getCard",
    Fetch = "fetch",
    Retrospect = "retrospect",
    GetQueueItem = "getQueueItem",
    ApproveQueueItem = "approveQueueItem",
    EditQueueItem = "editQueueItem",
    MergeQueueItem = "mergeQueueItem",
    RejectQueueItem = "rejectQueueItem",
    DistillQueue = "distillQueue",
    ClearQueue = "clearQueue",
    MarkDone = "markDone",
});

words!(Lesson { Convention = "convention", ToolHint = "toolHint", WorkingNote = "workingNote" });

fn input_schema() -> Map<String, Value> {
    let text = json!({"type": "string"});
    let texts = json!({"type": "array", "items": text});
    let objects = |fields: &[&str]| {
        let properties: Value = fields.iter().map(|name| (*name, text.clone())).collect();
        json!({"type": "array", "items": {"type": "object", "properties": properties}})
    };
    let mut properties = json!({
        "mode": {"type": "string", "enum": Mode::ALL},
        "project": text,
        "query": text,
        "entityTypes": texts,
        "limit": {"type": "integer"},
        "type": {"type": "string", "description": "To list: queue, cards etc."},
        "learnType": {"type": "string", "enum": Lesson::ALL},
        "id": text,
        "observationIds": texts,
        "candidateIds": texts,
        "cardTitle": text,
        "cardContent": text,
        "cardCategory": text,
        "cardTags": texts,
        "into": text,
        "taskSummary": text,
        "newConventions": objects(&["category", "title", "content"]),
        "newToolHints": objects(&["toolName", "pattern", "example"]),
        "knowledgeCards": objects(&["title", "content"]),
    });
    // Some hosts drop an argument that the schema does not name.
    let lessons =
        [fields::<LearnConvention>(), fields::<LearnToolHint>(), fields::<LearnWorkingNote>()];
    // The tool list has no room for a rule's check twice.
    let is_listed = |(name, _): &(String, Value)| name != "check" && name != "block";
    for (name, field) in lessons.into_iter().flatten().filter(is_listed) {
        properties[name] = field;
    }
    schema::object(properties)
}

fn fields<O: JsonSchema>() -> Map<String, Value> {
    schema::of::<O>()["properties"].as_object().cloned().unwrap_or_default()
}

impl Arguments {
    fn route(&self) -> Result<Request> {
        match self.word("mode")?.unwrap_or(Mode::Search) {
            Mode::Search => self.search(),
            Mode::List => self.list(),
            Mode::Learn => self.learn(),
            Mode::GetCard => {
                let title = self.get("cardTitle");
                self.request::<GetMemory>(Reads, json!({"id": self.get("id"), "title": title}))
            }
            Mode::Fetch => {
                self.request::<FetchMemories>(Reads, json!({"ids": self.ids("observationIds")?}))
            }
            Mode::Retrospect => self.retrospect(),
            Mode::GetQueueItem => {
                self.request::<ListCandidates>(Reads, json!({"ids": self.candidate_ids()?}))
            }
            Mode::ApproveQueueItem => self.review(Verdict::Approve),
            Mode::EditQueueItem => self.review(Verdict::Edit),
            Mode::MergeQueueItem => self.review(Verdict::Merge),
            Mode::RejectQueueItem => self.review(Verdict::Reject),
            Mode::MarkDone => {
                let session = self.get("id");
                self.request::<MarkDone>(Writes, json!({"sessionId": session}))
            }
            Mode::DistillQueue => self.distil(),
            // Ids are passed on to be refused: whoever gives some does not mean the whole queue.
            Mode::ClearQueue => {
                let args = json!({"verdict": Verdict::Clear, "ids": self.ids("candidateIds")?});
                self.request::<Review>(Overwrites, args)
            }
        }
    }

    fn search(&self) -> Result<Request> {
        let named = self.words("entityTypes")?;
        let kinds = named.iter().map(|name| kind("entityTypes", name));
        let args = json!({
            "query": self.get("query"),
            "limit": self.get("limit"),
            "kinds": kinds.collect::<Result<Vec<_>>>()?,
        });
        Ok(self.request::<Search>(Reads, args)?.presented(present_hits))
    }

    fn list(&self) -> Result<Request> {
        let limit = self.get("limit");
        match self.word::<String>("type")? {
            Some(name) if same_name(name.trim(), "queue") => {
                self.request::<ListCandidates>(Reads, json!({"limit": limit}))
            }
            name => {
                let kind = name.map(|name| kind("type", &name)).transpose()?;
                self.request::<ListMemories>(Reads, json!({"kind": kind, "limit": limit}))
            }
        }
    }

    fn learn(&self) -> Result<Request> {
        match self.word("learnType")? {
            Some(Lesson::Convention) => self.with_own_fields::<LearnConvention>(),
            Some(Lesson::ToolHint) => self.with_own_fields::<LearnToolHint>(),
            Some(Lesson::WorkingNote) => self.with_own_fields::<LearnWorkingNote>(),
            None => Err(Error::invalid(
                "`learnType` is missing",
                "Give convention, toolHint or workingNote.",
            )),
        }
    }

    fn with_own_fields<O: Operation + JsonSchema>(&self) -> Result<Request> {
        let args = fields::<O>().keys().map(|name| (name, self.get(name).cloned())).collect();
        self.request::<O>(Writes, args)
    }

    fn retrospect(&self) -> Result<Request> {
        let mut args = json!({"taskSummary": self.get("taskSummary")});
        for name in ["newConventions", "newToolHints", "knowledgeCards"] {
            args[name] = self.get(name).map(object_list).into();
        }
        self.request::<Retrospect>(Writes, args)
    }

    fn review(&self, verdict: Verdict) -> Result<Request> {
        let args = json!({
            "verdict": verdict,
            "ids": self.candidate_ids()?,
            "into": self.get("into"),
            "title": self.get("cardTitle"),
            "content": self.get("cardContent"),
            "category": self.get("cardCategory"),
            "tags": self.get("cardTags"),
        });
        self.request::<Review>(Writes, args)
    }

    fn distil(&self) -> Result<Request> {
        let args = json!({"ids": self.ids("candidateIds")?, "limit": self.get("limit")});
        self.request::<DistilQueue>(Infers, args)
    }

    fn ids(&self, list_name: &str) -> Result<Vec<String>> {
        let mut ids = self.words(list_name)?;
        let mut single = self.words("id")?;
        single.retain(|id| !ids.contains(id));
        ids.append(&mut single);
        Ok(ids)
    }

    fn candidate_ids(&self) -> Result<Vec<String>> {
        Some(self.ids("candidateIds")?).filter(|ids| !ids.is_empty()).ok_or_else(|| {
            let hint = "Mode list with type queue gives the ids.";
            Error::invalid("neither `id` nor `candidateIds` is given", hint)
        })
    }
}

/// Singular or plural.
fn kind(field: &str, name: &str) -> Result<Kind> {
    let singular = name.trim().trim_end_matches(['s', 'S']);
    singular.parse().or_else(|_| name.parse()).map_err(|error: String| bad_field(field, error))
}

/// A list of objects, which may be a single one, or either as JSON text.
fn object_list(given: &Value) -> Value {
    let parsed = given.as_str().and_then(|text| serde_json::from_str(text).ok());
    match parsed.unwrap_or_else(|| given.clone()) {
        only @ Value::Object(_) => json!([only]),
        other => other,
    }
}
