//! Defines the arguments of `ctxmgr card`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ctxmgr_core::api::{Confidence, Kind};

use crate::commands::input;

/// The arguments of `ctxmgr card`.
#[derive(Args)]
pub struct CardArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    pub project: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

/// The subcommands of `ctxmgr card`.
#[derive(Subcommand)]
pub enum Command {
    /// Save a card; an existing title updates that card
    Add(Add),
    /// List cards, conventions, tool hints and working notes, newest first
    List(List),
    /// Print a memory whole
    Show(Named),
    /// Change the fields that are given
    #[command(override_usage = "ctxmgr card edit <CARD> <OPTION>...")]
    Edit {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        changes: Changes,
    },
    /// Give a card to every session
    Pin(Toggle),
    /// Give a card to the coming sessions, for the work at hand
    Select(Toggle),
    /// Keep a memory out of search and context without deleting it
    Archive(Toggle),
    /// Append memories to another one, and archive them
    Merge {
        /// Ids or titles
        #[arg(required = true)]
        cards: Vec<String>,
        /// The one that stays
        #[arg(long, value_name = "CARD")]
        into: String,
        /// Let text that is not shared go into a card that the team shares
        #[arg(long)]
        publish: bool,
    },
    /// Delete a memory and its history
    Remove(Named),
    /// Take back the latest edit, merge or removal of the past hour
    Undo,
    /// Print every revision of a memory, newest first
    History(Named),
}

/// The argument that names one card.
#[derive(Args)]
pub struct Named {
    /// An id or a title
    pub card: String,
}

/// The arguments of a subcommand that sets or clears a flag.
#[derive(Args)]
pub struct Toggle {
    #[command(flatten)]
    pub named: Named,
    /// Undo it
    #[arg(long)]
    pub off: bool,
}

/// The arguments of `ctxmgr card add`.
#[derive(Args)]
pub struct Add {
    pub title: String,
    /// The text; put `--` before one that starts with `-` [default: standard input]
    #[arg(value_name = "CONTENT", conflicts_with_all = ["content", "file"])]
    pub text: Option<String>,
    /// The text, as an option
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    pub content: Option<String>,
    /// Read the text from this file
    #[arg(short, long)]
    pub file: Option<PathBuf>,
    /// architecture, pattern, convention, explanation, note or any word [default: note]
    #[arg(short, long)]
    pub category: Option<String>,
    /// May be repeated, or separated by commas
    #[arg(short, long = "tag", value_name = "TAG", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// A path such as backend/payments
    #[arg(long)]
    pub folder: Option<String>,
    /// Where the knowledge comes from
    #[arg(long, value_name = "TEXT")]
    pub source: Option<String>,
    /// Share it with every project
    #[arg(long)]
    pub global: bool,
    /// Pin it too
    #[arg(long)]
    pub pin: bool,
    /// Select it too
    #[arg(long)]
    pub select: bool,
}

/// The arguments of `ctxmgr card list`.
#[derive(Args)]
pub struct List {
    /// card, convention, tool-hint, working-note, decision, snapshot, observation or fix
    #[arg(long)]
    pub kind: Option<Kind>,
    /// Only those in this folder
    #[arg(long)]
    pub folder: Option<String>,
    /// Only those with this tag
    #[arg(short, long)]
    pub tag: Option<String>,
    /// List the archived ones in place of the others
    #[arg(long)]
    pub archived: bool,
    /// Most memories, from 1 to 1000
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub limit: Option<u32>,
}

/// The fields that `ctxmgr card edit` can change.
#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Changes {
    /// A new title
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    /// A new text, or `-` for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    pub content: Option<String>,
    /// Read the new text from this file
    #[arg(short, long)]
    pub file: Option<PathBuf>,
    /// A new category
    #[arg(short, long)]
    pub category: Option<String>,
    /// Replaces the tags; may be repeated, and `''` removes them all
    #[arg(short, long = "tag", value_name = "TAG", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Move it to this folder, or with `''` out of any
    #[arg(long)]
    pub folder: Option<String>,
    /// Where the knowledge comes from
    #[arg(long, value_name = "TEXT")]
    pub source: Option<String>,
    /// For a convention: confirmed, observed or inferred
    #[arg(long)]
    pub confidence: Option<Confidence>,
    /// Share it with every project
    #[arg(long, conflicts_with = "no_global")]
    pub global: bool,
    /// Keep it to its own project
    #[arg(long)]
    pub no_global: bool,
    /// List it in the knowledge index
    #[arg(long, value_name = "SWITCH", value_parser = input::on_or_off())]
    pub index: Option<bool>,
    /// Bring back this revision's title and text as a new revision
    #[arg(long, value_name = "REVISION", value_parser = clap::value_parser!(i64).range(1..))]
    pub restore: Option<i64>,
}
