//! Implements `ctxmgr card`.

mod args;
mod view;

use std::io::{self, IsTerminal};
use std::path::Path;

use ctxmgr_core::api::{
    ActionKind, EditMemory, Flags, Found, GetMemory, ListMemories, Memory, MemoryHistory,
    MergeMemories, RemoveMemory, SaveCard, Undo,
};
use ctxmgr_core::{Error, Result};

use super::{Store, input};
use crate::output::Report;
pub use args::CardArgs;
use args::{Add, Changes, Command, List, Named, Toggle};
pub use view::saved;

/// The memories that one `--project` reaches.
struct Cards<'a> {
    store: &'a Store,
    project: Option<String>,
}

/// Runs `ctxmgr card`.
pub fn run(CardArgs { project, command }: CardArgs, store: &Store) -> Result<Report> {
    let cards = Cards { store, project };
    match command {
        Command::Add(args) => cards.add(args),
        Command::List(args) => cards.list(args),
        Command::Show(named) => cards.show(named),
        Command::Edit { named, changes } => cards.edit(named, edit_for(changes)?, "Edited"),
        Command::Pin(args) => cards.toggle(args, ["Pinned", "Unpinned"], |f| &mut f.pinned),
        Command::Select(args) => {
            cards.toggle(args, ["Selected", "Deselected"], |f| &mut f.selected)
        }
        Command::Archive(args) => {
            cards.toggle(args, ["Archived", "Unarchived"], |f| &mut f.archived)
        }
        Command::Merge { cards: ids, into, publish } => {
            let merged =
                store.run(&MergeMemories { ids, into, publish, project: cards.project })?;
            let warning = merged.team_problem.iter().map(|problem| format!("warning: {problem}"));
            Ok(Report::new(&merged, view::changed("Merged into", &merged.card))?
                .with_warnings(warning))
        }
        Command::Undo => undo(store, cards.project, ActionKind::Change),
        Command::Remove(named) => cards.remove(named),
        Command::History(named) => cards.history(named),
    }
}

/// Takes back a project's latest action of this kind.
pub fn undo(store: &Store, project: Option<String>, kind: ActionKind) -> Result<Report> {
    let undone = store.run(&Undo { id: None, project, kind: Some(kind) })?;
    Report::new(&undone, format!("Undone: {}.", undone.summary))
}

impl Cards<'_> {
    fn add(self, args: Add) -> Result<Report> {
        let content = match input::content(args.text.or(args.content), args.file)? {
            Some(content) => content,
            None if !io::stdin().is_terminal() => input::read_content(Path::new("-"))?,
            None => {
                let hint = "Give it after the title, with `--file`, or through a pipe.";
                return Err(Error::invalid("the card has no content", hint));
            }
        };
        let card = SaveCard {
            title: args.title,
            content,
            project: self.project,
            category: args.category,
            tags: input::list(args.tags),
            source: args.source,
            folder: args.folder,
            flags: Flags {
                pinned: args.pin.then_some(true),
                selected: args.select.then_some(true),
                is_global: args.global.then_some(true),
                ..Flags::default()
            },
        };
        let mut stored = None;
        let report = self.store.save(&card, |answer| {
            stored = Some(answer.id.clone());
            saved(answer)
        })?;
        let Some(id) = stored else { return Ok(report) };
        let cards = Self { project: card.project, ..self };
        Ok(cards.warn_unless_told(&cards.find(Named { card: id })?.card, report))
    }

    fn list(self, List { kind, folder, tag, archived, limit }: List) -> Result<Report> {
        let request = ListMemories { project: self.project, kind, folder, tag, archived, limit };
        let list = self.store.run(&request)?;
        Report::new(&list, view::list(&list))
    }

    fn find(&self, Named { card }: Named) -> Result<Found> {
        let project = self.project.clone();
        self.store.run(&GetMemory { project, id: Some(card.clone()), title: Some(card) })
    }

    fn show(self, named: Named) -> Result<Report> {
        let found = self.find(named)?;
        Report::new(&found, view::whole(&found))
    }

    fn edit(self, named: Named, edit: EditMemory, done: &str) -> Result<Report> {
        let id = self.find(named)?.card.id;
        let edited = self.store.write(&EditMemory { id, project: self.project.clone(), ..edit })?;
        let warning = edited.team_problem.iter().map(|problem| format!("warning: {problem}"));
        let report =
            Report::new(&edited, view::changed(done, &edited.card))?.with_warnings(warning);
        Ok(self.warn_unless_told(&edited.card, report))
    }

    /// Adds a warning to the report of a change, if sessions will not be told what a person expects.
    fn warn_unless_told(&self, card: &Memory, report: Report) -> Report {
        if card.muted || card.wrong.is_some() {
            let (mark, id) = (if card.muted { "muted" } else { "marked as wrong" }, &card.id);
            let cure = format!("`ctxmgr why --restore {id}` ends that");
            report.with_warnings([format!("warning: it is {mark}, so no session is told; {cure}")])
        } else if card.pinned || card.selected {
            self.store.warn_unless_it_fits(self.project.clone(), report)
        } else {
            report
        }
    }

    fn toggle(
        self,
        Toggle { named, off }: Toggle,
        [done, undone]: [&str; 2],
        flag: fn(&mut Flags) -> &mut Option<bool>,
    ) -> Result<Report> {
        let mut edit = EditMemory::default();
        *flag(&mut edit.flags) = Some(!off);
        self.edit(named, edit, if off { undone } else { done })
    }

    fn remove(self, named: Named) -> Result<Report> {
        let id = self.find(named)?.card.id;
        let removed = self.store.run(&RemoveMemory { id, project: self.project })?;
        Report::new(&removed, view::changed("Removed", &removed.card))
    }

    fn history(self, named: Named) -> Result<Report> {
        let id = self.find(named)?.card.id;
        let history = self.store.run(&MemoryHistory { id, project: self.project })?;
        Report::new(&history, view::history(&history))
    }
}

fn edit_for(changes: Changes) -> Result<EditMemory> {
    Ok(EditMemory {
        title: changes.title,
        content: input::content(changes.content, changes.file)?,
        category: changes.category,
        tags: input::list(changes.tags),
        folder: changes.folder,
        source: changes.source,
        confidence: changes.confidence,
        restore: changes.restore,
        flags: Flags {
            is_global: (changes.global || changes.no_global).then_some(changes.global),
            include_in_context: changes.index,
            ..Flags::default()
        },
        ..EditMemory::default()
    })
}
