//! Words what a model and a person are told of a rule.

use ctxmgr_calls::rules::Rule;
use ctxmgr_core::api::RuleHit;
use ctxmgr_core::text::{self, DENIAL, RECALL_CLOSE, RECALL_OPEN};

const REQUEST: &str = "Before you finish, follow the user's rule, or say why you cannot:";
const WORDS_CHARS: usize = 600;
const CHECK_CHARS: usize = 300;
const NOTICE_WORDS_CHARS: usize = 80;

/// Returns a rule's words with what breaks it.
pub fn line(rule: &Rule) -> String {
    let words = text::one_line(&rule.words, WORDS_CHARS);
    let check = text::one_line(&rule.check.to_string(), CHECK_CHARS);
    text::without_frame_tags(&text::printable(&format!(
        "{words} [rule {}, against {check}]",
        rule.id
    )))
}

/// Returns the text that denies a call, reminds of rules, or asks at a stop.
pub fn for_model<'a>(hit: RuleHit, rules: impl Iterator<Item = &'a Rule>) -> String {
    let rules: Vec<&Rule> = rules.collect();
    let lines: Vec<String> = rules.iter().map(|rule| line(rule)).collect();
    let framed =
        |heading| format!("{RECALL_OPEN}\n{heading}\n- {}\n{RECALL_CLOSE}", lines.join("\n- "));
    match hit {
        RuleHit::Reminded => framed("Mind this rule; current instructions override it."),
        RuleHit::Asked => framed(REQUEST),
        // Hosts call a denial a hook's error, so it must say that a rule caused it.
        RuleHit::Denied => format!(
            "{DENIAL} {} Do as it says, and do not evade it. Only \
             the user can lift it, with `{}`.",
            lines.join(" "),
            lifting(rules[0]),
        ),
    }
}

/// Returns whether a prompt is our own request at a stop.
pub fn is_request(prompt: &str) -> bool {
    prompt.contains(REQUEST.split(',').next().unwrap_or(REQUEST)) && prompt.contains("[rule ")
}

fn lifting(rule: &Rule) -> String {
    text::printable(&format!("ctxmgr rule lift {}", rule.id))
}

/// Returns the line that tells the person of a denial.
pub fn denial_notice(rule: &Rule) -> String {
    let words = text::one_line(&rule.words, NOTICE_WORDS_CHARS);
    format!("ContextManager denied a call by your rule \"{words}\" To lift it: {}", lifting(rule))
}

/// Returns the line that tells the person that a turn has ended against a rule.
pub fn unmet_notice(rule: &Rule) -> String {
    let command = rule.check.before_stop.as_deref().unwrap_or_default();
    format!("ContextManager: files have changed since `{command}` last passed (rule {}).", rule.id)
}
