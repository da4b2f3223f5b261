//! Defines the operations on card folders.

use serde::{Deserialize, Serialize};

use super::{SaveCard, Saved, check_size, operation};
use crate::limits::NAME_BYTES;
use crate::{Error, Result};

/// Names a folder by its path, or by the end of it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FolderName {
    pub folder_name: String,
    pub parent_folder_name: String,
}

impl FolderName {
    fn check(&self) -> Result<()> {
        let whole = format!("{}{}", self.parent_folder_name, self.folder_name);
        if self.folder_name.replace('/', "").trim().is_empty() {
            return Err(Error::invalid("the folder has no name", "Give it one."));
        }
        check_size("the folder's name", whole.len(), NAME_BYTES)
    }
}

/// Lists a project's folders.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListFolders {
    pub project: Option<String>,
}
operation!(ListFolders, "list-folders" -> Folders);

/// The result of [`ListFolders`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Folders {
    pub folders: Vec<Folder>,
    /// How many cards are in no folder.
    pub unfiled: usize,
}

/// A folder with its number of cards.
#[derive(Debug, Serialize, Deserialize)]
pub struct Folder {
    pub path: String,
    /// Without those of its subfolders.
    pub cards: usize,
}

/// Creates a folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct CreateFolder {
    pub project: Option<String>,
    #[serde(flatten)]
    pub name: FolderName,
}
operation!(CreateFolder, "create-folder" -> Folder, |this| this.name.check());

/// Saves a card in a folder that may be named by the end of its path.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileCard {
    pub folder_name: String,
    #[serde(default)]
    pub parent_folder_name: String,
    pub create_folder_if_missing: Option<bool>,
    #[serde(flatten)]
    pub card: SaveCard,
}
operation!(FileCard, "file-card" -> Saved, |this| {
    this.folder().check()?;
    this.card.validate()
});

impl FileCard {
    /// Returns the name of the folder to save in.
    pub fn folder(&self) -> FolderName {
        FolderName {
            folder_name: self.folder_name.clone(),
            parent_folder_name: self.parent_folder_name.clone(),
        }
    }
}

/// Moves a card to a folder. Without one, it takes the card out of its folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct MoveCard {
    pub id: String,
    pub project: Option<String>,
    #[serde(flatten)]
    pub to: FolderName,
}
operation!(MoveCard, "move-card" -> Moves, |this| match this.to.folder_name.trim() {
    "" | "/" => Ok(()),
    _ => this.to.check(),
});

/// Puts each card that is in no folder into the one that its tags or title name, or else into one
/// for its category.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileLooseCards {
    pub project: Option<String>,
}
operation!(FileLooseCards, "file-loose-cards" -> Moves);

/// The cards that an operation moved.
#[derive(Debug, Serialize, Deserialize)]
pub struct Moves {
    pub moved: Vec<Moved>,
}

/// A card with the folder that it is now in.
#[derive(Debug, Serialize, Deserialize)]
pub struct Moved {
    pub id: String,
    pub title: String,
    pub folder: String,
}
