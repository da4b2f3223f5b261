//! Holds the commands that show and record how the work went.

pub mod decisions;
pub mod pulse;
pub mod recap;
pub mod resume;
pub mod snapshot;
pub mod timeline;
pub mod view;

use std::ffi::OsString;

use ctxmgr_core::api::{QueryHistory, Records};
use ctxmgr_core::{Error, Result};

use super::input;

/// Narrows a list of decisions or events.
#[derive(Default, PartialEq, clap::Args)]
pub struct Filter {
    /// Words that must all occur
    keywords: Vec<OsString>,
    /// Only those about a file whose path has this part
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only those of this session
    #[arg(long)]
    session: Option<String>,
    /// Most entries, from 1 to 1000 [default: 20]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: Option<u32>,
}

impl Filter {
    /// What stands before `list` or `add` would otherwise be ignored.
    fn must_be_empty(&self) -> Result<()> {
        if *self != Self::default() {
            let hint = "Put `list` or `add` first, or `--` before the words to look for.";
            return Err(Error::invalid("words or options stand before the subcommand", hint));
        }
        Ok(())
    }

    fn query(self, kind: Records, project: Option<String>) -> QueryHistory {
        QueryHistory {
            keyword: (!self.keywords.is_empty()).then(|| input::sentence(&self.keywords)),
            file: self.file,
            session_id: self.session,
            kind: Some(kind),
            limit: self.limit,
            project,
            ..QueryHistory::default()
        }
    }
}
