//! Defines projects, and the operations on them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{check_name, check_size, lenient, operation};
use crate::{Error, Result, limits::MEMORY_BYTES};

/// Given as `project`, this asks for every project.
pub const ALL_PROJECTS: &str = "*";

/// A repository or folder, to which memories and sessions belong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Project {
    pub id: String,
    pub name: String,
    pub root_paths: Vec<String>,
    #[serde(flatten)]
    pub profile: Profile,
}

/// A project's description of itself, and the settings for injecting it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    pub description: String,
    pub goals: String,
    pub conventions: String,
    pub key_files: Vec<String>,
    pub custom_instruction: String,
    /// Off: nothing is injected in this project.
    pub context_enabled: bool,
    /// Off: selected and pinned cards are injected as titles with ids.
    pub include_full_content: bool,
    /// Off: goals, conventions text and key files are left out.
    pub include_project_context: bool,
    /// On: a selected card is deselected once a session has been given it.
    pub one_shot_mode: bool,
    /// The card folders that were made by name, and so exist without a card.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    /// The ids that it had in other tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub former_ids: Vec<String>,
    /// What an import brought that has no use here, such as workflows and todos.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub kept: serde_json::Map<String, serde_json::Value>,
    /// The texts that have been replaced, oldest first. Only [`ProjectHistory`] and exports have them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<FormerText>,
}

/// What one of a project's fields said until it was changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FormerText {
    /// It counts the project's replaced texts from 1.
    pub number: u32,
    pub field: ProfileField,
    /// Key files are on one line each.
    pub text: String,
    pub replaced_at: i64,
    /// The origin of the call that replaced it.
    pub replaced_by: String,
}

/// The fields of a [`Profile`] that have a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProfileField {
    Description,
    Goals,
    Conventions,
    KeyFiles,
    CustomInstruction,
}

impl ProfileField {
    /// Every such field.
    pub const ALL: [Self; 5] = [
        Self::Description,
        Self::Goals,
        Self::Conventions,
        Self::KeyFiles,
        Self::CustomInstruction,
    ];

    /// Returns the name under which people see the field.
    pub fn label(self) -> &'static str {
        match self {
            Self::Description => "Description",
            Self::Goals => "Goals",
            Self::Conventions => "Conventions",
            Self::KeyFiles => "Key files",
            Self::CustomInstruction => "Instruction",
        }
    }

    /// Returns what the field says in a profile.
    pub fn text(self, profile: &Profile) -> String {
        match self {
            Self::Description => profile.description.clone(),
            Self::Goals => profile.goals.clone(),
            Self::Conventions => profile.conventions.clone(),
            Self::KeyFiles => profile.key_files.join("\n"),
            Self::CustomInstruction => profile.custom_instruction.clone(),
        }
    }

    /// Sets the field in a profile.
    pub fn set(self, profile: &mut Profile, text: String) {
        match self {
            Self::Description => profile.description = text,
            Self::Goals => profile.goals = text,
            Self::Conventions => profile.conventions = text,
            Self::KeyFiles => profile.key_files = text.lines().map(Into::into).collect(),
            Self::CustomInstruction => profile.custom_instruction = text,
        }
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            description: String::new(),
            goals: String::new(),
            conventions: String::new(),
            key_files: Vec::new(),
            custom_instruction: String::new(),
            context_enabled: true,
            include_full_content: true,
            include_project_context: true,
            one_shot_mode: false,
            folders: Vec::new(),
            former_ids: Vec::new(),
            kept: serde_json::Map::new(),
            history: Vec::new(),
        }
    }
}

/// The result of the operations on a single project.
#[derive(Debug, Serialize, Deserialize)]
pub struct OneProject {
    pub project: Project,
}

/// Lists all projects.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProjects {}
operation!(ListProjects, "list-projects" -> ProjectList);

/// The result of [`ListProjects`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectList {
    pub storage_dir: String,
    pub count: usize,
    pub projects: Vec<ProjectSummary>,
}

/// A project as it is listed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSummary {
    pub id: String,
    pub name: String,
    pub root_paths: Vec<String>,
    pub memories: i64,
}

/// Reads one project.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetProject {
    pub project: Option<String>,
}
operation!(GetProject, "get-project" -> OneProject);

/// Lists the texts that a project's fields have had.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ProjectHistory {
    pub project: Option<String>,
}
operation!(ProjectHistory, "project-history" -> FormerTexts);

/// The result of [`ProjectHistory`], newest first.
#[derive(Debug, Serialize, Deserialize)]
pub struct FormerTexts {
    pub history: Vec<FormerText>,
}

/// Puts a former text back into its field. The present one goes into the history.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RestoreProjectText {
    pub project: Option<String>,
    pub number: u32,
}
operation!(RestoreProjectText, "restore-project-text" -> OneProject);

/// Refuses a name that a project cannot have.
pub fn check_project_name(field: &str, name: &str) -> Result<()> {
    if name.trim() == ALL_PROJECTS {
        return Err(Error::invalid("`*` stands for all projects", "Choose another name."));
    }
    check_name(field, name)
}

/// Creates a project.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreateProject {
    pub name: String,
    pub description: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional_list")]
    pub root_paths: Option<Vec<String>>,
}
operation!(CreateProject, "create-project" -> OneProject, |this| {
    check_size("`description`", this.description.as_ref().map_or(0, String::len), MEMORY_BYTES)?;
    check_project_name("name", &this.name)
});

/// Renames a project.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RenameProject {
    pub project: String,
    pub new_name: String,
}
operation!(RenameProject, "rename-project" -> OneProject, |this| {
    check_project_name("newName", &this.new_name)
});

/// Changes a project. Fields left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateProject {
    pub project: Option<String>,
    pub description: Option<String>,
    #[serde(deserialize_with = "lenient::optional_list")]
    pub root_paths: Option<Vec<String>>,
    pub goals: Option<String>,
    pub conventions: Option<String>,
    #[serde(deserialize_with = "lenient::optional_list")]
    pub key_files: Option<Vec<String>>,
    #[schemars(skip)]
    pub custom_instruction: Option<String>,
    #[schemars(skip)]
    pub context_enabled: Option<bool>,
    #[schemars(skip)]
    pub include_full_content: Option<bool>,
    #[schemars(skip)]
    pub include_project_context: Option<bool>,
    #[schemars(skip)]
    pub one_shot_mode: Option<bool>,
}
operation!(UpdateProject, "update-project" -> OneProject, |this| {
    let texts = [&this.description, &this.goals, &this.conventions, &this.custom_instruction];
    let bytes = texts.into_iter().flatten().chain(this.key_files.iter().flatten()).map(String::len);
    check_size("the project's text", bytes.sum(), MEMORY_BYTES)
});
