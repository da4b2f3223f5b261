//! The command line.

use std::path::{self, Path, PathBuf};

use crate::support::CTXMGR;

pub const USAGE: &str = "\
cargo bench --bench cost -- [SECTION]... [OPTION]...

At each size     hooks, mcp, footprint, start
At the largest   dashboard, cards, agents, rules, import, peers (which includes hooks), forget
On a new store   drain, disk, sync, transcript

--sizes N,N          Memories in the project [1000,10000,100000]
--runs N             Samples of each quick figure [300]
--keep FOLDER        Build the stores there, and reuse those that are there
--programs FOLDER    Measure the ctxmgr, ctxmgr-hook and ctxmgrd in it
--claude-mem FOLDER  Where npm installed claude-mem [target/claude-mem]";

pub const SIZED: [&str; 11] = [
    "hooks",
    "mcp",
    "footprint",
    "start",
    "dashboard",
    "cards",
    "agents",
    "rules",
    "import",
    "peers",
    "forget",
];
const UNSIZED: [&str; 4] = ["drain", "disk", "sync", "transcript"];

pub struct Options {
    sections: Vec<String>,
    /// Ascending.
    pub sizes: Vec<usize>,
    pub runs: usize,
    pub keep: Option<PathBuf>,
    pub programs: PathBuf,
    pub claude_mem: PathBuf,
}

impl Options {
    pub fn parse(mut words: impl Iterator<Item = String>) -> Result<Self, String> {
        let mut options = Self {
            sections: Vec::new(),
            sizes: vec![1_000, 10_000, 100_000],
            runs: 300,
            keep: None,
            programs: Path::new(CTXMGR).with_file_name(""),
            claude_mem: Path::new(env!("CARGO_MANIFEST_DIR")).join("target/claude-mem"),
        };
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or(format!("`{word}` needs a value"));
            let folder = |text: String| path::absolute(text).map_err(|e| format!("`{word}`: {e}"));
            let number = |text: &str, least: usize| {
                let parsed = text.parse().ok().filter(|number| *number >= least);
                parsed.ok_or(format!("`{word}` takes numbers from {least} on, not `{text}`"))
            };
            match word.as_str() {
                "--sizes" => {
                    options.sizes =
                        value()?.split(',').map(|n| number(n, 100)).collect::<Result<_, _>>()?;
                }
                "--runs" => options.runs = number(&value()?, 5)?,
                "--keep" => options.keep = Some(folder(value()?)?),
                "--programs" => options.programs = folder(value()?)?,
                "--claude-mem" => options.claude_mem = folder(value()?)?,
                name if SIZED.contains(&name) || UNSIZED.contains(&name) => {
                    options.sections.push(name.to_owned());
                }
                _ => return Err(format!("`{word}` is neither a section nor an option")),
            }
        }
        options.sizes.sort();
        options.sizes.dedup();
        let programs = ["ctxmgr", "ctxmgr-hook", "ctxmgrd"].map(|name| options.programs.join(name));
        match programs.iter().find(|program| !program.is_file()) {
            Some(missing) => Err(format!("there is no {}", missing.display())),
            None => Ok(options),
        }
    }

    pub fn wants(&self, section: &str) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|name| name == section)
    }

    /// The samples of a figure that is slow to take.
    pub fn few_runs(&self) -> usize {
        (self.runs / 20).max(3)
    }

    /// Bulk inputs grow with the largest size, so that a small run is a quick one.
    pub fn largest(&self) -> usize {
        self.sizes[self.sizes.len() - 1]
    }
}
