//! Defines the command line and prints its results, with one file for each group of commands.
//! No other module imports this one.

mod agents;
mod backup;
mod blame;
mod card;
mod config;
mod continuity;
mod daemon;
mod dashboard;
mod export;
mod forget;
pub mod help;
mod instructions;
mod learn;
mod logs;
mod project;
mod recall;
mod review;
mod rule;
mod session;
mod set_aside;
mod sync;
mod team;
mod why;

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser, Subcommand};
use ctxmgr_core::{Error, Home, Result};

use crate::output::{self, Report};
use crate::store::Store;
use crate::{demo, doctor, import, input, mcp, model, service, setup};
use continuity::{decisions, pulse, recap, resume, snapshot, timeline};

/// One shared, local memory for coding agents
#[derive(Parser)]
#[command(name = "ctxmgr", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 daemon unreachable";

/// Every command of `ctxmgr`.
#[derive(Subcommand)]
pub enum Command {
    /// Watch a made-up day of two agents, in a scratch home
    Demo(demo::DemoArgs),
    /// Connect the installed agents
    Setup(setup::SetupArgs),
    /// Disconnect the agents and give their files back; the data stays
    Uninstall(setup::UninstallArgs),
    /// Show what the daemon is doing, without starting it
    Status,
    /// Open the dashboard in a browser
    Dashboard(dashboard::DashboardArgs),
    /// Start the daemon in the background
    Start,
    /// Stop the daemon and wait until it has exited
    Stop,
    /// Have the system start the daemon at login
    #[command(subcommand)]
    Service(service::Command),
    /// Check the installation, and say how to fix each fault
    Doctor(doctor::DoctorArgs),
    /// Show the daemon's log
    Logs(logs::LogsArgs),
    /// Write a checked copy of the database
    Backup(backup::BackupArgs),
    /// Put a backup in the database's place, keeping what it replaces
    Restore(backup::RestoreArgs),
    /// Rebuild the search index and the embeddings
    Reindex,
    /// Search every kind of memory
    Search(recall::SearchArgs),
    /// Show what a new session would be told for a prompt
    Context(recall::ContextArgs),
    /// Show what a session was given and why; mute a memory or mark it wrong
    Why(why::WhyArgs),
    /// Show the commit behind a file or line, and the task and words that led to it
    Blame(blame::BlameArgs),
    /// List the tasks that agents worked on, by day
    Recap(recap::RecapArgs),
    /// Show where earlier work stands, to continue it
    Resume(resume::ResumeArgs),
    /// Save where the work stands, or show the latest snapshot
    Snapshot(snapshot::SnapshotArgs),
    /// List and log decisions
    Decisions(decisions::DecisionsArgs),
    /// List and record events: commands, tests, builds and edits
    Timeline(timeline::TimelineArgs),
    /// Show a project's sessions, hot files, blockers and alerts
    Pulse(pulse::PulseArgs),
    /// Turn captured replies and rules into cards and conventions, or reject them
    Review(review::ReviewArgs),
    /// Add, list and test rules that remind an agent or deny its call
    Rule(rule::RuleArgs),
    /// Send the next batch of waiting turns to the model now
    Learn,
    /// Erase for good what meets all of the selectors given
    Forget(forget::ForgetArgs),
    /// Drop the stored tool output that no feature reads, and free its space
    DropOutput,
    /// List, create and change projects
    #[command(subcommand)]
    Project(project::Command),
    /// Add cards, and read or change any memory
    Card(card::CardArgs),
    /// List and show agent sessions, and put them in projects
    #[command(subcommand)]
    Session(session::Command),
    /// List the running agents, their mail and the files on which they meet
    Agents(agents::AgentsArgs),
    /// Send a message to a running agent
    Send(agents::SendArgs),
    /// Keep a block of pinned titles and tool advice in an agent's instructions file
    Instructions(instructions::InstructionsArgs),
    /// Share memories with a team through the repository
    Team(team::TeamArgs),
    /// Carry your memory to your other machines, encrypted, through a git remote
    Sync(sync::SyncArgs),
    /// Fetch and check the embedding model
    #[command(subcommand)]
    Model(model::Command),
    /// Read and change settings
    #[command(subcommand)]
    Config(config::Command),
    /// Show captured lines that could not be used
    SetAside(set_aside::SetAsideArgs),
    /// Write the store as JSON Lines or Markdown
    Export(export::ExportArgs),
    /// Read an export, past sessions or the data of another tool
    Import(import::ImportArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages of every command into a folder
    Man { folder: PathBuf },
    /// Serve the MCP tools and resources on standard input and output
    Mcp(mcp::McpArgs),
}

impl Command {
    /// Runs the command and returns what it has to print.
    pub fn run(self, json: bool) -> Result<Report> {
        let home = Home::from_env;
        let store = || home().map(Store::new);
        match self {
            Self::Demo(args) => demo::run(args, json),
            Self::Setup(args) => setup::run(args, &home()?, json),
            Self::Uninstall(args) => setup::uninstall(args, &home()?, json),
            Self::Status => daemon::status(&home()?),
            Self::Dashboard(args) => dashboard::run(args, &store()?, json),
            Self::Start => daemon::start(&home()?),
            Self::Stop => daemon::stop(&home()?),
            Self::Service(command) => service::run(command, &home()?),
            Self::Doctor(args) => doctor::run(args, &home()?),
            Self::Logs(args) => logs::run(args, &home()?, json),
            Self::Backup(args) => backup::backup(args, &home()?),
            Self::Restore(args) => backup::restore(args, &home()?),
            Self::Reindex => backup::reindex(&store()?),
            Self::Search(args) => recall::search(args, &store()?),
            Self::Context(args) => recall::context(args, &store()?),
            Self::Blame(args) => blame::run(args, &store()?),
            Self::Why(args) => why::run(args, &store()?),
            Self::Recap(args) => recap::run(args, &store()?),
            Self::Resume(args) => resume::run(args, &store()?),
            Self::Snapshot(args) => snapshot::run(args, &store()?),
            Self::Decisions(args) => decisions::run(args, &store()?),
            Self::Timeline(args) => timeline::run(args, &store()?),
            Self::Pulse(args) => pulse::run(args, &store()?),
            Self::Review(args) => review::run(args, &store()?),
            Self::Rule(args) => rule::run(args, &store()?),
            Self::Learn => learn::run(&store()?),
            Self::Forget(args) => forget::run(args, &store()?),
            Self::DropOutput => forget::drop_output(&store()?),
            Self::Project(command) => project::run(command, &store()?),
            Self::Card(args) => card::run(args, &store()?),
            Self::Session(command) => session::run(command, &store()?),
            Self::Agents(args) => agents::run(args, &store()?, json),
            Self::Send(args) => agents::send(args, &store()?),
            Self::Instructions(args) => instructions::run(args, &store()?),
            Self::Team(args) => team::run(args, &store()?),
            Self::Sync(args) => sync::run(args, &store()?),
            Self::Model(command) => model::run(command),
            Self::Config(command) => config::run(command, &home()?),
            Self::SetAside(args) => set_aside::run(args, &store()?),
            Self::Export(args) => export::run(args, &store()?),
            Self::Import(args) => import::run(args, &store()?),
            Self::Completions { shell } => completions(shell),
            Self::Man { folder } => man_pages(&folder),
            Self::Mcp(args) => mcp::run(args, home()?).map(|()| Report::default()),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Report> {
    // The generator panics when its writer fails, so it is given one that cannot.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ctxmgr", &mut script);
    output::print(&script).map(|_| Report::default())
}

fn man_pages(folder: &Path) -> Result<Report> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|error| Error::io("write in", folder, &error))?;
    Report::new(&serde_json::json!({"folder": folder}), "")
}

#[test]
fn the_arguments_are_consistent() {
    Cli::command().debug_assert();
}
