//! Tells a standing rule from a one-off instruction, by cue words.

use super::gist::Gist;
use super::prose;
use crate::analysis::capitalised;
use crate::analysis::language::foreign;

const LONGEST_RULE: usize = 300;

// Each list is phrases in the form that `prose::words` gives, with `|` between them.
const OBJECTIONS: &str = "no|nope|wrong|actually|again|i told you|i said|that is wrong|\
    that's wrong|that is not correct|that's not correct|that's not right";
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

/// A question that opens with one of these asks for something.
const REQUESTS: &str = "can we|could we|can you|could you|would you|lets|please";
const QUITTING: &str = "stop|quit|no more|not keep|avoid";
/// With one of these, a sentence speaks of more than the present case.
const EVERY_TIME: &str = "whenever|every time|each time|any time|anytime|next time|in general|\
    generally|as always|from now on|going forward|anymore|\
    any more|everywhere|ever again";
const IMPERATIVES: &str = "use|dont|do not|run|keep|make sure|write|add|put|avoid|prefer|check|ask|\
    should|must|please|update|need to";
const CUSTOMS: &str = "we dont|we do not|we usually|we normally|we generally|we typically|we tend to|\
    we avoid|we follow|we only|we try to|we want to avoid|we should avoid|we should not|we shouldnt|\
    we should prefer|we should stick|we should only|i dont like|i do not like|i hate|i dislike|\
    i like to|i like my|id rather|i would rather|i usually|i always want|i never want|\
    our convention|our style|our standard|you keep|i keep telling";
/// After "we don't", these say what is lacking or known, and not what is done.
const STATES: &str =
    "have|need|know|get|see|think|want|seem|care|understand|support|handle|currently";
const ASIDES: &str = "btw|by the way|fyi|for the record";
const TROUBLES: &str = "failing|fails|failed|broken|error|crashes|bug|seems|looks like";
const DUTIES_ANYWHERE: &str = "we always|we never|you should always|you should never|we should always|\
    we should never|make sure to always|make sure you always|make sure we always|please always|please never";

/// With one of these, a person asks that something be kept in mind.
const KEEPING: &str = "so you remember|so that you remember|so you dont forget|dont forget that|\
    to your memory";
const RULES_FILES: &str = "claude.md|agents.md|gemini.md|copilot-instructions.md";
const RECORDING: &str =
    "add this|add that|put this|put that|note this|note that|make sure|remember";
const OBLIGATIONS: &str = "we should|you should|we must|you must|we need to|make sure";
const UNIVERSALS: &str = "any|every|all new|each new|always|never";
/// After an objection, these say how things are done here.
const PRACTICES: &str = "we dont|we do not|we never|we always|we only|we use|on purpose|by design";
/// An "always" or "never" after one of these gives an order.
const JOINTS: [&str; 5] = ["but", "and", "just", "should", "must"];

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
        if asks_to_keep(&line) {
            rules.push(capitalised(without_opening(&line).1));
            continue;
        }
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
    let all = spaced(sentence);
    let all = Words(&all);
    if sentence.len() > LONGEST_RULE
        || sentence.ends_with(':')
        || all.has(FOR_NOW)
        || all.has(DOUBTS)
    {
        return false;
    }
    if is_informal(sentence, all)
        || is_likely(sentence, all, objects)
        || foreign::states_rule(sentence)
    {
        return !Gist::of(sentence).is_empty();
    }
    if sentence.ends_with('?') || all.starts(QUESTIONS) {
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

/// Returns whether a sentence states a rule as a request, a complaint or an aside.
fn is_informal(sentence: &str, all: Words) -> bool {
    let asked = all.after(REQUESTS).map(|rest| rest.after("please").unwrap_or(rest));
    if asked.is_none() && (sentence.ends_with('?') || all.starts(QUESTIONS)) {
        return false;
    }
    let words = asked.or(all.after(ASIDES)).unwrap_or(all);
    let is_gerund =
        |rest: Words| rest.0.split_whitespace().next().is_some_and(|it| it.ends_with("ing"));
    // What follows the first comma is often a reason, which may well point at something.
    let clause =
        spaced(sentence.split([',', ';']).find(|it| it.split(' ').count() > 2).unwrap_or(sentence));
    let is_general = !Words(&clause).has(POINTERS) && !all.has(TROUBLES);
    let is_custom = words.after(CUSTOMS).is_some_and(|rest| !rest.starts(STATES));
    let is_duty = DUTIES_ANYWHERE
        .split('|')
        .filter_map(|cue| all.0.split_once(&format!(" {cue} ")))
        .any(|(before, rest)| {
            !Words(&format!("{before} ")).has("if|that|why|so|because|since|when|think")
                && is_absolute(Words(&format!(" always {rest}")))
        });
    (asked.is_some() && is_absolute(words))
        || (is_general && words.after(QUITTING).is_some_and(is_gerund))
        || (is_general && (is_custom || is_duty))
        || (is_general && words.starts(HABITS) && (all.has(ASIDES) || all.has("for|in")))
        || (all.has(EVERY_TIME)
            && !all.has(TROUBLES)
            && (words.starts(IMPERATIVES) || (words.starts(EVERY_TIME) && all.has(IMPERATIVES))))
}

/// Returns whether a rule may be part of a longer sentence. Most of these are not meant to last, so
/// the person decides in review.
fn is_likely(sentence: &str, all: Words, objects: bool) -> bool {
    // A reason may well be a general truth.
    let all = Words(all.0.find(" because ").map_or(all.0, |at| &all.0[..=at]));
    let orders = |joint: &&str| {
        all.0.split(&format!(" {joint}")).skip(1).any(|rest| is_absolute(Words(rest)))
    };
    let is_asked = sentence.ends_with('?') || all.starts(QUESTIONS);
    !is_asked
        && !all.has(TROUBLES)
        && !all.has("if")
        && (JOINTS.iter().any(orders)
            || (all.has(OBLIGATIONS) && all.has(UNIVERSALS))
            || (objects && all.has(PRACTICES)))
}

/// Returns whether a line asks that what it says be kept for later sessions. The request often
/// points back, so all of the line is the rule.
fn asks_to_keep(line: &str) -> bool {
    let words = spaced(line);
    let words = Words(&words);
    line.len() <= LONGEST_RULE
        && (words.has(KEEPING) || (words.has(RULES_FILES) && words.has(RECORDING)))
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
            (
                "can we stop nesting ternaries, it's a mess",
                "Can we stop nesting ternaries, it's a mess",
            ),
            ("we use metric units in the reports btw", "We use metric units in the reports btw"),
            ("could you always link the ticket?", "Could you always link the ticket?"),
            (
                "Whenever you add a column, update the schema doc",
                "Whenever you add a column, update the schema doc",
            ),
            ("I don't like default exports", "I don't like default exports"),
            (
                "Read both formats but never write the old one",
                "Read both formats but never write the old one",
            ),
            (
                "Ids are ULIDs. Can you add that to AGENTS.md?",
                "Ids are ULIDs. Can you add that to AGENTS.md?",
            ),
            ("We should log every refund", "We should log every refund"),
            ("that's not right, we don't vendor crates", "We don't vendor crates"),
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
            "can you stop the server?",
            "we don't have a staging database",
            "every time I log in the page crashes",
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
