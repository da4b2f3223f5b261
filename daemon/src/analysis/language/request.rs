//! What a person's prompt asks for, and whether it stands by itself.

use ctxmgr_core::text::one_line;

use super::markdown::parts;
use super::vocabulary::{ASKS, GENERAL_VERBS, Words, is_chore_stem, subject};
use super::{foreign, past_question, pasted};
use crate::analysis::terms::{self, Form};

/// Of a longer prompt, the start and the end are read.
const READ_BYTES: usize = 4_000;
/// With this many subject words, a prompt does not depend on a pronoun.
const SELF_CONTAINED: usize = 14;

/// These phrases may open any prompt.
const PREAMBLES: &str = "ok, okay, great, good, nice, cool, perfect, thanks, thank you, alright, \
    now, next, please, hi, hey, hello, question, quick question";
/// These phrases answer what was just said, or add a condition to what was asked.
const REACTIONS: &str = "yes, yeah, yep, yup, sure, no, nope, but, and, also, or, so, then, hmm, \
    hm, ah, oh, wait, sorry, actually, instead, still, again, same, right, i mean, i meant, you, \
    option, never, always, don't, dont, do not, only, just, keep, leave, make sure, use, go with, \
    what about, how about, one more, one last";
const INQUIRIES: &str = "what, what's, why, how, where, when, which, who, is, are, was, were, \
    does, did, do we, do you, do they, do i, isn't, doesn't, explain, describe, tell, remind, \
    summarize, summarise";
/// These phrases leave the current work for something else.
const SWITCHES: &str = "next, new task, moving on, move on, unrelated, separately, \
    different topic, forget that, forget it, forget about, never mind, scrap that, scratch that, \
    i committed, i've committed, i merged, i've merged";
/// These phrases tie a question to the current work.
const OF_THE_MOMENT: &str = "branch, pr, change, changes, changed, diff, now, currently, still, \
    you did, you wrote, you said, your, fail, fails, failing, error, feedback, comment, output, \
    showing, look";
/// These phrases name the work that is under way, whatever it is about.
const WORK_AT_HAND: &str = "this branch, the branch, my branch, current branch, this pr, the pr, \
    my pr, review pr, this pull request, the pull request, the changes, these changes, my changes, \
    the diff, this diff, last commit";
const OBJECTIONS: &str = "no, nope, actually, wrong, that's wrong, that's not, instead, rather";
const GIT_VERBS: &str = "commit, push, rebase, squash, amend, open a pr, create a pr";
const PRONOUNS: [&str; 8] = ["this", "that", "it", "it's", "these", "those", "them", "they"];
/// After these, a pronoun points to the surroundings or to nothing, and not to earlier talk.
const NO_REFERENCE: &str =
    "branch repo repository project codebase pr app possible worth the a an we i you";
const ADDITIONS: &str = "too, also, as well, above, instead, again, still, the same, there too";

/// What a prompt is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// It only directs the agent, as in "yes", "option 2" or "go on".
    Steering,
    /// It asks for routine work, as in "commit and push" or "run the tests".
    Chore,
    /// A slash command without arguments.
    Command,
    /// Output or code, with no word on what it is about.
    Paste,
    /// It asks about past work, as in "Where did we leave off?"
    Recap,
    /// It depends on what was said before.
    FollowUp,
    /// It can be understood without the earlier turns.
    Standalone,
}

/// The analysis of one prompt.
#[derive(Clone, Debug)]
pub struct Request {
    pub intent: Intent,
    /// What was typed, without what was pasted.
    pub text: String,
    /// The line that stands for what was pasted.
    pub pasted: Option<String>,
    /// The stems that say what `text` is about.
    pub subject: Vec<String>,
    /// It asks to be told something, and not for work.
    pub is_question: bool,
}

impl Request {
    /// Analyses a prompt. Of a long one, only the start and the end are read.
    pub fn of(prompt: &str) -> Self {
        let prompt = ends(prompt.trim());
        let sorted = pasted::sort(&prompt);
        let text = sorted.typed.join("\n");
        let (command, said) = split_command(&text);
        let (subject, words) = (subject(said), Words::of(said).without_leading(PREAMBLES));
        let is_question = is_question(said, &words);
        let intent = match subject.len() {
            _ if past_question::read(said, false).is_some() => Intent::Recap,
            0 if command => Intent::Command,
            0 if sorted.sample.is_some() && !sorted.has_quotation => Intent::Paste,
            0 => Intent::Steering,
            _ if is_chore(&words, &subject) => Intent::Chore,
            _ if command => Intent::Standalone,
            1 if !words.starts_with("how do, how does, how is, how are") => Intent::FollowUp,
            _ if sorted.has_quotation || refers_back(&words, subject.len()) => Intent::FollowUp,
            _ => Intent::Standalone,
        };
        let pasted = sorted.sample.map(|line| one_line(line, 160));
        Self { intent, text, pasted, subject, is_question }
    }

    /// Splits a prompt such as "commit that, then add a search page" into its chore and its
    /// request.
    pub fn after_chore(&self) -> Option<(Self, Self)> {
        let mut ends = self.text.match_indices([',', '.', ';', '\n', ' ']).take(20);
        ends.find_map(|(at, mark)| {
            let (chore, rest) = (&self.text[..at], self.text[at + 1..].trim_start());
            let (joint, request) = rest.split_once([' ', ',', ':'])?;
            let is_joint = Words::of(joint).has("then, now, next, afterwards");
            let is_git = Words::of(chore).has(GIT_VERBS) && (is_joint || mark == ".");
            let parts =
                is_git.then(|| (Self::of(chore), Self::of(if is_joint { request } else { rest })));
            parts.filter(|(chore, request)| {
                chore.intent == Intent::Chore && request.intent == Intent::Standalone
            })
        })
    }

    /// Returns whether the prompt says that it starts something else.
    pub fn is_switch(&self) -> bool {
        let words = Words::of(&self.text).without_leading("ok, okay, actually, great, thanks, now");
        self.subject.len() >= 2 && words.starts_with(SWITCHES)
    }

    /// Returns whether it is a question about the project, and not about the current work.
    pub fn asks_for_knowledge(&self) -> bool {
        self.is_question && !Words::of(&self.text).has(OF_THE_MOMENT)
    }

    /// Returns whether its subject is the work under way, as in "review the changes in this branch".
    /// The same words meant other work on another day.
    pub fn is_about_work_at_hand(&self) -> bool {
        let parts = parts(&self.text);
        let asking = parts.first().map(|first| Words::of(first.text));
        asking.is_some_and(|words| {
            words.has(WORK_AT_HAND)
                && words.has("review, look, check, summarize, summarise, feedback")
        })
    }

    /// Returns whether it opens by contradicting the agent.
    pub fn is_objection(&self) -> bool {
        Words::of(&self.text).without_leading("ok, hmm, hm, oh, ah").starts_with(OBJECTIONS)
            || foreign::objects(&self.text)
    }

    /// Returns whether the prompt seems to be English. Only then do its words show its intent.
    pub fn is_english(&self) -> bool {
        let mut is_english = false;
        terms::scan(&self.text, |term| {
            is_english |= term.form == Form::StopWord && term.text.len() > 3
        });
        let words = Words::of(&self.text);
        is_english
            || starts_with_verb(&words)
            || words.has("the, and, to, of, for, is, it, we, you, how, why")
    }

    /// Returns whether it is a plain "yes" to what the agent offered.
    pub fn is_assent(&self) -> bool {
        let words = Words::of(&self.text);
        self.intent == Intent::Steering
            && words
                .starts_with("yes, yeah, yep, yup, y, sure, ok, okay, go ahead, do it, please do")
            && !words.has("no, not, don't, but, wait, stop, thanks, thank")
    }

    /// Returns the number or letter of the one option that it picks.
    pub fn choice(&self) -> Option<String> {
        let words = Words::of(&self.text);
        let is_option = |word: &&str| {
            word.len() == 1 && (word.parse::<u8>().is_ok() || words.has(&format!("option {word}")))
        };
        let picked: Vec<&str> = words.iter().filter(is_option).collect();
        let is_plain =
            self.intent == Intent::Steering && !words.has("no, not, don't, explain, why, what");
        matches!(picked[..], [_] if is_plain).then(|| picked[0].to_owned())
    }

    /// Shortens the prompt to one line of `chars` characters. A long text keeps its start and the
    /// sentence that asks.
    pub fn brief(&self, chars: usize) -> String {
        let whole = one_line(&self.text, usize::MAX);
        if let (Some(pasted), ..=1) = (&self.pasted, self.subject.len()) {
            return one_line(&format!("{whole} (pasted: {pasted})"), chars);
        }
        let parts = parts(&self.text);
        let asking = parts.iter().find(|part| {
            let words = Words::of(part.text);
            part.is_question() || words.has(ASKS) || starts_with_verb(&words)
        });
        let Some(asking) = asking else { return one_line(&whole, chars) };
        if self.text[..asking.span.end].chars().count() <= chars || asking.span.start == 0 {
            return one_line(&whole, chars);
        }
        let asked = one_line(&self.text[asking.span.start..], chars / 2);
        let room = chars.saturating_sub(asked.chars().count() + 1);
        let background = one_line(&self.text[..asking.span.start], room);
        // A request that stands by itself comes first, since the line may be cut again.
        match Self::of(asking.text).intent {
            Intent::Standalone => one_line(&format!("{asked} Context: {background}"), chars),
            _ => format!("{background} {asked}"),
        }
    }
}

fn ends(prompt: &str) -> String {
    if prompt.len() <= READ_BYTES {
        return prompt.to_owned();
    }
    let head = &prompt[..prompt.floor_char_boundary(READ_BYTES * 3 / 4)];
    let tail = &prompt[prompt.ceil_char_boundary(prompt.len() - READ_BYTES / 4)..];
    // Whatever the cut, the end is inside a fenced block only if it was before.
    let skipped = &prompt[head.len()..prompt.len() - tail.len()];
    let fence = if skipped.matches("```").count() % 2 == 1 { "```\n" } else { "" };
    format!("{head}\n{fence}{}", tail.split_once('\n').map_or(tail, |(_, lines)| lines))
}

/// Returns whether the text starts with a slash command, and what is left without that.
fn split_command(text: &str) -> (bool, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
    if first.strip_prefix(['/', '$']).is_some_and(is_name) { (true, rest) } else { (false, text) }
}

fn starts_with_verb(words: &Words) -> bool {
    words
        .iter()
        .next()
        .is_some_and(|first| GENERAL_VERBS.split_whitespace().any(|verb| verb == first))
}

fn is_question(text: &str, words: &Words) -> bool {
    let asked = words.without_leading(&format!("{PREAMBLES}, but, and, so, hmm"));
    let inquires = asked.without_leading("can you, could you, please, help me, quickly");
    inquires.starts_with(INQUIRIES)
        || inquires.starts_with("understand")
        || Words::of(text).starts_with("question, quick question")
        || (text.ends_with(['?', '？']) && !words.has(ASKS) && !starts_with_verb(&asked))
}

fn is_chore(words: &Words, subject: &[String]) -> bool {
    let others = subject.iter().filter(|stem| !is_chore_stem(stem)).count();
    let verb = words.without_leading(&format!("{ASKS}, {PREAMBLES}, yes, and, then, just, git"));
    let is_git = verb.starts_with(GIT_VERBS)
        && !words.has("then, and add, and fix, and implement, should, must");
    !words.starts_with("how, why, where, what, which") && (others == 0 || (is_git && others <= 3))
}

fn refers_back(words: &Words, subject_words: usize) -> bool {
    if words.starts_with(REACTIONS)
        || words.iter().next().is_some_and(|first| first.len() == 1 && first.parse::<u8>().is_ok())
    {
        return subject_words < 2 * SELF_CONTAINED;
    }
    if subject_words >= SELF_CONTAINED {
        return false;
    }
    let all: Vec<&str> = words.iter().collect();
    let points_back = |place: &usize| {
        let next = all.get(place + 1);
        PRONOUNS.contains(&all[*place])
            && next.is_none_or(|next| !NO_REFERENCE.split(' ').any(|word| word == *next))
    };
    // An "it" that follows the prompt's own subject most likely points to that.
    let has_no_antecedent = |place: usize| {
        let is_demonstrative = matches!(all[place], "this" | "these" | "those");
        (is_demonstrative && subject_words < SELF_CONTAINED / 2)
            || subject(&all[..place].join(" ")).len() < 2
    };
    (0..all.len()).filter(points_back).take(3).any(has_no_antecedent)
        || (subject_words < 5 && words.has(ADDITIONS))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Intent::*;
    use super::*;

    const LOG: &str = "error[E0308]: mismatched types\n --> src/cart.rs:4:9\n  |\n4 |     total\n";

    #[test]
    fn prompts_are_told_apart() {
        for (intent, prompts) in [
            (
                Steering,
                &["1", "yes, do option 2", "ok go ahead, thanks", "fix it", "sounds good"][..],
            ),
            (
                Chore,
                &[
                    "commit and push",
                    "can you open a draft PR?",
                    "rebase onto main",
                    "run the tests again",
                    "commit the cart change",
                ],
            ),
            (Command, &["/review", "$deploy"]),
            (Paste, &[LOG, "fix this\nTypeError: x is undefined\n    at f (a.js:1:2)"]),
            (Recap, &["Where did we leave off?", "what did I do on Tuesday?"]),
            (
                FollowUp,
                &[
                    "also handle the empty basket",
                    "can you make it return an empty basket?",
                    "Never round before summing",
                    "> totals are cached\n\nwhere is the cache cleared?",
                ],
            ),
            (
                Standalone,
                &[
                    "ok, now add rate limiting to the login endpoint",
                    "Why does checkout hang?",
                    "/review the refund rounding",
                    "Cache the tax table so that it loads once",
                    "为退款接口添加重试",
                ],
            ),
        ] {
            for prompt in prompts {
                assert_eq!(Request::of(prompt).intent, intent, "{prompt}");
            }
        }
    }

    #[test]
    fn a_look_at_the_branch_is_about_the_work_at_hand() {
        for (prompt, expected) in [
            ("can you review the changes in this branch, especially the tests?", true),
            ("Have a look at the PR and tell me what is risky", true),
            ("Review how refunds are rounded", false),
            ("Refunds are rounded twice. Check whether the changes of May did that.", false),
        ] {
            assert_eq!(Request::of(prompt).is_about_work_at_hand(), expected, "{prompt}");
        }
    }

    #[test]
    fn a_request_is_taken_from_behind_a_chore() {
        let after = |prompt| Request::of(prompt).after_chore().map(|(_, request)| request.text);
        for prompt in ["Commit that. Then add dark mode", "commit and push and then add dark mode"]
        {
            assert_eq!(after(prompt).as_deref(), Some("add dark mode"), "{prompt}");
        }
        for prompt in ["commit, then push", "Add dark mode, then commit", "Commit. Thanks a lot"] {
            assert_eq!(after(prompt), None, "{prompt}");
        }
    }

    #[test]
    fn the_request_beside_a_log_is_kept_wherever_it_stands() {
        let asked = "Make the cart total compile without a cast";
        let long = LOG.repeat(300);
        for prompt in [
            format!("{asked}\n{LOG}"),
            format!("{LOG}\n{asked}"),
            format!("```\nthe build has stopped with one error\n{long}```\n{asked}"),
        ] {
            assert_eq!(Request::of(&prompt).brief(200), asked);
        }
        let story = "The shop has grown a lot over the years. ".repeat(20);
        assert!(
            Request::of(&format!("{story}Can you split the cart?"))
                .brief(120)
                .starts_with("Can you split the cart? Context: The shop")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_brief_keeps_to_its_length(
            prompt in "(can you |ok |[aé退 /.?>1\n]|```|error: ){0,200}",
            chars in 20..90usize,
        ) {
            prop_assert!(Request::of(&prompt).brief(chars).chars().count() <= chars);
        }
    }
}
