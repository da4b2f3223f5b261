//! Manages card folders: the paths that cards have, and those made ahead of any card.

use std::collections::BTreeMap;

use ctxmgr_core::Error;
use ctxmgr_core::api::*;

use super::{Scope, memory, save};
use crate::analysis::comparable;
use crate::error::Result;
use crate::features::knowledge;
use crate::store::projects::{self, ProjectRow};
use crate::store::{Db, Tx, memories};

/// A project's folders, keyed by their [`comparable`] paths.
struct Tree(BTreeMap<String, Folder>);

impl Tree {
    /// Returns the project's folders, and the cards that are in none.
    async fn of(db: &mut Db, project: &ProjectRow) -> Result<(Self, Vec<Memory>)> {
        let mut tree = Self(BTreeMap::new());
        for path in &project.profile.folders {
            tree.add(path);
        }
        let mut loose = Vec::new();
        for card in memories::cards_of(db, &project.id).await? {
            match tree.add(&card.folder) {
                Some(folder) => folder.cards += 1,
                None => loose.push(card),
            }
        }
        Ok((tree, loose))
    }

    /// Adds a folder and those above it, and keeps the spelling of those that are known.
    fn add(&mut self, path: &str) -> Option<&mut Folder> {
        let mut known = String::new();
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let path = knowledge::folder(&format!("{known}/{name}"));
            known.clone_from(
                &self.0.entry(comparable(&path)).or_insert(Folder { path, cards: 0 }).path,
            );
        }
        self.0.get_mut(&comparable(&known))
    }

    /// Returns the folder with this path, or the only one whose path ends so. Fails if several do.
    fn find(&self, given: &str) -> Result<Option<String>> {
        let key = comparable(&knowledge::folder(given));
        if let Some(folder) = self.0.get(&key) {
            return Ok(Some(folder.path.clone()));
        }
        let ending = format!("/{key}");
        let found = self.0.iter().filter(|(path, _)| path.ends_with(&ending));
        match &found.map(|(_, folder)| folder.path.as_str()).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some((*only).to_owned())),
            several => {
                let message = format!("`{given}` could be any of {}", several.join(", "));
                Err(Error::invalid(message, "Give the folder's whole path.").into())
            }
        }
    }

    fn beneath_parent(&self, name: &FolderName) -> Result<String> {
        let parent = self.find(&name.parent_folder_name)?;
        let parent = parent.as_ref().unwrap_or(&name.parent_folder_name);
        Ok(knowledge::folder(&format!("{parent}/{}", name.folder_name)))
    }

    fn resolve(&mut self, name: &FolderName, may_create: bool) -> Result<String> {
        let path = self.beneath_parent(name)?;
        match self.find(&path)? {
            Some(known) => Ok(known),
            None if may_create => Ok(self.add(&path).map_or(path, |folder| folder.path.clone())),
            None => {
                let hint = "Create it, or list the folders with organizeCards.";
                Err(Error::not_found(format!("there is no folder `{path}`"), hint).into())
            }
        }
    }

    /// Returns the deepest folder that one of the card's tags names, or else words of its title.
    fn named_by(&self, card: &Memory) -> Option<String> {
        let words = |text: &str| {
            format!(" {} ", comparable(&text.replace(|c: char| !c.is_alphanumeric(), " ")))
        };
        let ranked = self.0.values().filter_map(|folder| {
            let name = words(folder.path.rsplit('/').next()?);
            let is_tag = card.tags.iter().any(|tag| words(tag) == name);
            let is_named = is_tag || words(&card.title).contains(&name);
            is_named.then(|| (is_tag, folder.path.matches('/').count(), &folder.path))
        });
        ranked.max().map(|(.., path)| path.clone())
    }
}

/// Lists a project's folders with their numbers of cards.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListFolders) -> Result<Folders> {
    let Some(project) = scope.project(db, op.project.as_deref()).await? else {
        return Ok(Folders { folders: Vec::new(), unfiled: 0 });
    };
    let (tree, loose) = Tree::of(db, &project).await?;
    Ok(Folders { folders: tree.0.into_values().collect(), unfiled: loose.len() })
}

/// Creates a folder, or returns the one that exists. Fails if the parent's name is ambiguous.
pub async fn create(scope: &Scope<'_>, tx: &mut Tx, op: CreateFolder) -> Result<Folder> {
    let mut project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let (mut tree, _) = Tree::of(tx, &project).await?;
    let path = tree.beneath_parent(&op.name)?;
    let (path, cards) = tree.add(&path).map_or((path, 0), |new| (new.path.clone(), new.cards));
    if !project.profile.folders.contains(&path) {
        project.profile.folders.push(path.clone());
        projects::save(tx, &project).await?;
    }
    Ok(Folder { path, cards })
}

/// Saves a card into a folder. Fails if the folder is missing and may not be created.
pub async fn file_card(scope: &Scope<'_>, tx: &mut Tx, op: FileCard) -> Result<Saved> {
    let project = scope.project_to_write(tx, op.card.project.as_deref()).await?;
    let (mut tree, _) = Tree::of(tx, &project).await?;
    let folder = tree.resolve(&op.folder(), op.create_folder_if_missing != Some(false))?;
    save::card(scope, tx, SaveCard { folder: Some(folder), ..op.card }).await
}

/// Moves a card to a folder, which is created if need be.
pub async fn move_card(scope: &Scope<'_>, tx: &mut Tx, op: MoveCard) -> Result<Moves> {
    let card = memory::by_id(scope, tx, op.project.as_deref(), op.id.trim()).await?;
    let project = scope.existing_project(tx, card.project_id.as_deref()).await?;
    let folder = Tree::of(tx, &project).await?.0.resolve(&op.to, true)?;
    Ok(Moves { moved: vec![put(scope, tx, &project, card.memory.id, folder).await?] })
}

/// Moves each card without a folder to one that its tags or title name, or else to its category's.
pub async fn file_loose(scope: &Scope<'_>, tx: &mut Tx, op: FileLooseCards) -> Result<Moves> {
    let project = scope.existing_project(tx, op.project.as_deref()).await?;
    let (tree, loose) = Tree::of(tx, &project).await?;
    let mut moved = Vec::new();
    for card in loose {
        let category = Some(knowledge::folder(&card.category)).filter(|name| !name.is_empty());
        let category = category.unwrap_or_else(|| "other".to_owned());
        let known = || Some(tree.0.get(&comparable(&category))?.path.clone());
        let folder = tree.named_by(&card).or_else(known).unwrap_or(category);
        moved.push(put(scope, tx, &project, card.id, folder).await?);
    }
    Ok(Moves { moved })
}

async fn put(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: &ProjectRow,
    id: String,
    folder: String,
) -> Result<Moved> {
    let (project, folder) = (Some(project.id.clone()), Some(folder));
    let edit = EditMemory { id, project, folder, ..EditMemory::default() };
    let Memory { id, title, folder, .. } = memory::apply(scope, tx, edit).await?.card;
    Ok(Moved { id, title, folder })
}
