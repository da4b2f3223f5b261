//! Defines the card tools that people name in VS Code's chat, as in `#saveCard`.

use serde_json::{Map, Value, json};

use super::Effect::{Reads, Writes};
use super::arguments::Arguments;
use super::{Listed, Request, Tool, rename, schema, tool};
use crate::api::lenient::words;
use crate::api::*;
use crate::{Error, Result};

words!(Saving { Save = "save", ListFolders = "listFolders", CreateFolder = "createFolder" });

words!(Organizing {
    ListFolders = "listFolders",
    CreateFolder = "createFolder",
    MoveCard = "moveCard",
    AutoOrganize = "autoOrganize",
});

/// The `saveCard` tool.
pub const SAVE: Tool = Tool {
    name: "saveCard",
    description: "Save or update a card.",
    effect: Writes,
    listed: Listed::VsCode,
    schema: || {
        let texts = ["title", "content", "category", "source", "folderName", "parentFolderName"];
        let others = json!({
            "action": {"type": "string", "enum": Saving::ALL},
            "tags": {"type": "array", "items": {"type": "string"}},
            "createFolderIfMissing": {"type": "boolean"},
        });
        object(&texts, others)
    },
    route: |_, args| save(&Arguments(from_json(&args)?)).map(Into::into),
    present: |_| {},
};

/// The `getCard` tool.
pub const GET: Tool =
    Tool { listed: Listed::VsCode, ..tool::<GetMemory>("getCard", Reads, "Read a whole card.") };

/// The `editCard` tool.
pub const EDIT: Tool = Tool {
    name: "editCard",
    description: "Change a card.",
    effect: Writes,
    listed: Listed::VsCode,
    schema: || {
        let flag = json!({"type": "boolean"});
        let others = json!({
            "tags": {"type": "array", "items": {"type": "string"}},
            "pinned": flag,
            "archived": flag,
        });
        let mut schema = object(&["id", "title", "content", "category", "source"], others);
        schema.insert("required".into(), json!(["id"]));
        schema
    },
    route: |_, args| edit(&Arguments(from_json(&args)?)).map(Into::into),
    present: |_| {},
};

/// The `organizeCards` tool.
pub const ORGANIZE: Tool = Tool {
    name: "organizeCards",
    description: "Sort cards into folders.",
    effect: Writes,
    listed: Listed::VsCode,
    schema: || {
        let texts = ["folderName", "parentFolderName", "cardId", "targetFolderName"];
        object(&texts, json!({"action": {"type": "string", "enum": Organizing::ALL}}))
    },
    route: |_, args| organize(&Arguments(from_json(&args)?)).map(Into::into),
    present: |_| {},
};

fn object(texts: &[&str], mut properties: Value) -> Map<String, Value> {
    for name in texts.iter().chain(&["project"]) {
        properties[name] = json!({"type": "string"});
    }
    schema::object(properties)
}

const CARD_FIELDS: [&str; 11] = [
    "title",
    "content",
    "category",
    "tags",
    "source",
    "folder",
    "pinned",
    "selected",
    "archived",
    "isGlobal",
    "includeInContext",
];
const FOLDER_FIELDS: [&str; 2] = ["folderName", "parentFolderName"];

fn save(given: &Arguments) -> Result<Request> {
    let request = match given.word("action")?.unwrap_or(Saving::Save) {
        Saving::ListFolders => return given.request::<ListFolders>(Reads, json!({})),
        Saving::CreateFolder => return create_folder(given),
        Saving::Save if given.get("folderName").is_none() => {
            given.request::<SaveCard>(Writes, given.pick(&CARD_FIELDS))
        }
        Saving::Save => {
            let fields = [&CARD_FIELDS[..], &FOLDER_FIELDS, &["createFolderIfMissing"]].concat();
            given.request::<FileCard>(Writes, given.pick(&fields))
        }
    };
    Ok(request?.presented(|output| rename(output, "id", "cardId")))
}

fn edit(given: &Arguments) -> Result<Request> {
    let mut args = given.pick(&CARD_FIELDS);
    args["id"] = given.get("id").cloned().into();
    given.request::<EditMemory>(Writes, args)
}

fn organize(given: &Arguments) -> Result<Request> {
    match given.word("action")?.unwrap_or(Organizing::ListFolders) {
        Organizing::ListFolders => given.request::<ListFolders>(Reads, json!({})),
        Organizing::CreateFolder => create_folder(given),
        Organizing::MoveCard => {
            let id = given.get("cardId").ok_or_else(|| {
                Error::invalid("`cardId` is missing", "Mode list of ctx gives the ids.")
            })?;
            let mut args = given.pick(&["parentFolderName"]);
            args["id"] = id.clone();
            args["folderName"] =
                given.get("targetFolderName").or(given.get("folderName")).cloned().into();
            given.request::<MoveCard>(Writes, args)
        }
        Organizing::AutoOrganize => given.request::<FileLooseCards>(Writes, json!({})),
    }
}

fn create_folder(given: &Arguments) -> Result<Request> {
    given.request::<CreateFolder>(Writes, given.pick(&FOLDER_FIELDS))
}
