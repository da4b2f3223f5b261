//! Shows what a command is about to change, and asks.

use std::io::{self, IsTerminal};

use ctxmgr_core::{Error, Result, text};

use crate::output;

/// Whether the user agrees to a command's changes, by `--yes` or when asked.
pub struct Consent {
    command: &'static str,
    is_given: bool,
    is_for_a_script: bool,
}

impl Consent {
    /// Fails at once if there will be no way to ask.
    pub fn new(command: &'static str, yes: bool, json: bool) -> Result<Self> {
        if !yes && !io::stdin().is_terminal() {
            return Err(Error::invalid(
                format!(
                    "{command} asks before it changes anything, and there is no terminal to ask on"
                ),
                format!("Run `ctxmgr {command} --yes`."),
            ));
        }
        Ok(Self { command, is_given: yes, is_for_a_script: yes && json })
    }

    /// Lists the changes, and fails unless the user agrees to them.
    pub fn ask(&self, changes: &[String]) -> Result<()> {
        let command = self.command;
        if self.is_for_a_script || changes.is_empty() {
            return Ok(());
        }
        let list = text::printable(&changes.join("\n  "));
        eprintln!("`ctxmgr {command}` will make these changes.\n  {list}");
        if self.is_given || output::confirm("Go ahead?") {
            return Ok(());
        }
        Err(Error::invalid(
            format!("{command} was cancelled, and nothing was changed"),
            format!("Run `ctxmgr {command}` when you are ready."),
        ))
    }
}
