//! Writes rules and their hits for people.

use ctxmgr_core::api::{Caught, Outcome, Rule, RuleEffect, RuleSaved, RuleTested, RulesTested};
use ctxmgr_core::{hosts, time};

use crate::output::layout;

/// Says what a rule does.
fn doing(rule: &Rule) -> String {
    match (rule.effect, &rule.check) {
        (RuleEffect::Blocks, Some(check)) => format!("blocks {check}"),
        (RuleEffect::Reminds, Some(check)) => format!("reminds an agent against {check}"),
        (RuleEffect::Off, _) => format!(
            "is off; if it is muted or marked wrong, `ctxmgr why --restore {}` ends that",
            rule.id
        ),
        _ => "is told only".to_owned(),
    }
}

/// Says what has become of a rule.
pub fn saved(RuleSaved { rule, outcome, replaced, team_problem }: &RuleSaved) -> String {
    let done = match outcome {
        Outcome::Created => "Saved",
        Outcome::Updated => "Updated",
        Outcome::Unchanged | Outcome::Superseded => "Kept",
    };
    let place = if rule.global {
        "every project"
    } else {
        rule.project_name.as_deref().unwrap_or_default()
    };
    let mut lines = vec![format!("{done} rule {} for {place}. It {}.", rule.id, doing(rule))];
    lines.extend(replaced.iter().map(|old| format!("Before, it was against {old}.")));
    lines.extend(advice(rule).into_iter().chain(team_problem.clone()));
    lines.join("\n")
}

fn advice(rule: &Rule) -> Option<String> {
    let id = &rule.id;
    let proposed = |it| format!("The user can have it {it}, with `ctxmgr review approve {id}`.");
    let suggested = |it| format!("A check against {it} would fit its words.");
    rule.proposal.as_ref().map(proposed).or(rule.suggested_check.as_ref().map(suggested))
}

/// Says which rule was removed.
pub fn removed(rule: &Rule) -> String {
    format!("Removed rule {}: {}", rule.id, rule.words)
}

/// Makes the table of rules.
pub fn listed(rules: &[Rule]) -> String {
    let row = |rule: &Rule| {
        let waits = if rule.proposal.is_some() { " (in review)" } else { "" };
        let global = if rule.global { "[global] " } else { "" };
        [
            rule.id.clone(),
            format!("{}{waits}", rule.effect.label()),
            if rule.check.is_some() { rule.hits.to_string() } else { String::new() },
            rule.latest_hits.first().map(|hit| time::ago(hit.at)).unwrap_or_default(),
            rule.check.as_ref().map(ToString::to_string).unwrap_or_default(),
            format!("{global}{}", rule.words),
        ]
    };
    let if_empty = "No rules yet. `ctxmgr rule add --help` shows how to add one.";
    layout::table(
        ["ID", "EFFECT", "HITS", "LAST", "AGAINST", "WORDS"],
        rules.iter().map(row),
        if_empty,
    )
}

fn calls(caught: &[Caught]) -> String {
    let row = |it: &Caught| {
        let when = time::format(it.at, "%Y-%m-%d %H:%M");
        [
            when,
            it.hit.to_string(),
            hosts::label(&it.origin).to_owned(),
            it.session_id.clone(),
            it.call.clone(),
        ]
    };
    layout::table(["WHEN", "HIT", "AGENT", "SESSION", "CALL"], caught.iter().map(row), "")
}

/// Describes one rule with its latest hits.
pub fn whole(rule: &Rule) -> String {
    let fields = layout::fields(&[
        ("Words", rule.words.clone()),
        ("Id", rule.id.clone()),
        (
            "Project",
            if rule.global { Some("all".to_owned()) } else { rule.project_name.clone() }
                .unwrap_or_default(),
        ),
        ("It", doing(rule)),
        ("Hits", rule.hits.to_string()),
    ]);
    layout::paragraphs([fields, advice(rule).unwrap_or_default(), calls(&rule.latest_hits)])
}

/// Describes what rules would have caught.
pub fn tested(tested: &RulesTested) -> String {
    let replayed = match (tested.since, &tested.rules[..]) {
        (_, []) => return "No rule has a check to test.".to_owned(),
        (None, _) => return "No command or edit is stored yet. `ctxmgr import --history` reads past sessions.".to_owned(),
        (Some(since), _) => format!("Replayed {} since {}.", layout::count(tested.calls, "call"), time::date(since)),
    };
    let result = |RuleTested { id, words, check, total, caught }: &RuleTested| {
        let name =
            if id.is_empty() { "A check".to_owned() } else { format!("Rule {id}, \"{words}\",") };
        let more = match total - caught.len() as u64 {
            0 => String::new(),
            hidden => format!("{hidden} more; `--limit N` shows them."),
        };
        format!(
            "{name} against {check} would have had {}.\n{}{more}",
            layout::count(total, "hit"),
            calls(caught)
        )
    };
    layout::paragraphs([replayed].into_iter().chain(tested.rules.iter().map(result)))
}
