//! Implements `ctxmgr rule`.

mod view;

use ctxmgr_calls::rules::{self, Rules};
use ctxmgr_core::api::{AddRule, ChangeRule, Check, ListRules, Operation, RemoveRule, TestRules};
use ctxmgr_core::{Error, Home, Result, hosts};

use super::Store;
use crate::link;
use crate::output::Report;

/// The arguments of `ctxmgr rule`.
#[derive(clap::Args)]
pub struct RuleArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save a rule; the same words update it
    Add {
        /// What the agent is told
        words: String,
        #[command(flatten)]
        check: CheckArgs,
        /// Deny the call, in place of a reminder
        #[arg(long)]
        block: bool,
        /// Make it hold in every project
        #[arg(long)]
        global: bool,
    },
    /// List the rules with their hits (the default)
    List,
    /// Print a rule with its latest hits
    Show(Named),
    /// Show what a rule, a check or every rule would have caught in stored history
    Test {
        /// Its id or its words
        #[arg(conflicts_with = "CheckArgs")]
        rule: Option<String>,
        #[command(flatten)]
        check: CheckArgs,
        /// Most calls to list for each rule, from 1 to 1000
        #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: Option<u32>,
    },
    /// Make a rule deny what breaks it
    Block(Named),
    /// Make a rule that blocks only remind
    Lift(Named),
    /// Delete a rule with its history
    Remove(Named),
}

#[derive(clap::Args)]
struct Named {
    /// Its id or its words
    rule: String,
}

#[derive(clap::Args)]
struct CheckArgs {
    /// A command that breaks it; may be repeated
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["path", "text", "before_stop"])]
    command: Vec<String>,
    /// Files whose edit breaks it, or to which `--text` or `--before-stop` is limited; may be repeated
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// A regular expression that an edit must not add
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, conflicts_with = "before_stop")]
    text: Option<String>,
    /// A command that must have passed since the last change when a turn ends
    #[arg(long, value_name = "COMMAND")]
    before_stop: Option<String>,
}

impl CheckArgs {
    /// Returns the check, if any part is given. It is validated here, since a queued save hears of
    /// no refusal.
    fn check(self) -> Result<Option<Check>> {
        let Self { command, path, text, before_stop } = self;
        let check = Check { command, path, text, before_stop }.filled();
        check.iter().try_for_each(rules::validate).map(|()| check)
    }
}

/// Runs `ctxmgr rule`.
pub fn run(RuleArgs { project, command }: RuleArgs, store: &Store) -> Result<Report> {
    match command.unwrap_or(Command::List) {
        Command::Add { words, check, block, global } => store
            .save(&AddRule { project, words, check: check.check()?, block, global }, view::saved),
        Command::List => {
            let list = store.run(&ListRules { project, id: None })?;
            Report::new(&list, view::listed(&list.rules))
        }
        Command::Show(Named { rule }) => {
            let list = store.run(&ListRules { project, id: Some(rule) })?;
            Report::new(&list, list.rules.iter().map(view::whole).collect::<String>())
        }
        Command::Test { rule, check, limit } => {
            let tested =
                store.run(&TestRules { project, id: rule, check: check.check()?, limit })?;
            Report::new(&tested, view::tested(&tested))
        }
        Command::Block(Named { rule }) => store
            .save(&ChangeRule { project, id: rule, check: None, block: Some(true) }, view::saved),
        Command::Lift(Named { rule }) => {
            let lifting = ChangeRule { project, id: rule.clone(), check: None, block: Some(false) };
            weaken(store, &rule, &lifting, view::saved)
        }
        Command::Remove(Named { rule }) => {
            weaken(store, &rule, &RemoveRule { project, id: rule.clone() }, view::removed)
        }
    }
}

/// Lifts or removes a rule. A rule holds while the daemon is down, so it must be possible to end it
/// then too: it is taken out of the shim's file, and the change is queued.
fn weaken<O: Operation>(
    store: &Store,
    id: &str,
    operation: &O,
    describe: impl FnOnce(&O::Output) -> String,
) -> Result<Report> {
    let cause = match store.run(operation) {
        Ok(output) => return Report::new(&output, describe(&output)),
        Err(error) if link::is_unreachable(&error) && !hosts::is_in_agent_shell() => error,
        Err(error) => return Err(error),
    };
    let mut cached = Rules::load(store.home())?;
    let place = cached.rules.iter().position(|rule| rule.id == id.trim()).ok_or(cause)?;
    let report = store.save(operation, describe)?;
    // A daemon that has come up meanwhile has written the file itself.
    if !ctxmgr_core::Client::new(store.home().clone()).is_listening() {
        cached.rules.remove(place);
        let text = serde_json::to_string(&cached).map_err(Error::internal)?;
        Home::write_file(&Rules::path(store.home()), text)?;
    }
    Ok(report)
}
