//! Offers to import past sessions.

use std::fmt;

use ctxmgr_core::Home;
use serde::Serialize;

use super::SetupArgs;
use crate::import;
use crate::output::{self, layout};
use crate::store::Store;

/// What setup did about past sessions.
#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum History {
    NotFound,
    Offered { transcripts: usize, bytes: u64 },
    Imported { report: import::Summary },
    Failed { error: ctxmgr_core::Error },
}

/// Imports past sessions if the user wants that. `--yes` agrees to setup's changes, not to having
/// one's conversations read.
pub fn offer(args: &SetupArgs, home: &Home, has_daemon: bool) -> History {
    let found = import::history::find(&args.hosts);
    let (transcripts, bytes) = (found.transcripts.len(), found.bytes());
    if transcripts == 0 {
        return History::NotFound;
    }
    let question = format!("Import past sessions ({})?", amount(transcripts, bytes));
    if !(args.import_history || (has_daemon && !args.yes && output::confirm(&question))) {
        return History::Offered { transcripts, bytes };
    }
    match import::past_sessions(found, &Store::new(home.clone())) {
        Ok(report) => History::Imported { report },
        Err(error) => History::Failed { error },
    }
}

fn amount(transcripts: usize, bytes: u64) -> String {
    format!("{}, {}", layout::count(transcripts, "transcript"), layout::size(bytes))
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const COMMAND: &str = "`ctxmgr import --history`";
        match self {
            Self::NotFound => Ok(()),
            Self::Offered { transcripts, bytes } => {
                let amount = amount(*transcripts, *bytes);
                writeln!(f, "Past sessions: not read ({amount}); {COMMAND} imports them")
            }
            Self::Imported { report } => {
                writeln!(f, "Past sessions: {}", report.to_string().replace('\n', "\n  "))
            }
            Self::Failed { error } => {
                writeln!(f, "Past sessions: {COMMAND} goes on after: {error}")
            }
        }
    }
}
