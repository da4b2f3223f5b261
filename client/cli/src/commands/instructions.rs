//! Implements `ctxmgr instructions`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{
    AddInstructions, InstructionsFile, ListInstructions, ManagedFile, RemoveInstructions,
};

use super::Store;
use crate::output::Report;

/// The arguments of `ctxmgr instructions`.
#[derive(clap::Args)]
pub struct InstructionsArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the files whose block is kept, with any problem (the default)
    List,
    /// Write the block into a file, and keep it current
    Add(Target),
    /// Take the block out of a file, and stop keeping it
    Remove(Target),
}

#[derive(clap::Args)]
struct Target {
    /// .github/copilot-instructions.md, CLAUDE.md, AGENTS.md or GEMINI.md
    #[arg(value_parser = file)]
    file: InstructionsFile,
}

fn file(given: &str) -> std::result::Result<InstructionsFile, String> {
    given.replace('\\', "/").trim_start_matches("./").parse()
}

/// Runs `ctxmgr instructions`.
pub fn run(args: InstructionsArgs, store: &Store) -> Result<Report> {
    let InstructionsArgs { project, command } = args;
    match command.unwrap_or(Command::List) {
        Command::List => {
            let list = store.run(&ListInstructions { project })?;
            let lines: String = list.files.iter().map(line).collect();
            let none = "No file is kept. `ctxmgr instructions add FILE` starts with one.";
            Report::new(&list, if lines.is_empty() { none } else { &lines })
        }
        Command::Add(Target { file }) => {
            let change = store.run(&AddInstructions { project, file })?;
            let state = if change.changed { "was written" } else { "is current" };
            Report::new(&change, format!("The block in {} {state}, and is kept so.", change.path))
        }
        Command::Remove(Target { file }) => {
            let change = store.run(&RemoveInstructions { project, file })?;
            let state = if change.changed { "was removed" } else { "is no longer kept" };
            let warning = change.problem.iter().map(|problem| format!("warning: {problem}"));
            let text = format!("The block in {} {state}.", change.path);
            Ok(Report::new(&change, text)?.with_warnings(warning))
        }
    }
}

fn line(ManagedFile { path, problem }: &ManagedFile) -> String {
    match problem {
        Some(problem) => format!("{problem}\n"),
        None => format!("{path}: current\n"),
    }
}
