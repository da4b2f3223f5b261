//! Reduces a tool call's output to the lines that a feature reads. The rest is most of a session's
//! bytes, and is where secrets without a known format turn up.

use std::collections::HashSet;

use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action, NOT_RECORDED};
use ctxmgr_core::text;

use super::gap::Gap;
use super::output::*;
use super::{Exit, Path, Run, effects, judge, named, published, walk};
use crate::errors::cause::Cause;
use crate::errors::signature;
use crate::shell::{self, SimpleCommand, program};

const TOOL_ERROR_CHARS: usize = 200;

/// Returns the event with an excerpt of each tool's output, or `None` if that changes nothing.
pub fn of_event(event: &Event) -> Option<Event> {
    let body = match &event.body {
        Body::ToolEnd(call) => Body::ToolEnd(of_call(call)?),
        Body::Stop { turn, tool_calls } if !tool_calls.is_empty() => {
            let reduced = |call| of_call(call).unwrap_or_else(|| call.clone());
            Body::Stop { turn: turn.clone(), tool_calls: tool_calls.iter().map(reduced).collect() }
        }
        _ => return None,
    };
    (body != event.body).then(|| Event { body, ..event.clone() })
}

/// Returns the call with an excerpt of its output, or `None` if that changes nothing.
pub(super) fn of_call(call: &ToolCall) -> Option<ToolCall> {
    if call.output.is_empty() || call.output == NOT_RECORDED {
        return None;
    }
    let output_bytes = call.output_bytes.or(Some(call.output.len()));
    let bare = ToolCall { output: String::new(), output_bytes, ..call.clone() };
    let output = match activity::action(call) {
        Some(Action::Shell(command)) => of_command(call, &command),
        // Later lines tend to quote the file.
        _ if call.failed => text::truncate(call.output.trim().lines().next()?, TOOL_ERROR_CHARS),
        // The output holds the person's answer or approval.
        action if action != activity::action(&bare) => return None,
        _ => String::new(),
    };
    (output != call.output).then_some(ToolCall { output, ..bare })
}

fn of_command(call: &ToolCall, command: &str) -> String {
    let (commands, root) = (shell::split(command), Path::new("/"));
    let exit = match call.failed {
        true => exit_code(call).map_or(Exit::Error, Exit::Code),
        false => Exit::Unknown,
    };
    let run = Run { command, output: &call.output, exit, cwd: root, root };
    let has_checks = !walk(&run, &commands).steps.is_empty();
    let mut wanted: HashSet<String> = status_lines(call).map(Into::into).collect();
    wanted.extend(published::lines_read(call));
    wanted.extend(effects::lines_read(&commands, &call.output));
    if has_checks || call.failed {
        let output = Output::new(&call.output);
        let check_has_failed = has_checks && judge(&run).kind.is_failure();
        let lines = match has_checks {
            true => verdict_lines(&output, &commands, check_has_failed),
            false => Vec::new(),
        };
        wanted.extend(lines.into_iter().map(Into::into));
        if effects::only_looks(command) {
            wanted.extend(complaints(&output, &commands).map(Into::into));
        } else if call.failed || check_has_failed {
            // The last lines of a chain may be what an earlier step printed on purpose.
            let mut steps = commands.iter().filter(|command| !super::is_cd(command));
            let is_lone = steps.next().is_some_and(|it| !is_lookup(it)) && steps.next().is_none();
            let lines = if is_lone || check_has_failed {
                gist_lines(&output)
            } else {
                error_lines(&output)
            };
            wanted.extend(lines.into_iter().chain(complaints(&output, &commands)).map(Into::into));
            wanted.extend(Cause::all_in(&call.output).map(|cause| cause.line));
        }
        if check_has_failed {
            wanted.extend(signature::lines_read(&call.output));
        }
    }
    if wanted.is_empty() && !has_checks { String::new() } else { keep(&call.output, &wanted) }
}

/// Returns whether a command prints the variables that it finds, and fails if one is missing.
fn is_lookup(command: &SimpleCommand) -> bool {
    program(&command.words[0]) == "printenv"
}

/// Returns the lines in which the host says how the call ended.
fn status_lines(call: &ToolCall) -> impl Iterator<Item = &str> {
    let code = call.output.lines().take(1).filter(|line| call.failed && REPORTED_CODE.is_in(line));
    let unfinished = activity::unfinished_line(call);
    code.chain(unfinished).chain(stop_line(call)).map(str::trim)
}

/// Returns the lines from which the outcomes of a command line's checks are worked out.
fn verdict_lines<'a>(
    output: &'a Output,
    commands: &[SimpleCommand],
    has_failed: bool,
) -> Vec<&'a str> {
    let echoed: Vec<String> = (commands.iter())
        .filter(|command| command.words[0] == "echo")
        .map(|command| command.words[1..].join(" "))
        .collect();
    let reports = [&TESTS_FAILED, &FINDING, &TASK_FAILED, &TESTS_PASSED, &CLEAN];
    let is_read = |line: &&str| {
        reports.iter().any(|sign| sign.is_in(line))
            || echoed.iter().any(|text| text == line)
            || (has_failed && (named::names_failure(line) || is_go_file(line)))
            || line.contains("DATA RACE")
    };
    let mut lines: Vec<&str> = output.lines().filter(is_read).collect();
    // For these it only matters that there is such a line.
    for sign in [&ERROR, &NOT_STARTED, &NONE_RAN, &SOME_PASSED] {
        lines.extend(output.lines().find(|line| sign.is_in(line)));
    }
    lines.extend(output.lines().find(|line| SOME_PASSED.is_in(line) && !NONE_RAN.is_in(line)));
    if echoed.iter().any(|text| text.contains("$?") || text.contains("PIPESTATUS")) {
        lines.extend(output.lines().rfind(|line| PRINTED_CODE.is_in(line)));
    }
    lines.extend(named::tool_lines(output));
    lines
}

/// Returns the lines that a command's programs or the shell have put their own names to.
fn complaints<'a>(
    output: &'a Output,
    commands: &'a [SimpleCommand],
) -> impl Iterator<Item = &'a str> {
    output.lines().filter(|line| {
        let Some((speaker, _)) = line.split_once(": ") else { return false };
        let is_speaker = |command: &SimpleCommand| program(&command.words[0]) == program(speaker);
        let shell = program(speaker.split(':').next().unwrap_or_default());
        commands.iter().any(is_speaker) || shell::listed("fatal bash zsh sh (eval)", shell)
    })
}

/// Returns the wanted lines in their order, with a [`Gap`] for each run of others.
fn keep(output: &str, wanted: &HashSet<String>) -> String {
    let (mut kept, mut gap) = (Vec::new(), Gap::default());
    for raw in output.lines() {
        let line = plain_line(raw);
        let bare = without_label(&line);
        if wanted.contains(raw.trim()) || wanted.contains(&line) || wanted.contains(bare) {
            kept.extend(std::mem::take(&mut gap).line());
            kept.push(line);
        } else {
            gap.add(bare);
        }
    }
    kept.extend(gap.line());
    kept.join("\n")
}
