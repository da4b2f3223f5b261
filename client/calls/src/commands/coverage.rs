//! Decides whether a passing check ran everything that an earlier one failed on.

use super::ran::Purpose::*;
use super::ran::{Check, Ecosystem, Outcome};
use super::scope::join;
use super::tasks::{PURPOSES, TESTING_BUILDS, is_testing_build, parts};
use crate::shell::listed;

/// Words for tests that a project's plain test task usually leaves out.
const SEPARATE_SUITES: &str = "integration e2e acceptance system smoke functional browser bench \
    slow playwright cypress ignored";
/// Words for a task that leaves nothing out.
const EVERYTHING: &str = "all ci full";
/// Words in a task's name that do not change what it covers.
const PLAIN: &str = "run unit fast quick coverage cov verbose once only fix race";
/// These linters compile what they read.
const COMPILING: [&str; 4] = ["go vet", "golangci-lint run", "staticcheck", "cargo clippy"];

/// Returns whether `pass` shows that `failure` is resolved.
pub fn settles(pass: &Check, failure: &Check) -> bool {
    let ecosystems = (pass.ecosystem, failure.ecosystem);
    pass.outcome == Outcome::Passed
        && !matches!(ecosystems, (Some(one), Some(other)) if one != other)
        && covers_purpose(pass, failure)
        && covers_suite(pass, failure)
        && has_no_other_limits(pass, failure)
        && covers_paths(pass, failure)
        && covers_tests(pass, failure)
}

fn is_task(check: &Check) -> bool {
    !check.task.is_empty()
}

fn tools(check: &Check) -> impl Iterator<Item = &str> {
    let own = Some(&check.tool).filter(|_| !is_task(check));
    check.through.iter().chain(own).map(String::as_str)
}

/// Returns whether the pass is the same kind of check, or one that includes the failed kind.
fn covers_purpose(pass: &Check, failure: &Check) -> bool {
    let shares_a_tool = tools(pass).any(|tool| tools(failure).any(|other| tool == other));
    // These run their tests without building the product.
    let is_interpreted = [pass, failure].iter().any(|check| {
        matches!(check.ecosystem, Some(Ecosystem::Js | Ecosystem::Python | Ecosystem::Ruby))
    });
    let compiles = pass.purpose == Build || tools(pass).any(|tool| COMPILING.contains(&tool));
    let in_tests = failure.named.places.iter().any(|place| place.to_lowercase().contains("test"));
    match (pass.purpose, failure.purpose) {
        (All, _) | (Test, Test) | (Build, Build) => true,
        (Test, Build) => !is_interpreted,
        (Test, All) if is_testing_build(failure) => true,
        (Test, All) => !failure.named.tests.is_empty() || failure.named.is_unbuilt,
        (_, Test | All) if failure.named.is_unbuilt => {
            compiles && (!in_tests || pass.purpose == Lint || shares_a_tool)
        }
        (_, Test) => false,
        (_, Build) => compiles || (shares_a_tool && pass.purpose == Types),
        // One linter's pass says nothing of another's findings.
        (one, other) if one == other => {
            let is_only_one = one != Lint && failure.through.is_empty();
            shares_a_tool || is_task(pass) || (is_task(failure) && is_only_one)
        }
        _ => shares_a_tool && (is_task(pass) || is_task(failure)),
    }
}

/// Returns the words that set a task apart from the plain one of its kind, as `e2e` in `test:e2e`.
fn qualifiers(check: &Check) -> Vec<String> {
    let own = PURPOSES.iter().filter(|row| row.1 == check.purpose || row.1 == All);
    let says_purpose = |part: &str| own.clone().any(|(words, _)| listed(words, part));
    let mut parts = parts(&check.task);
    parts.retain(|part| {
        let means_all = listed(EVERYTHING, part) && check.purpose >= Test;
        let is_plain = [PLAIN, EVERYTHING, TESTING_BUILDS].iter().any(|it| listed(it, part))
            || says_purpose(part);
        means_all || listed(SEPARATE_SUITES, part) || !is_plain
    });
    parts
}

/// Returns whether a word occurs in what a check selects or names.
fn mentions(check: &Check, word: &str) -> bool {
    let Check { scope, named, tool, task, folder, through, .. } = check;
    let lists = [&scope.paths, &scope.extras, &scope.limits, &named.places, through];
    let mut texts = lists.into_iter().flatten().chain([tool, task, folder]);
    texts.any(|text| text.to_lowercase().contains(word))
}

/// Returns whether the pass included the tags, features or separate suite that the failure needed.
fn covers_suite(pass: &Check, failure: &Check) -> bool {
    let own = qualifiers(pass);
    if own.iter().any(|word| listed(EVERYTHING, word)) {
        return true;
    }
    let is_separate = |word: &str| listed(SEPARATE_SUITES, word.trim_start_matches('-'));
    let has = |extra: &String| {
        pass.scope.extras.contains(extra)
            || own.contains(extra)
            || (!extra.starts_with('-')
                && pass.scope.extras.iter().any(|it| it == "--all-features"))
            || (is_task(pass) && !is_task(failure) && !is_separate(extra))
    };
    let tool = failure.tool.split(' ').next().filter(|tool| is_separate(tool));
    let has_part = |word: &String| match word {
        _ if mentions(pass, word) => true,
        // A task for everything may have failed in a part that its output names.
        word if listed(EVERYTHING, word) => {
            let lacks = |suite| mentions(failure, suite) && !mentions(pass, suite);
            !failure.named.places.is_empty() && !SEPARATE_SUITES.split_whitespace().any(lacks)
        }
        word => !is_separate(word),
    };
    let is_for_all = qualifiers(failure).iter().any(|word| listed(EVERYTHING, word));
    let is_about = |word: &String| {
        mentions(failure, word) || (tool.is_some() && is_separate(word) && !is_for_all)
    };
    failure.scope.extras.iter().all(has)
        && tool.is_none_or(|tool| mentions(pass, tool) || own.iter().any(|it| is_separate(it)))
        && qualifiers(failure).iter().all(has_part)
        && own.iter().all(is_about)
}

/// Returns whether the pass left out only what the failure had left out too or did not name.
fn has_no_other_limits(pass: &Check, failure: &Check) -> bool {
    fn units(check: &Check) -> Vec<&str> {
        check.scope.limits.iter().filter_map(|limit| limit.strip_prefix("unit=")).collect()
    }
    let (own, wanted, places) = (units(pass), units(failure), &failure.named.places);
    let holds = |place: &String| {
        let place = join(&failure.folder, place);
        own.iter().any(|unit| place.split('/').any(|part| unit.rsplit('/').next() == Some(part)))
    };
    let has_units = own.is_empty()
        || (!wanted.is_empty() && wanted.iter().all(|unit| own.contains(unit)))
        || (!wanted.is_empty()
            && own.iter().all(|unit| wanted.contains(unit))
            && own.len() == 1
            && is_cargo(pass))
        || (!places.is_empty() && places.iter().all(holds));
    let mut others = pass.scope.limits.iter().filter(|limit| !limit.starts_with("unit="));
    has_units && (!runs_tests(failure) || others.all(|it| failure.scope.limits.contains(it)))
}

/// Cargo's units narrow each other, as in `-p cart --test totals`.
fn is_cargo(check: &Check) -> bool {
    check.ecosystem == Some(Ecosystem::Rust)
}

fn runs_tests(failure: &Check) -> bool {
    failure.purpose >= Test && !failure.named.is_unbuilt
}

fn paths(check: &Check) -> Vec<String> {
    match check.scope.paths.is_empty() {
        true => vec![join(&check.folder, "...")],
        false => check.scope.paths.clone(),
    }
}

fn holds(outer: &str, inner: &str) -> bool {
    match outer.strip_suffix("...") {
        Some(folder) => format!("{inner}/").starts_with(folder),
        None => outer == inner,
    }
}

/// Returns whether the pass ran on all that the failure ran on, or on all the places that it named.
fn covers_paths(pass: &Check, failure: &Check) -> bool {
    // Each package has tasks of its own, which the one above need not run.
    let is_other_package = is_task(pass)
        && pass.tool == failure.tool
        && pass.folder != failure.folder
        && listed("npm pnpm yarn bun", &pass.tool)
        && !pass.scope.extras.iter().any(|extra| extra == "--workspace");
    let own = paths(pass);
    let has = |path: &String| own.iter().any(|outer| holds(outer, path));
    let has_named = |place: &String| {
        let place = join(&failure.folder, place.trim_end_matches(".py"));
        let package = place.rsplit_once('/').filter(|_| place.ends_with(".go"));
        let place = package.map_or(&*place, |(folder, _)| folder);
        // Go names a package by its module's address and its folder.
        let tails = place.match_indices('/').map(|(at, _)| &place[at + 1..]);
        let is_go =
            pass.ecosystem == Some(Ecosystem::Go) || failure.ecosystem == Some(Ecosystem::Go);
        tails.filter(|_| is_go).chain([place]).any(|place| has(&place.to_owned()))
    };
    let named = &failure.named.places;
    let is_same_package = pass.tool == failure.tool || pass.folder == failure.folder;
    let is_about_named = !named.is_empty() && named.iter().all(has_named);
    // Without places, names in common tell that two runs met in the same tests.
    let picks_by_name = named.is_empty()
        && is_same_package
        && !pass.scope.names.is_empty()
        && !failure.named.tests.is_empty();
    !is_other_package && (paths(failure).iter().all(has) || is_about_named || picks_by_name)
}

/// Returns whether the pass has no filter, or one that picks all that the failure picked or named.
fn covers_tests(pass: &Check, failure: &Check) -> bool {
    let is_picked = |test: &String| pass.scope.names.iter().any(|name| test.contains(name));
    let all_picked = |tests: &[String]| !tests.is_empty() && tests.iter().all(is_picked);
    // JavaScript's runners take a bare word for a part of a file's name.
    let picks_files = pass.ecosystem == Some(Ecosystem::Js);
    pass.scope.names.is_empty()
        || (!runs_tests(failure) && pass.purpose >= Test)
        || all_picked(&failure.scope.names)
        || all_picked(&failure.named.tests)
        || (picks_files && (all_picked(&failure.named.places) || all_picked(&failure.scope.paths)))
}
