//! Converts a project of ContextManager 2, with all that it holds.

use std::collections::HashMap;

use ctxmgr_core::{Result, text};
use serde_json::{Value, json};

use super::knowledge::{self, Owner};
use crate::import::foreign::fields::Fields;
use crate::import::foreign::{derived_id, destination, send};
use crate::import::sink::Sink;
use crate::import::summary::Place;
use crate::output::layout;

/// The names and roots of the projects that have been sent, by id.
#[derive(Default)]
pub struct Projects(HashMap<String, (String, Vec<String>)>);

impl Projects {
    /// Sends each project and its memories.
    pub fn read(&mut self, all: Vec<Fields>, sink: &mut Sink) -> Result<()> {
        all.into_iter().try_for_each(|project| self.read_one(project, sink))
    }

    /// Returns the fields that put a record in a project, and that project's roots. A project that
    /// is only known by id is named by it, until `projects.json` is imported.
    pub fn owner(
        &mut self,
        id: &str,
        place: &Place,
        sink: &mut Sink,
    ) -> Result<(Value, Vec<String>)> {
        if !self.0.contains_key(id) {
            let record = json!({"kind": "project", "id": id, "name": id, "autoNamed": true});
            send(sink, place, [record])?;
        }
        let (name, roots) = self.0.entry(id.to_owned()).or_insert((id.to_owned(), Vec::new()));
        Ok((json!({"projectId": id, "project": name}), roots.clone()))
    }

    fn read_one(&mut self, mut project: Fields, sink: &mut Sink) -> Result<()> {
        let (id, roots) = (project.line("id"), project.list("rootPaths"));
        let of_root = || Some(destination::last_name(roots.first()?).to_owned());
        let name = project.line("name").or_else(of_root).or(id.clone());
        let name = text::one_line(name.as_deref().unwrap_or("ContextManager 2"), 60);
        let id = id.unwrap_or_else(|| derived_id(&[&name]));
        destination::warn_if_no_local_root(&name, &roots, sink);

        let folders = folder_paths(project.records("knowledgeFolders", sink));
        let mut made: Vec<&String> = folders.values().collect();
        made.sort();
        let selected = project.list("selectedCardIds");
        let lists = knowledge::LISTS.map(|(list, read)| (project.records(list, sink), read));
        let (mut context, mut injection) =
            (project.object("context"), project.object("promptInjection"));
        let mut record = json!({
            "kind": "project", "id": id, "name": name, "rootPaths": roots, "folders": made,
            "description": project.text("description"),
            "goals": context.text("goals"),
            "conventions": context.text("conventions"),
            "keyFiles": context.paths("keyFiles", &roots),
            "contextEnabled": project.flag("contextEnabled"),
            "customInstruction": injection.text("customInstruction"),
            "includeFullContent": injection.flag("includeFullContent"),
            "includeProjectContext": injection.flag("includeProjectContext"),
            "oneShotMode": injection.flag("oneShotMode"),
        });
        let mut kept = project.rest(sink);
        for (name, rest) in
            [("context", context.rest(sink)), ("promptInjection", injection.rest(sink))]
        {
            kept.extend((!rest.is_empty()).then(|| (name.to_owned(), rest.into())));
        }
        let count = |list: &str| kept.get(list).map_or(0, |all| all.as_array().map_or(1, Vec::len));
        if count("workflows") + count("todos") > 0 {
            sink.note(format!(
                "Project `{name}`: {} and {} are kept unchanged. They are not used here, and \
                 `ctxmgr export` writes them again.",
                layout::count(count("workflows"), "workflow"),
                layout::count(count("todos"), "todo")
            ));
        }
        record["kept"] = kept.into();
        send(sink, &project.place, [record])?;

        self.0.insert(id.clone(), (name, roots));
        let (part, roots) = self.owner(&id, &project.place, sink)?;
        let owner = Owner { part, roots, folders, selected };
        for (records, read) in lists {
            records.into_iter().try_for_each(|fields| owner.send(fields, read, sink))?;
        }
        Ok(())
    }
}

/// Each folder's path, by id.
fn folder_paths(folders: Vec<Fields>) -> HashMap<String, String> {
    let link = |mut folder: Fields| {
        let id = folder.line("id")?;
        let name = folder.line("name").unwrap_or_else(|| id.clone());
        Some((id, (name, folder.line("parentFolderId"))))
    };
    let links: HashMap<String, (String, Option<String>)> =
        folders.into_iter().filter_map(link).collect();
    let path = |id: &String| {
        let (mut chain, mut next) = (Vec::new(), links.get_key_value(id));
        // A folder may be its own ancestor.
        while let Some((id, (_, parent))) = next.filter(|(id, _)| !chain.contains(id)) {
            chain.push(id);
            next = parent.as_ref().and_then(|parent| links.get_key_value(parent));
        }
        chain.iter().rev().map(|id| links[*id].0.as_str()).collect::<Vec<_>>().join("/")
    };
    links.keys().map(|id| (id.clone(), path(id))).collect()
}
