//! Uses an agent's program as a model, by the steps that its host declares.

use std::path::PathBuf;
use std::process::Command;

use ctxmgr_core::hosts::one_shot::{OneShot, Response, parsed};
use ctxmgr_core::process::{self, Finished};
use ctxmgr_core::{Home, Result};
use serde_json::Value;

use super::scratch::Scratch;
use super::{ANSWER_BYTES, Cause, Failure, Limits, Outcome, Question, Reply, refusal};
use crate::features::learning::error;

/// An installed program that can be asked a question.
pub struct Agent {
    program: &'static str,
    steps: &'static OneShot,
    path: PathBuf,
    model: Option<String>,
}

impl Agent {
    /// Finds the program, and fails if it is not installed.
    pub fn find(
        program: &'static str,
        steps: &'static OneShot,
        model: Option<String>,
    ) -> Result<Self> {
        let path = process::find_agent(program).ok_or_else(|| {
            let hint = "Install it. A service has the PATH of the last `ctxmgr service install`.";
            error(format!("`{program}` is not on the daemon's PATH"), hint)
        })?;
        Ok(Self { program, steps, path, model })
    }

    /// Returns the text that the program is given. Each `@` in the data is escaped, since an agent
    /// would attach the file that an `@path` names.
    pub fn prompt(question: &Question) -> String {
        let data = question.data.to_string().replace('@', "\\u0040");
        format!("{}\n\nThe input:\n{data}\n", question.instructions())
    }

    /// Runs the program in a scratch folder, and returns its answer. Fails if it gives none, or one
    /// that is too large or too late.
    pub(super) async fn send(
        &self,
        home: &Home,
        question: &Question,
        limits: &Limits,
    ) -> Outcome<Reply> {
        let scratch = Scratch::new(home, limits)?;
        let mut lists = Vec::new();
        for (arguments, pointer) in (self.steps.queries)() {
            let mut command = Command::new(&self.path);
            command.args(arguments);
            // No model has been asked yet, so a failure has cost nothing.
            let ran = scratch.run(command, "").await.map_err(|failure| failure.error)?;
            let list = parsed(&ran.stdout).pointer(pointer).and_then(Value::as_array).cloned();
            lists.push(list.ok_or_else(|| self.failed(&ran, None))?);
        }
        let mut command = Command::new(&self.path);
        (self.steps.prepare)(&mut command, &scratch.call, &lists)?;
        command.args(self.model.iter().flat_map(|model| ["--model", model]));
        let ran = scratch.run(command, &Self::prompt(question)).await?;
        let Response { answer, error, tokens } = (self.steps.read)(&ran, &scratch.call);
        match answer.filter(|_| ran.status.success()) {
            Some(text) if text.len() as u64 > ANSWER_BYTES => Err(Failure::too_large()),
            Some(text) => Ok(Reply { text, tokens }),
            None => {
                let failure = self.failed(&ran, error);
                // Some programs report no usage when their service turns them away.
                let was_refused = refusal::is_about_account(&failure.error.message);
                let tokens = tokens.or(was_refused.then_some(0));
                // If it got no tokens through, it was not this question that failed.
                let cause = if tokens == Some(0) { Cause::Backend } else { Cause::Question };
                Err(Failure { cause, tokens, ..failure })
            }
        }
    }

    fn failed(&self, ran: &Finished, reported: Option<String>) -> Failure {
        let lines: Vec<&str> = ran.stderr.trim().lines().collect();
        let said = reported.unwrap_or_else(|| lines[lines.len().saturating_sub(4)..].join("\n"));
        let message = format!("`{}` gave no answer ({}): {said}", self.program, ran.status);
        let hint = "Check that it is up to date and signed in. A key in your shell's variables \
                    does not reach the daemon.";
        error(message, hint).into()
    }
}
