//! Implements `ctxmgr session`.

use ctxmgr_core::api::{
    BindSession, DismissSession, ListSessions, ListSteps, MarkDone, Session, SessionStatus,
    ShowSession, Step, StepFilter, Story, ToldTask,
};
use ctxmgr_core::{Result, hosts, text, time};

use super::Store;
use super::continuity::view;
use crate::output::{Report, layout};

/// The subcommands of `ctxmgr session`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List sessions, the most recently active first
    List {
        /// A name, id or path, or `*` for all [default: this folder's, and sessions without one]
        #[arg(short, long)]
        project: Option<String>,
        /// pending, bound, ended or dismissed
        #[arg(long)]
        status: Option<SessionStatus>,
        /// Most sessions, from 1 to 100 [default: 25]
        #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
        limit: Option<u32>,
    },
    /// Tell one session's story, task by task
    Show {
        /// Its id, or the start of it
        session: String,
    },
    /// List a session's prompts, replies, commands, edits and errors, the newest first
    Steps {
        /// Its id, or the start of it
        session: String,
        /// talk, failures or edits
        #[arg(long, value_name = "KIND")]
        only: Option<StepFilter>,
        /// Leave out this many of the newest
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: u32,
        /// Most steps, from 1 to 1000 [default: 100]
        #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: Option<u32>,
    },
    /// Mark a session's work as done, so that new sessions are not offered it
    Done {
        /// Its id, or the start of it
        session: String,
        /// Take the mark back
        #[arg(long)]
        undo: bool,
    },
    /// Put a session, and the captures held for it, in a project
    Bind {
        /// Its id, or the start of it
        session: String,
        /// A name, id or path
        project: String,
    },
    /// Stop capturing a session and injecting into it; `bind` undoes this
    Dismiss {
        /// Its id, or the start of it
        session: String,
    },
}

/// Runs `ctxmgr session`.
pub fn run(command: Command, store: &Store) -> Result<Report> {
    match command {
        Command::List { project, status, limit } => {
            let list = store.run(&ListSessions { project, status, limit, ..Default::default() })?;
            let headings = ["SESSION", "AGENT", "STATUS", "PROJECT", "EVENTS", "ACTIVE", "PROMPT"];
            Report::new(
                &list,
                layout::table(headings, list.sessions.iter().map(row), "No sessions."),
            )
        }
        Command::Show { session } => {
            let told = store.run(&ShowSession { session_id: session })?;
            Report::new(&told, story(&told))
        }
        Command::Steps { session, only, offset, limit } => {
            let list = store.run(&ListSteps { session_id: session, only, offset, limit })?;
            let table =
                layout::table(["TIME", "STEP", "WHAT"], list.steps.iter().map(step), "No steps.");
            let next = i64::from(offset) + list.steps.len() as i64;
            let more = (next < list.total)
                .then(|| format!("There are {}; `--offset {next}` shows older ones.", list.total));
            Report::new(&list, layout::paragraphs([table, more.unwrap_or_default()]))
        }
        Command::Done { session, undo } => {
            let marked = store.run(&MarkDone { session_id: session, undo })?;
            let state = if marked.done { "is marked done" } else { "is no longer marked done" };
            Report::new(&marked, format!("The work of session {} {state}.", marked.session_id))
        }
        Command::Bind { session, project } => {
            let change = store.run(&BindSession { session_id: session, project })?;
            let outcome = match &change.left {
                Some(left) => format!(". Its work so far stays in {left}"),
                None => format!(", with {}", layout::count(change.moved_captures, "held capture")),
            };
            let text = format!(
                "Bound session {} to {}{outcome}.",
                change.session.session_id,
                change.session.project_name.as_deref().unwrap_or_default(),
            );
            Report::new(&change, text)
        }
        Command::Dismiss { session } => {
            let change = store.run(&DismissSession { session_id: session })?;
            Report::new(&change, format!("Dismissed session {}.", change.session.session_id))
        }
    }
}

fn row(session: &Session) -> [String; 7] {
    [
        session.session_id.clone(),
        hosts::label(&session.origin).to_owned(),
        session.status.to_string(),
        session.project_name.clone().unwrap_or_else(|| "-".to_owned()),
        session.event_count.to_string(),
        time::ago(session.last_activity_at),
        session.label.clone(),
    ]
}

fn step(step: &Step) -> [String; 3] {
    let what = text::one_line(&format!("{} {}", step.text, step.detail), 160);
    [time::moment(step.at), step.name().to_owned(), what]
}

fn story(told: &Story) -> String {
    let Story { session, title, tasks, next_steps, blockers, other_projects, saved, .. } = told;
    let head = layout::fields(&[
        ("Session", session.session_id.clone()),
        ("Title", title.clone().unwrap_or_default()),
        ("Agent", hosts::label(&session.origin).to_owned()),
        ("Project", session.project_name.clone().unwrap_or_default()),
        ("Also in", other_projects.join(", ")),
        ("Ran on", if session.remote { "another machine" } else { "" }.to_owned()),
        ("Branch", session.branch.clone().unwrap_or_default()),
        ("Started", time::moment(session.started_at)),
        ("Last active", time::moment(session.last_activity_at)),
        ("Status", session.status.to_string()),
    ]);
    let describe = |told: &ToldTask| {
        let plan = told.plan_id.as_ref().map(|id| format!("`ctxmgr card show {id}`"));
        let asked = [
            ("Plan", plan.unwrap_or_default()),
            ("Then asked", told.instructions.join("\n")),
            ("Decided", told.decisions.join("\n")),
        ];
        view::task(&told.task, &asked)
    };
    let days = view::by_day(tasks, |told| &told.task, describe);
    let open = [
        layout::section("Still failing or blocked", blockers.iter().cloned()),
        layout::section("Still to do", next_steps.iter().cloned()),
        layout::section("Saved", saved.iter().map(view::saved)),
    ];
    layout::paragraphs([head].into_iter().chain(days).chain(open))
}
