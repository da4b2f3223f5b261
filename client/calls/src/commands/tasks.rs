//! Recognises the checks that a project has named, and runs through a task runner.

use std::path::Path;

use super::ran::Ecosystem::{self, *};
use super::ran::{Check, Purpose};
use super::scope::{self, Arguments};
use super::tools::{self, Found};
use crate::shell::{listed, program};

/// Each runner's ecosystem, and whether every operand is a task or only the first.
const RUNNERS: &[(&str, Option<Ecosystem>, bool)] = &[
    ("make gmake ninja task mage", None, true),
    ("just mise moon pixi earthly pants", None, false),
    ("npm pnpm yarn bun deno lerna rush nx", Some(Js), false),
    ("turbo", Some(Js), true),
    ("gradle gradlew mvn mvnw sbt ant lein", Some(Jvm), true),
    ("rake", Some(Ruby), true),
    ("composer", Some(Php), false),
    ("tox nox poe invoke inv hatch", Some(Python), false),
    ("mix", Some(Elixir), false),
    ("cargo", Some(Rust), false),
    ("zig", Some(Zig), true),
];
/// The tasks of Gradle and Maven that run the tests while they build.
pub const TESTING_BUILDS: &str = "build package install";
/// Words between a runner and its task.
const LEAD_INS: &str = "run run-script r task run-many affected make xtask foreach workspaces";
/// A task with one of these in its name prepares or serves, whatever else it is named after.
const NO_CHECK: &str = "watch dev serve start ui debug clean setup install init seed deploy \
    release publish generate gen update list report open help new add deps tools up down";

/// Returns the folder whose tasks a runner uses, which is the nearest one that has its file.
pub fn home<'a>(runner: &str, folder: &'a Path, root: &'a Path) -> &'a Path {
    let files: &[&str] = match program(runner) {
        "npm" | "pnpm" | "yarn" => &["package.json"],
        "mise" => &["mise.toml", ".mise.toml"],
        "just" => &["justfile", "Justfile"],
        "task" => &["Taskfile.yml", "Taskfile.yaml"],
        _ => return folder,
    };
    let mut within = folder.ancestors().take_while(|above| above.starts_with(root));
    // A folder that is gone may have been a package. The other files are mostly at the top.
    let is_per_package = files == ["package.json"];
    let is_home = |it: &&Path| match it.exists() {
        true => files.iter().any(|file| it.join(file).exists()),
        false => is_per_package,
    };
    let usual = if is_per_package || !folder.starts_with(root) { folder } else { root };
    within.find(is_home).unwrap_or(usual)
}

/// Returns the checks that a task runner or a project's script is asked to run.
pub fn recognise(words: &[String], folder: &str) -> Vec<Found> {
    let Some((path, rest)) = words.split_first() else { return Vec::new() };
    let runner = program(path);
    let Some(&(_, ecosystem, takes_many)) = RUNNERS.iter().find(|row| listed(row.0, runner)) else {
        return Vec::from_iter(script(words, folder));
    };
    let has = |list: &str| rest.iter().any(|word| listed(list, word));
    if has("--dry-run --dry") || (takes_many && has("-n")) || (runner == "tox" && has("-l -a list"))
    {
        return Vec::new();
    }
    let (mut tasks, mut arguments) = (Vec::new(), Vec::new());
    let (mut at, mut is_led_in) = (0, false);
    while let Some(word) = rest.get(at) {
        at += 1;
        let (option, value) = word.split_once('=').unwrap_or((word, ""));
        let names_tasks = match runner {
            "nx" => listed("-t --target --targets", option),
            "tox" | "nox" => listed("-e -s --session", option),
            _ => false,
        };
        if word == "--" {
            arguments.extend_from_slice(&rest[at..]);
            break;
        } else if names_tasks {
            let operands = rest[at..].iter().take_while(|word| !word.starts_with('-'));
            let given: Vec<&str> = operands.map(String::as_str).collect();
            at += given.len();
            tasks.extend(given.into_iter().chain([value]).flat_map(|list| list.split(',')));
            tasks.retain(|task| !task.is_empty());
        } else if runner == "yarn" && word == "workspace" {
            arguments.extend(rest.get(at).map(|name| format!("--filter={name}")));
            at += 1;
        } else if word.starts_with('-') || !value.is_empty() || word.parse::<u32>().is_ok() {
            let end = at + usize::from(scope::takes_value(word, ecosystem, runner));
            arguments.extend_from_slice(&rest[at - 1..end.min(rest.len())]);
            at = end;
        } else if tasks.is_empty() && (listed(LEAD_INS, word) || word == "exec") {
            is_led_in = true;
        } else if word == ":::" || tasks.is_empty() || takes_many || rest[at - 2] == ":::" {
            let may_be_tool = tasks.is_empty() && listed("pnpm yarn bun hatch pixi", runner);
            if may_be_tool && let Some(found) = through(&arguments, &rest[at - 1..], folder, runner)
            {
                return vec![found];
            }
            tasks.extend(Some(word.as_str()).filter(|word| *word != ":::"));
        } else {
            arguments.push(word.clone());
        }
    }
    // Their own subcommands are not tasks.
    let needs_lead_in = listed("cargo deno hatch pixi", runner)
        || (runner == "npm" && !matches!(tasks[..], ["test" | "t"]));
    if (needs_lead_in && !is_led_in) || (runner == "cargo" && !has("make xtask")) {
        return Vec::new();
    }
    if tasks.is_empty() && listed("make gmake ninja tox nox", runner) {
        tasks.push(if ecosystem.is_some() { "test" } else { "all" });
    }
    let Arguments { scope, folder, kept } = scope::read(&arguments, ecosystem, runner, folder);
    let skips_tests = scope.limits.iter().any(|limit| listed("-DskipTests -x=test", limit));
    let found = tasks.iter().filter_map(|task| {
        let (unit, task) = unit_and_task(runner, task);
        let purpose = match purpose(runner, task)? {
            Purpose::Test | Purpose::All if skips_tests => Purpose::Build,
            purpose => purpose,
        };
        let mut scope = scope.clone();
        scope.limits.extend(unit.map(|unit| format!("unit={unit}")));
        let tool = runner.strip_suffix('w').filter(|_| ecosystem == Some(Jvm)).unwrap_or(runner);
        let target = unit.map_or_else(|| task.to_owned(), |unit| format!("{unit}:{task}"));
        let lead = if tool == "mise" || (tool == "npm" && task != "test") { " run" } else { "" };
        let words = [format!("{tool}{lead} {target}")].into_iter().chain(kept.iter().cloned());
        let (tool, task, folder) = (tool.to_owned(), task.to_owned(), folder.clone());
        Some(Found {
            words: words.collect::<Vec<_>>().join(" "),
            can_fail: purpose != Purpose::Format || parts(&task).iter().any(|it| it == "check"),
            check: Check { purpose, ecosystem, tool, task, folder, scope, ..Check::default() },
        })
    });
    found.take(super::MAX_CHECKS).collect()
}

/// Recognises a tool that a package manager runs, as in `pnpm --filter web vitest`.
fn through(options: &[String], words: &[String], folder: &str, runner: &str) -> Option<Found> {
    let Arguments { scope, folder, .. } = scope::read(options, Some(Js), runner, folder);
    let mut found = tools::tool(words, &folder)?;
    found.check.scope.limits.extend(scope.limits);
    Some(found)
}

/// Recognises a project's own script, such as `scripts/test.sh`.
fn script(words: &[String], folder: &str) -> Option<Found> {
    let [path] = words else { return None };
    let name = program(path);
    let stem = name.split('.').next().filter(|_| path.contains(['/', '.']))?;
    let task = stem.trim_start_matches("run").trim_start_matches(['-', '_']);
    let purpose = purpose("", task).filter(|_| listed("test tests lint build check ci", task))?;
    let (tool, task, folder) = (name.to_owned(), task.to_owned(), folder.to_owned());
    let check = Check { purpose, tool, task, folder, ..Check::default() };
    Some(Found { check, words: path.clone(), can_fail: false })
}

/// Some runners put a module before the task, as in `:app:test`.
fn unit_and_task<'a>(runner: &str, word: &'a str) -> (Option<&'a str>, &'a str) {
    let split = match runner {
        "gradle" | "gradlew" | "moon" => word.rsplit_once(':'),
        "nx" => word.split_once(':'),
        "turbo" => word.split_once('#'),
        "sbt" => word.rsplit_once('/'),
        _ => None,
    };
    match split.map_or(("", word), |(unit, task)| (unit.trim_start_matches(':'), task)) {
        (_, "t") => (None, "test"),
        (unit, task) => (Some(unit).filter(|unit| !unit.is_empty()), task),
    }
}

/// Splits a name such as `test:unit` or `assembleDebug` into lower-case words.
pub fn parts(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if c.is_ascii_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// The words that say what a task is for, the most specific first.
pub const PURPOSES: [(&str, Purpose); 6] = [
    ("typecheck typechecks types type typing tsc mypy pyright", Purpose::Types),
    ("fmt format formatting prettier spotless", Purpose::Format),
    ("lint lints vet clippy eslint ruff rubocop checkstyle detekt ktlint analyse", Purpose::Lint),
    ("build compile assemble", Purpose::Build),
    ("test tests spec specs e2e pytest jest vitest unittest coverage", Purpose::Test),
    ("check checks ci verify validate precommit", Purpose::All),
];

/// Returns whether a check is a build that also runs the tests, as those of Gradle and Maven do.
pub fn is_testing_build(check: &Check) -> bool {
    check.purpose == Purpose::All && listed(TESTING_BUILDS, &check.task)
}

fn purpose(runner: &str, task: &str) -> Option<Purpose> {
    let parts = parts(task);
    let is_jvm = listed("gradle gradlew mvn mvnw", runner);
    match task {
        "all" if listed("make gmake ninja", runner) => return Some(Purpose::Build),
        _ if is_jvm && listed(TESTING_BUILDS, task) => return Some(Purpose::All),
        "jar" | "classes" if is_jvm => return Some(Purpose::Build),
        "check" if listed("npm pnpm yarn bun", runner) => return Some(Purpose::Lint),
        "validate" if is_jvm || runner == "composer" => return None,
        _ if listed("tox nox", runner) && task.starts_with("py3") => return Some(Purpose::Test),
        _ => {}
    }
    let is_file = task.contains(['/', '.']);
    let is_variant = |part: &String| is_jvm && listed("debug release", part);
    if is_file || parts.iter().any(|part| listed(NO_CHECK, part) && !is_variant(part)) {
        return None;
    }
    // In `lint:format` the first word says which task it is a part of.
    let among = |parts: &[String]| {
        let has = |list: &str| parts.iter().any(|part| listed(list, part));
        PURPOSES.iter().find(|(list, _)| has(list)).map(|(_, purpose)| *purpose)
    };
    among(parts.get(..1)?).filter(|first| *first != Purpose::All).or_else(|| among(&parts))
}
