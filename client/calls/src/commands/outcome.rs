//! Works out how each check in a line ended, from the line's exit code and its output.

use std::cell::LazyCell;

use super::output::*;
use super::ran::{Check, Outcome, Purpose};
use super::{Exit, Run, Step, effects, gap, named};
use crate::shell::{Operator, SimpleCommand, listed, program};

pub(super) struct Line<'a> {
    run: &'a Run<'a>,
    commands: &'a [SimpleCommand],
    steps: &'a [Step],
    /// Most commands are no checks, and their output is never read.
    output: LazyCell<Output, Box<dyn FnOnce() -> Output + 'a>>,
}

/// How much of a check's output reaches the agent.
#[derive(Clone, Copy, PartialEq)]
enum View {
    Whole,
    End,
    /// The lines that a search for failures found.
    Failures,
    Part,
}

impl<'a> Line<'a> {
    /// Wraps a command line. Its output is parsed only when it is first needed.
    pub fn new(run: &'a Run<'a>, commands: &'a [SimpleCommand], steps: &'a [Step]) -> Self {
        Self { run, commands, steps, output: LazyCell::new(Box::new(|| Output::new(run.output))) }
    }

    /// Returns the outcome of each step, or `None` where it is unknown.
    pub fn outcomes(&self) -> Vec<Option<Outcome>> {
        if self.steps.is_empty() {
            return Vec::new();
        }
        let is_open = |step: &&Step| {
            step.found.can_fail && !self.is_in_background(step) && !self.is_proven(step)
        };
        let open: Vec<&Step> = self.steps.iter().filter(is_open).collect();
        let blamed =
            if open.is_empty() || self.could_not_start() { Vec::new() } else { self.blame(&open) };
        let outcome = |step: &Step| match blamed[..] {
            _ if blamed.iter().any(|it| std::ptr::eq(*it, step)) => {
                Some(if blamed.len() == 1 { Outcome::Failed } else { Outcome::Suspect })
            }
            _ if self.is_in_background(step) || self.ran_nothing(step) => None,
            _ if self.is_proven(step) => Some(Outcome::Passed),
            [first, ..] if self.leads_to(step.at, first.at) => Some(Outcome::Passed),
            [] if step.found.can_fail && self.shows_pass(step) => Some(Outcome::Passed),
            [_, ..] if blamed.iter().all(|it| is_test(it) != is_test(step)) => {
                (step.found.can_fail && self.shows_own_pass(step)).then_some(Outcome::Passed)
            }
            _ => None,
        };
        self.steps.iter().map(outcome).collect()
    }

    /// Returns the check as it is stored, with what the output says about it.
    pub fn recorded(&self, step: &Step, outcome: Outcome) -> Check {
        let mut check = Check { outcome, ..step.found.check.clone() };
        if outcome != Outcome::Passed {
            check.named = named::failing(&self.output, check.purpose);
            // Without a race, the failure needs no detector to show that it is gone.
            check.scope.extras.retain(|it| it != "-race" || self.run.output.contains("DATA RACE"));
        }
        if !check.task.is_empty() {
            let mut tools = named::tools_run(&self.output);
            tools.retain(|(_, purpose, _)| self.steps.len() == 1 || *purpose == check.purpose);
            if outcome != Outcome::Passed && check.ecosystem.is_none() {
                let only_tool = tools.first().filter(|_| tools.len() == 1);
                check.ecosystem =
                    named::ecosystem_of(&check.named.places).or(only_tool.and_then(|tool| tool.2));
            }
            check.through = tools.into_iter().map(|tool| tool.0).collect();
        }
        check
    }

    /// Returns whether the line failed before any check ran, for example because a tool is missing.
    pub fn could_not_start(&self) -> bool {
        let has_run = || {
            let only_setup = |line: &str| line == "FAIL" || line.ends_with("[setup failed]");
            self.output.with(&TESTS_FAILED).any(|line| !only_setup(line))
                || [&FINDING, &TESTS_PASSED, &SOME_PASSED].iter().any(|it| self.output.has(it))
        };
        let is_missing = || self.output.has(&NOT_STARTED);
        !self.steps.iter().all(|step| self.is_proven(step))
            && (matches!(self.run.exit, Exit::Code(126 | 127)) || is_missing())
            && !has_run()
    }

    /// Returns whether the line has not failed, and would have if this command had.
    pub fn ends_well(&self, at: usize) -> bool {
        !self.run.exit.is_failure() && self.leads_to(at, self.commands.len())
    }

    /// Returns whether a command that is no check may be what failed.
    pub fn has_other_steps(&self) -> bool {
        self.commands.iter().enumerate().any(|(at, command)| {
            let is_check = self.steps.iter().any(|step| step.at == at && step.found.can_fail);
            let is_filter = at > 0 && self.commands[at - 1].then == Operator::Pipe;
            !is_check && !is_filter && !effects::is_safe(command)
        })
    }

    /// Returns whether part of a step's output was filtered out or redirected.
    pub fn is_filtered(&self, step: &Step) -> bool {
        self.view(step) != View::Whole
    }

    /// Returns the commands that a step's output is piped through.
    fn filters(&self, step: &Step) -> &[SimpleCommand] {
        let piped =
            self.commands[step.at..].iter().take_while(|it| it.then == Operator::Pipe).count();
        &self.commands[step.at + 1..=step.at + piped]
    }

    fn is_in_background(&self, step: &Step) -> bool {
        self.filters(step).last().unwrap_or(&self.commands[step.at]).then == Operator::Background
    }

    /// Returns whether the command at `to` runs only if the one at `from` has passed.
    fn leads_to(&self, from: usize, to: usize) -> bool {
        let has_pipefail =
            || self.commands[..from].iter().any(|it| it.words.contains(&"pipefail".into()));
        let is_alternative = from > 0 && self.commands[from - 1].then == Operator::Or;
        let passes_on = |(at, command): (usize, &SimpleCommand)| match command.then {
            Operator::And => true,
            Operator::Pipe => at > 0 || has_pipefail(),
            _ => false,
        };
        from < to && !is_alternative && self.commands[from..to].iter().enumerate().all(passes_on)
    }

    /// Returns whether the line's exit code would be a failure if this step failed.
    fn sets_exit_code(&self, step: &Step) -> bool {
        self.leads_to(step.at, self.commands.len()) && !lists_only(step)
    }

    /// Returns whether the step's exit code is known to be 0, from the line's own code or from what
    /// the line went on to print.
    fn is_proven(&self, step: &Step) -> bool {
        let went_on = || {
            let next =
                self.commands.get(step.at + 1).filter(|_| self.leads_to(step.at, step.at + 1));
            next.is_some_and(|next| self.was_echoed(next)) && !lists_only(step)
        };
        (self.run.exit == Exit::Code(0) && self.sets_exit_code(step))
            || went_on()
            || self.printed_code(step) == Some(0)
    }

    fn was_echoed(&self, command: &SimpleCommand) -> bool {
        let text = command.words[1..].join(" ");
        command.words[0] == "echo" && self.output.lines().any(|line| line == text)
    }

    /// Returns the step's exit code if the line printed it, as in `make test; echo "exit: $?"`.
    fn printed_code(&self, step: &Step) -> Option<u32> {
        let filters = self.filters(step).len();
        let echo = self.commands.get(step.at + filters + 1).filter(|it| it.words[0] == "echo")?;
        let variable = if filters == 0 { "$?" } else { "PIPESTATUS[0]" };
        if !echo.words.iter().any(|word| word.contains(variable)) {
            return None;
        }
        self.output.lines().rev().find_map(|line| PRINTED_CODE.part(line))?.parse().ok()
    }

    fn view(&self, step: &Step) -> View {
        let is_diverted = |command: &SimpleCommand| command.output_to.is_some();
        if is_diverted(&self.commands[step.at]) || self.filters(step).iter().any(is_diverted) {
            return View::Part;
        }
        self.filters(step).iter().fold(View::Whole, |view, filter| {
            let count =
                filter.words.iter().find_map(|it| it.trim_start_matches(['-', 'n']).parse().ok());
            let shows_all = gap::line_count(self.run.output) < count.unwrap_or(10);
            let seeks = |word| filter.words.iter().any(|it| it.to_lowercase().contains(word));
            match program(&filter.words[0]) {
                "tee" | "cat" => view,
                "head" | "tail" if shows_all => view,
                "tail" if view == View::Whole => View::End,
                "tail" => view,
                "grep" | "rg" if view != View::Part && seeks("fail") => View::Failures,
                _ => View::Part,
            }
        })
    }

    /// Returns whether a filter matched no test, which most runners call a pass.
    pub fn ran_nothing(&self, step: &Step) -> bool {
        let is_real = |line: &str| {
            line != "PASS"
                && !NONE_RAN.is_in(line)
                && (TESTS_PASSED.is_in(line) || SOME_PASSED.is_in(line))
        };
        // A cut may have taken the one line that counts.
        let is_whole = || !self.run.output.contains('…') && self.view(step) == View::Whole;
        is_test(step)
            && self.output.has(&NONE_RAN)
            && is_whole()
            && !self.output.lines().any(is_real)
    }

    fn shows_own_pass(&self, step: &Step) -> bool {
        if is_test(step) {
            let shows_failures = self.view(step) != View::Part;
            self.output.has(&TESTS_PASSED) || (shows_failures && self.output.has(&SOME_PASSED))
        } else {
            self.output.has(&CLEAN)
        }
    }

    fn shows_pass(&self, step: &Step) -> bool {
        let has_failed = self.run.exit.is_failure();
        // A build that goes well often says nothing; a test run always says something.
        let is_silent = || {
            // A runner reports a failure last, so the end of its output is enough.
            let (view, is_task) = (self.view(step), !step.found.check.task.is_empty());
            let shows_enough = view == View::Whole || (view == View::End && is_task);
            !is_test(step)
                && shows_enough
                && !gap::omits_message(self.run.output)
                && self.output.lines().all(|line| RUNNER_NOISE.is_in(line))
        };
        let led_to_a_pass = || {
            let mut later = self.steps.iter().filter(|later| self.leads_to(step.at, later.at));
            later.any(|later| self.shows_own_pass(later))
        };
        let has_sign = self.output.has(&TESTS_FAILED) || self.output.has(&TASK_FAILED);
        !has_sign && (self.shows_own_pass(step) || led_to_a_pass() || (!has_failed && is_silent()))
    }

    /// Returns the steps in `open` of which one has failed, or none if nothing shows a failure.
    fn blame<'s>(&self, open: &[&'s Step]) -> Vec<&'s Step> {
        let among = |wanted: &dyn Fn(&Step) -> bool| {
            let found: Vec<&Step> = open.iter().copied().filter(|step| wanted(step)).collect();
            Some(found).filter(|found| !found.is_empty())
        };
        let output = &*self.output;
        let is_alone = !self.has_other_steps();
        let reported: Vec<&str> = (output.with(&TASK_FAILED))
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !":-_".contains(c)))
            .map(|word| word.trim_matches(':'))
            .collect();
        let is_reported = |step: &Step| {
            !step.found.check.task.is_empty() && reported.contains(&step.found.check.task.as_str())
        };
        let has_reported_part = |step: &Step| {
            let is_part = |word: &&str| word.split(':').next() == Some(&step.found.check.task);
            !step.found.check.task.is_empty() && reported.iter().any(is_part)
        };
        let has_failed = matches!(self.run.exit, Exit::Code(code) if code != 0);
        let is_unproven = |step: &Step| !self.shows_own_pass(step);
        // A host's own error may hold any words, but not a runner's report.
        let has_error =
            output.has(&TASK_FAILED) || (self.run.exit != Exit::Error && output.has(&ERROR));
        let has_finding = output.has(&FINDING);
        let lists_files = output.lines().any(is_go_file);
        among(&is_reported)
            .or_else(|| among(&has_reported_part))
            .or_else(|| among(&|step| self.printed_code(step).is_some()))
            .or_else(|| among(&|step| is_test(step) && output.has(&TESTS_FAILED)))
            .or_else(|| among(&|step| lists_only(step) && lists_files))
            .or_else(|| among(&|step| has_finding && !is_test(step) && is_unproven(step)))
            .or_else(|| among(&|step| has_finding && is_unproven(step)))
            .or_else(|| {
                among(&|step| {
                    is_alone && has_failed && self.sets_exit_code(step) && is_unproven(step)
                })
            })
            .or_else(|| {
                among(&|step| {
                    is_alone && has_failed && self.sets_exit_code(step) && self.is_last(step)
                })
            })
            .or_else(|| among(&|_| is_alone && output.has(&TASK_FAILED)))
            .or_else(|| among(&|step| is_alone && has_error && is_unproven(step)))
            .unwrap_or_default()
    }

    /// Returns whether no filter or search follows the step, whose exit code the line's could be.
    fn is_last(&self, step: &Step) -> bool {
        self.commands[step.at..].iter().all(|command| command.then == Operator::And)
    }
}

fn is_test(step: &Step) -> bool {
    step.found.check.purpose >= Purpose::Test
}

/// Go's formatters list the files that differ, and exit with 0.
fn lists_only(step: &Step) -> bool {
    step.found.can_fail && listed("gofmt gofumpt goimports", &step.found.check.tool)
}
