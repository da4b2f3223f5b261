//! Recognises a question about what was done, such as "what did I do on Tuesday?".

use ctxmgr_core::time::{self, DAY};

use super::vocabulary::{Words, subject};

const LONGEST_BYTES: usize = 200;
/// These phrases ask for a recap, with or without a time.
const OPEN_QUESTIONS: &str = "leave off, left off, where were we, where was i, where did we stop, \
    where did i stop, where did we get to, recap, catch me up, were we working on, \
    was i working on, we were working on, i was working on, were we doing, was i doing, \
    have we been, have i been";
/// Without a time, these phrases ask about the turn before.
const DATED_QUESTIONS: &str = "did i, did we, did you, did claude, did codex, did copilot, \
    did gemini, did cursor, have i, have we, i did, we did, i worked on, we worked on, \
    what happened, was done, got done, summarize, summarise, summary";
const VAGUE_TIMES: &str =
    "last time, last session, previous session, recently, lately, earlier today";
/// What such a question may have besides, without being about something in particular.
const FRAME: &str = "leave left off recap catch happened summarize summarise summary session time \
    previous recently lately earlier remind project repo pick ship accomplish complete past day \
    week far short standup between until claude code codex copilot gemini cursor cli";

/// The days that are asked about.
#[derive(Debug, PartialEq)]
pub enum Asked {
    /// The question names no time, and so is about the latest work.
    Latest,
    Between(i64, i64),
}

/// Returns the period that a prompt asks about, or `None` if it asks for no recap. In a session's
/// first prompt, a question without a time cannot be about the turn before.
pub fn read(prompt: &str, is_first: bool) -> Option<Asked> {
    if prompt.len() > LONGEST_BYTES {
        return None;
    }
    let words = Words::of(prompt);
    let is_open = words.has(OPEN_QUESTIONS);
    let is_dated = words.has(DATED_QUESTIONS) && words.has("what, summarize, summarise, summary");
    if !is_open && !is_dated {
        return None;
    }
    let lower = prompt.to_lowercase();
    let spelled =
        lower.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let mut rest: Vec<&str> = spelled.map(|word| word.trim_end_matches("'s")).collect();
    let period = match (take_period(&mut rest), take_period(&mut rest)) {
        (Some(one), Some(other)) => Some((one.0.min(other.0), one.1.max(other.1))),
        (one, _) => one,
    };
    let frame = subject(FRAME);
    let is_general = subject(&rest.join(" ")).iter().all(|stem| frame.contains(stem));
    let is_recap =
        is_general && (is_open || is_first || period.is_some() || words.has(VAGUE_TIMES));
    is_recap.then_some(period.map_or(Asked::Latest, |(first, last)| Asked::Between(first, last)))
}

/// Removes the longest run of words that names a time.
fn take_period(words: &mut Vec<&str>) -> Option<(i64, i64)> {
    let mut runs =
        (1..=3).rev().flat_map(|length| (length..=words.len()).map(move |end| end - length..end));
    let (run, (first, last)) = runs.find_map(|run| {
        let period = match words[run.clone()] {
            ["last" | "past", count, "days"] => {
                Some((time::now() - i64::from(count.parse::<u16>().ok()?) * DAY, time::now()))
            }
            ref named => time::parse_period(&named.join(" ")),
        };
        Some((run, period?))
    })?;
    let is_open_ended = first == last || words[..run.start].ends_with(&["since"]);
    words.retain({
        let mut place = 0..;
        move |word| !place.next().is_some_and(|place| run.contains(&place)) && *word != "since"
    });
    Some((first, if is_open_ended { time::now() } else { last }))
}

#[test]
fn only_a_question_about_the_work_as_a_whole_counts() {
    let day = |name| time::parse_period(name).map(|(first, last)| Asked::Between(first, last));
    for (prompt, expected) in [
        ("Where did we leave off?", Some(Asked::Latest)),
        ("remind me what we did last time", Some(Asked::Latest)),
        ("What did I do on Tuesday?", day("tuesday")),
        ("what did we get done last week", day("last week")),
        ("Summarize yesterday's work, please", day("yesterday")),
        ("what did Codex do the day before yesterday?", day("2 days ago")),
        ("summarize my work this month for standup", day("this month")),
        ("what did I do on March 3?", day("3 march")),
        ("what did you do?", None),
        ("what did we decide about refunds yesterday?", None),
        ("add a recap page to the shop", None),
    ] {
        assert_eq!(read(prompt, false), expected, "{prompt}");
    }
    assert_eq!(read("what happened?", true), Some(Asked::Latest));
    let [first, last] = ["2026-03-02", "2026-03-04"].map(|day| time::parse_period(day).unwrap());
    let between = read("what did I do between 2026-03-02 and 2026-03-04?", false);
    assert_eq!(between, Some(Asked::Between(first.0, last.1)));
}
