//! Implements `ctxmgr agents` and `ctxmgr send`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use ctxmgr_core::api::*;
use ctxmgr_core::{Result, hosts, platform, text, time};
use serde_json::{Map, json};

use super::{Store, input};
use crate::output::{self, Report, layout};

const REFRESH: Duration = Duration::from_secs(1);

/// The arguments of `ctxmgr agents`.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct AgentsArgs {
    #[command(subcommand)]
    command: Option<Command>,
    /// A name, id or path, or `*` for all [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
    /// active, idle or stopped [default: all that were seen in the last day]
    #[arg(long)]
    status: Option<AgentStatus>,
    /// Show the list again whenever it changes
    #[arg(short, long)]
    watch: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show all that is known of one agent
    Show {
        /// Its name, its id or the start of that
        agent: String,
    },
    /// Give an agent a name to be addressed by
    Name {
        /// Its name, its id or the start of that
        agent: String,
        /// '' removes the name
        name: String,
    },
    /// List messages, newest first, and why any is still queued
    Messages {
        /// Only those to and from this agent
        agent: Option<String>,
        /// A name, id or path, or `*` for all [default: this folder's]
        #[arg(short, long)]
        project: Option<String>,
        /// Most messages, from 1 to 200 [default: 25]
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<u32>,
    },
    /// List the files that several live agents have changed or claimed
    Collisions {
        /// A name, id or path, or `*` for all [default: this folder's]
        #[arg(short, long)]
        project: Option<String>,
    },
}

/// The arguments of `ctxmgr send`.
#[derive(clap::Args)]
pub struct SendArgs {
    /// Its name, its id or the start of that
    agent: String,
    /// The text, or `-` for standard input
    #[arg(required_unless_present = "file")]
    message: Vec<OsString>,
    /// Read the text from a file
    #[arg(long, conflicts_with = "message")]
    file: Option<PathBuf>,
}

/// Runs `ctxmgr agents`.
pub fn run(args: AgentsArgs, store: &Store, as_json: bool) -> Result<Report> {
    let request = ListAgents { project: args.project, status: args.status };
    match args.command {
        None if args.watch => watch(&request, store, as_json),
        None => {
            let list = store.run(&request)?;
            Report::new(&list, table(&list))
        }
        Some(Command::Show { agent }) => {
            let details = store.run(&GetAgent { session_id: agent })?;
            Report::new(&details, describe(&details.agent))
        }
        Some(Command::Name { agent, name }) => {
            let meta = Map::from_iter([("name".into(), json!(name))]);
            let change = SetAgentMeta { meta: Some(meta), terminal: None, session_id: Some(agent) };
            let details = store.run(&change)?;
            let Agent { session_id, name, .. } = &details.agent;
            let name = name.as_deref().unwrap_or("without a name");
            Report::new(&details, format!("Agent {session_id} is now {name}."))
        }
        Some(Command::Messages { agent, project, limit }) => {
            let list = store.run(&ListMessages { project, session_id: agent, limit })?;
            let text = layout::paragraphs(list.messages.iter().map(message));
            Report::new(&list, if text.is_empty() { "No messages." } else { &text })
        }
        Some(Command::Collisions { project }) => {
            let list = store.run(&ListCollisions { project })?;
            let rows = list.collisions.iter().map(collision);
            Report::new(&list, layout::table(["FILE", "WHERE", "AGENTS"], rows, "No collisions."))
        }
    }
}

/// Runs `ctxmgr send`.
pub fn send(args: SendArgs, store: &Store) -> Result<Report> {
    let words = args.file.is_none().then(|| input::sentence(&args.message));
    let message = input::content(words, args.file)?.unwrap_or_default();
    let run_by =
        platform::ancestors().into_iter().chain(hosts::mail::senders_in_environment()).collect();
    let sent = store.write(&SendMessage { session_id: args.agent, message, run_by })?;
    let Sent { id, session_id, status, reason } = &sent;
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    Report::new(&sent, format!("Message {id} to {session_id} is {status}{reason}."))
}

/// A terminal's screen is redrawn. A pipe gets a new list when more than the clock has changed.
fn watch(request: &ListAgents, store: &Store, as_json: bool) -> Result<Report> {
    let redraws = output::is_terminal() && !as_json;
    let mut shown = String::new();
    loop {
        let list = store.run(request)?;
        let state = if redraws { table(&list) } else { json!(list).to_string() };
        if state != shown {
            let text = match (as_json, redraws) {
                (true, _) => output::json_line(&json!(list), output::is_terminal()),
                (_, true) => format!("\x1b[H\x1b[2J{}", text::printable(&state)),
                _ => format!("{}\n\n", text::printable(table(&list).trim_end())),
            };
            if !output::print(text.as_bytes())? {
                return Ok(Report::default());
            }
            shown = state;
        }
        std::thread::sleep(REFRESH);
    }
}

fn status(agent: &Agent) -> String {
    if agent.awaiting_approval { "needs approval".to_owned() } else { agent.status.to_string() }
}

fn table(list: &AgentList) -> String {
    let or_dash = |text: Option<&String>| text.map_or("-", String::as_str).to_owned();
    let row = |agent: &Agent| {
        [
            agent.session_id.clone(),
            or_dash(agent.name.as_ref()),
            hosts::label(&agent.origin).to_owned(),
            status(agent),
            or_dash(agent.project_name.as_ref()),
            or_dash(agent.branch.as_ref()),
            agent.queued_messages.to_string(),
            time::ago(agent.last_seen_at),
            text::one_line(&agent.task, 60),
        ]
    };
    let headings = ["AGENT", "NAME", "HOST", "STATUS", "PROJECT", "BRANCH", "MAIL", "SEEN", "TASK"];
    layout::table(headings, list.agents.iter().map(row), "No agents.")
}

fn describe(agent: &Agent) -> String {
    let terminal = agent.terminal.as_ref().map(|terminal| {
        let parts =
            [Some(terminal.kind.as_str()), terminal.socket.as_deref(), terminal.pane_id.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    let meta: Vec<String> =
        agent.meta.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    layout::fields(&[
        ("Agent", agent.session_id.clone()),
        ("Name", agent.name.clone().unwrap_or_default()),
        ("Host", hosts::label(&agent.origin).to_owned()),
        ("Status", format!("{}, seen {}", status(agent), time::ago(agent.last_seen_at))),
        ("Project", agent.project_name.clone().unwrap_or_default()),
        ("Worktree", agent.worktree.clone()),
        ("Branch", agent.branch.clone().unwrap_or_default()),
        ("Task", agent.task.clone()),
        ("Terminal", terminal.unwrap_or_default()),
        ("Changed", agent.files.join("\n")),
        ("Metadata", meta.join("\n")),
        ("Mail", format!("{} queued", agent.queued_messages)),
    ])
}

fn message(message: &Message) -> String {
    let Message { id, from, to, status, reason, .. } = message;
    let from = from.as_deref().unwrap_or("outside");
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let heading = format!("{id}  {from} to {to}, {}, {status}{reason}", time::ago(message.sent_at));
    layout::section(&heading, message.text.lines().map(Into::into))
}

fn collision(collision: &Collision) -> [String; 3] {
    let party = |party: &Party| {
        let name = party.name.clone().unwrap_or_else(|| text::truncate(&party.session_id, 14));
        format!("{name} ({})", party.changed_at.map_or("claimed".to_owned(), time::ago))
    };
    let place = if collision.merge_conflict { "across worktrees" } else { "one worktree" };
    let agents: Vec<String> = collision.agents.iter().map(party).collect();
    [collision.path.clone(), place.to_owned(), agents.join(", ")]
}
