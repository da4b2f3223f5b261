//! Tells a standing rule from a one-off instruction, by English cue words.

use super::gist::Gist;
use super::prose;
use crate::analysis::capitalised;

const LONGEST_RULE: usize = 300;

// Each list is phrases in the form that `prose::words` gives, with `|` between them.
const OBJECTIONS: &str = "no|nope|wrong|actually|again|i told you|i said";
const PLEASANTRIES: &str = "please|ok|okay|also|and|but|oh|hey|btw|yes|thanks|just|so|important|\
    remember that|remember to|remember|note that|note|make sure to|make sure you";
const FOR_GOOD: &str = "from now on|going forward|in the future|in future|from here on|as a rule|\
    by convention|our convention is|the convention is|the convention here is|our rule is|\
    the rule is|our policy is";
const HERE: &str = "in this repo|in this repository|in this project|in this codebase|\
    for this project|for this repo|on this project|on this team|around here";
const FOR_NOW: &str = "for now|this time|right now|today|tonight|just once|this once|\
    for the moment|temporarily|yet|this one|in this case|for this task|for this test|\
    this function|this file|this line|this pr|this commit|this session|this branch|until i";
const DOUBTS: &str = "maybe|perhaps|i wonder|not sure|might|someday";
const QUESTIONS: &str = "why|what|how|where|which|who|should|shall|is|are|does|did|do we|do you|\
    do i|can|could|would";
const ABSOLUTES: &str = "always|never|dont ever|do not ever";
const SUBJECTS: &str = "you should|you must|you need to|we should|we must|we";
const DUTIES: &str = "should always|should never|must always|must never";
/// After "always" or "never" these begin a remark, as in "never seen that".
const REMARKS: &str = "mind|seen|heard|been|had|got|get|saw|knew|thought|said|did|was|were|see|\
    the|a|an|good|nice|happy|again|gonna|ran|made|found|have this|end up|forgot|done";
const HABITS: &str = "we use|we only use|we prefer|we dont use|we do not use|we no longer use|\
    this project uses|this repo uses|this codebase uses|our team uses|i prefer";
const BANS: &str = "dont use|do not use|stop using|avoid using";
const PLACES: &str = "go in|goes in|go under|goes under|belong in|belongs in|live in|lives in";
const REMINDERS: &str = "remember|please remember";
const CONTRASTS: &str = "not|never|instead of|rather than|over";
const COMMANDS: &str = "use|prefer|dont|do not|avoid|keep|we";
/// These words point to one particular thing, so a sentence with them is no general rule.
const POINTERS: &str = "this|that|these|those|it|there|other|first|second|previous|same|line";

/// Words with a space before and after each, so that a phrase is found as whole words.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl Words<'_> {
    fn after(self, phrases: &str) -> Option<Self> {
        let mut rests =
            phrases.split('|').filter_map(|phrase| self.0.get(1..)?.strip_prefix(phrase));
        rests.find(|rest| rest.starts_with(' ')).map(Words)
    }

    fn starts(self, phrases: &str) -> bool {
        self.after(phrases).is_some()
    }

    fn has(self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.contains(&format!(" {phrase} ")))
    }
}

fn spaced(text: &str) -> String {
    format!(" {} ", prose::words(text).join(" "))
}

/// Returns each rule that a prompt states, in the person's words, without a leading "no," or
/// "please".
pub fn stated_in(prompt: &str) -> Vec<String> {
    let mut rules = Vec::new();
    for line in prose::typed_lines(prompt) {
        let mut objects = false;
        let mut sentences = prose::sentences(&line).into_iter().peekable();
        while let Some(sentence) = sentences.next() {
            let (objection, rest) = without_opening(sentence);
            objects |= objection;
            let mut rule = rest.to_owned();
            if Words(&spaced(rest)).starts(BANS)
                && let Some(remedy) = sentences.next_if(|next| Words(&spaced(next)).starts("use"))
            {
                rule = format!("{rule} {remedy}");
            }
            if is_rule(&rule, objects, Words(&spaced(sentence)).starts(REMINDERS)) {
                rules.push(capitalised(&rule));
            }
        }
    }
    rules
}

/// Returns whether a sentence opens by objecting to what the agent did, and what follows its
/// opening.
fn without_opening(mut sentence: &str) -> (bool, &str) {
    let mut objects = false;
    loop {
        sentence = sentence.trim_start_matches([',', ':', '.', '!', '-', '—', '–', ' ']);
        let after = |phrases: &str| {
            phrases.split('|').find_map(|phrase| {
                let (start, rest) = sentence.split_at_checked(phrase.len())?;
                let ends = !rest.starts_with(|c: char| c.is_alphanumeric() || c == '\'');
                (start.eq_ignore_ascii_case(phrase) && ends).then_some(rest)
            })
        };
        // In "no semicolons" the word is part of the rule.
        let stands_apart = |rest: &&str| {
            !rest.trim_start().starts_with(char::is_alphanumeric)
                || Words(&spaced(rest)).starts("we|use|dont|do not|always|never|no|please")
        };
        match (after(OBJECTIONS).filter(stands_apart), after(PLEASANTRIES)) {
            (Some(rest), _) => (objects, sentence) = (true, rest),
            (None, Some(rest)) => sentence = rest,
            (None, None) => return (objects, sentence),
        }
    }
}

fn is_rule(sentence: &str, objects: bool, reminds: bool) -> bool {
    if sentence.len() > LONGEST_RULE || sentence.ends_with(['?', ':']) {
        return false;
    }
    let all = spaced(sentence);
    let all = Words(&all);
    if all.starts(QUESTIONS) || all.has(FOR_NOW) || all.has(DOUBTS) {
        return false;
    }
    let words = all.after(HERE).unwrap_or(all);
    let is_local = all.has(HERE);
    let points = || {
        let outside_scope =
            HERE.split('|').fold(words.0.to_owned(), |text, at| text.replace(at, ""));
        Words(&outside_scope.replace(" this project uses", "").replace(" this repo uses", ""))
            .has(POINTERS)
    };
    let is_habit = words.starts(HABITS)
        && (objects || is_local || words.has("here|only|always") || words.has(CONTRASTS));
    let replaces = words.after(BANS).is_some_and(|rest| objects || rest.has("use|prefer"))
        || (words.starts("use|prefer") && objects && words.has(CONTRASTS))
        || (words.has(PLACES) && objects && words.has(CONTRASTS))
        || (words.starts("prefer") && words.has(CONTRASTS));
    let is_stated = all.starts(FOR_GOOD)
        || all.has("from now on|going forward")
        || is_absolute(words)
        || ((words.has(DUTIES) || (reminds && words.has("must"))) && !points())
        || (is_local && words.starts(COMMANDS) && (all.starts(HERE) || !words.starts("we")))
        || ((is_habit || replaces) && !points());
    is_stated && !Gist::of(sentence).is_empty()
}

fn is_absolute(words: Words) -> bool {
    let Some(rest) = words.after(SUBJECTS).unwrap_or(words).after(ABSOLUTES) else { return false };
    // "Always fails" and "never worked" describe; a command has the bare verb.
    let verb = rest.0.split_whitespace().next().unwrap_or_default();
    let is_inflected = (verb.ends_with('s') && !verb.ends_with("ss") && verb != "focus")
        || (verb.ends_with("ed") && !verb.ends_with("eed") && verb != "embed")
        || (verb.ends_with("ing") && verb.len() > 5);
    !is_inflected && !rest.starts(REMARKS)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn corrections_and_standing_rules_are_found() {
        for (prompt, rule) in [
            ("no, we use pnpm here", "We use pnpm here"),
            ("No. We use pnpm.", "We use pnpm."),
            ("Fix the cart. Always run the linter first. Thanks!", "Always run the linter first."),
            ("please never push to main", "Never push to main"),
            ("From now on, write dates as ISO 8601", "From now on, write dates as ISO 8601"),
            ("don’t use moment, use date-fns", "Don't use moment, use date-fns"),
            ("Don't use npm. Use pnpm.", "Don't use npm. Use pnpm."),
            ("nope, use tabs not spaces", "Use tabs not spaces"),
            ("remember that all timestamps must be UTC", "All timestamps must be UTC"),
            ("Nope. Tests go in spec, not in src.", "Tests go in spec, not in src."),
            ("In this repo we squash commits", "In this repo we squash commits"),
            ("- Migrations must never be edited", "Migrations must never be edited"),
            ("error: boom\nNever call this twice\n\nwe never mock the db", "We never mock the db"),
        ] {
            assert_eq!(stated_in(prompt), [rule], "{prompt}");
        }
    }

    #[test]
    fn everything_else_is_not() {
        for prompt in [
            "never mind, go on",
            "Never seen that error before",
            "always fails on CI",
            "it always crashes when I log in",
            "we never tested the upgrade",
            "do we always use pnpm",
            "Always use pnpm?",
            "no, use the other function instead of that",
            "don't use the cache for now, use the database",
            "use a loop instead of recursion",
            "We use Stripe and the webhook is failing",
            "no, that's wrong",
            "no, that goes in the header, not the footer",
            "remember, it must compile",
            "the total must be 3",
            "never do that again",
            "don't commit yet",
            "```\nAlways call init first\n```",
            "// Always call init first",
            "The log says:\nNever run as root.",
            "/review always check for nulls",
            "You are a reviewer. Always answer in JSON.",
            "- Always use pnpm: yes [convention 12ab, 2026-03-01, cli]",
        ] {
            assert_eq!(stated_in(prompt), [""; 0], "{prompt}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_rule_is_one_short_line_and_never_fenced(
            prompt in "(no|always |never |don't use |use |please|[,.?:\n ]|İ|\\PC){0,24}",
        ) {
            for rule in stated_in(&prompt) {
                prop_assert!(!rule.contains('\n') && rule.len() <= LONGEST_RULE + 8);
            }
            let fenced = format!("```\n{}\n```", prompt.replace(['`', '~'], ""));
            prop_assert!(stated_in(&fenced).is_empty());
        }
    }
}
