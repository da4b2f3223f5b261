//! Implements `ctxmgr project`.

use ctxmgr_core::api::{
    CreateProject, GetProject, ListProjects, OneProject, Project, ProjectHistory, RenameProject,
    RestoreProjectText, UpdateProject,
};
use ctxmgr_core::{Result, hosts, time};

use super::{Store, input};
use crate::output::{Report, layout};

/// The subcommands of `ctxmgr project`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the projects
    List,
    /// Show a project's roots, goals and switches
    Show {
        /// A name, id or path [default: this folder's]
        project: Option<String>,
    },
    /// Create a project, or name the one that was created for this folder
    Create {
        name: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: Option<String>,
        /// A folder that belongs to it; may be repeated [default: this folder]
        #[arg(long = "root", value_name = "PATH")]
        roots: Vec<String>,
    },
    /// Give a project another name
    Rename {
        /// A name, id or path
        project: String,
        new_name: String,
    },
    /// Replace the fields that are given; `''` empties one
    #[command(override_usage = "ctxmgr project update [PROJECT] <OPTION>...")]
    Update {
        /// A name, id or path [default: this folder's]
        project: Option<String>,
        #[command(flatten)]
        changes: Changes,
    },
    /// List the goals, instructions and other texts that have been replaced
    History {
        /// A name, id or path [default: this folder's]
        project: Option<String>,
    },
    /// Put a replaced text back
    Restore {
        /// Its number in `ctxmgr project history`
        number: u32,
        /// A name, id or path [default: this folder's]
        project: Option<String>,
    },
}

/// The fields that `ctxmgr project update` can change.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Changes {
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// What the project is for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goals: Option<String>,
    /// Its conventions, as one text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    conventions: Option<String>,
    /// A custom instruction that every session is given
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instruction: Option<String>,
    /// A folder that belongs to it; may be repeated
    #[arg(long = "root", value_name = "PATH")]
    roots: Vec<String>,
    /// A file worth knowing; may be repeated
    #[arg(long = "key-file", value_name = "PATH")]
    key_files: Vec<String>,
    /// Inject anything at all
    #[arg(long, value_name = "SWITCH", value_parser = input::on_or_off())]
    context: Option<bool>,
    /// Inject selected and pinned cards whole, not as titles
    #[arg(long, value_name = "SWITCH", value_parser = input::on_or_off())]
    full_content: Option<bool>,
    /// Inject the goals, conventions text and key files
    #[arg(long, value_name = "SWITCH", value_parser = input::on_or_off())]
    project_context: Option<bool>,
    /// Deselect a card once a session has been given it
    #[arg(long, value_name = "SWITCH", value_parser = input::on_or_off())]
    one_shot: Option<bool>,
}

/// Runs `ctxmgr project`.
pub fn run(command: Command, store: &Store) -> Result<Report> {
    let is_update = matches!(command, Command::Update { .. } | Command::Restore { .. });
    let answer: OneProject = match command {
        Command::List => return list(store),
        Command::History { project } => return history(store, project),
        Command::Restore { number, project } => store.run(&RestoreProjectText { project, number }),
        Command::Show { project } => store.run(&GetProject { project }),
        Command::Create { name, description, roots } => {
            store.write(&CreateProject { name, description, root_paths: input::list(roots) })
        }
        Command::Rename { project, new_name } => store.run(&RenameProject { project, new_name }),
        Command::Update { project, changes } => store.write(&UpdateProject {
            project,
            description: changes.description,
            root_paths: input::list(changes.roots),
            goals: changes.goals,
            conventions: changes.conventions,
            key_files: input::list(changes.key_files),
            custom_instruction: changes.instruction,
            context_enabled: changes.context,
            include_full_content: changes.full_content,
            include_project_context: changes.project_context,
            one_shot_mode: changes.one_shot,
        }),
    }?;
    let report = Report::new(&answer, describe(&answer.project))?;
    Ok(if is_update { store.warn_unless_it_fits(Some(answer.project.id), report) } else { report })
}

fn list(store: &Store) -> Result<Report> {
    let list = store.run(&ListProjects {})?;
    let rows = list.projects.iter().map(|project| {
        let roots = project.root_paths.join(", ");
        [project.name.clone(), project.id.clone(), project.memories.to_string(), roots]
    });
    Report::new(&list, layout::table(["NAME", "ID", "MEMORIES", "ROOTS"], rows, "No projects."))
}

fn history(store: &Store, project: Option<String>) -> Result<Report> {
    let list = store.run(&ProjectHistory { project })?;
    let described = list.history.iter().map(|former| {
        let (label, by) = (former.field.label(), hosts::label(&former.replaced_by));
        let replaced = format!("{} by {by}", time::ago(former.replaced_at));
        layout::fields(&[
            ("Number", former.number.to_string()),
            ("Replaced", replaced),
            (label, former.text.clone()),
        ])
    });
    let text = described.collect::<Vec<_>>().join("\n\n");
    Report::new(&list, if text.is_empty() { "No text has been replaced.".to_owned() } else { text })
}

fn describe(Project { id, name, root_paths, profile }: &Project) -> String {
    let switch = |on| if on { "on" } else { "off" }.to_owned();
    layout::fields(&[
        ("Project", name.clone()),
        ("Id", id.clone()),
        ("Roots", root_paths.join("\n")),
        ("Description", profile.description.clone()),
        ("Goals", profile.goals.clone()),
        ("Conventions", profile.conventions.clone()),
        ("Key files", profile.key_files.join("\n")),
        ("Instruction", profile.custom_instruction.clone()),
        ("Context", switch(profile.context_enabled)),
        ("Full content", switch(profile.include_full_content)),
        ("Project context", switch(profile.include_project_context)),
        ("One shot", switch(profile.one_shot_mode)),
    ])
}
