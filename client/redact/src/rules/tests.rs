use super::{COUNT, Kind, Rule, rule};
use crate::Redactor;

/// Fills in `{a9}`, `{h9}` and `{u9}`.
fn expand(sample: &str) -> String {
    let mut parts = sample.split('{');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (field, rest) = part.split_once('}').unwrap();
        let alphabet = match &field[..1] {
            "a" => "q7Zk2mW9xR4tB",
            "h" => "3fa9c07e1b5d8",
            _ => "Q7ZK2MW5XR4TB",
        };
        text.extend(alphabet.chars().cycle().take(field[1..].parse().unwrap()));
        text.push_str(rest);
    }
    text
}

/// Each text that the rule must redact, with the result.
fn samples(rule: &Rule) -> Vec<(String, String)> {
    let sample = expand(rule.sample);
    if let Kind::InContext { .. } = rule.kind {
        let [before, secret, after] = sample.split(['«', '»']).collect::<Vec<_>>()[..] else {
            panic!("{sample} marks no secret");
        };
        return vec![([before, secret, after].concat(), format!("{before}[redacted]{after}"))];
    }
    rule.keywords.iter().map(|prefix| (format!("{prefix}{sample}"), "[redacted]".into())).collect()
}

#[test]
fn each_rule_finds_its_own_sample() {
    for rule in (0..COUNT).map(rule) {
        let regex = rule.compile();
        for (text, _) in samples(rule) {
            let mut found = Vec::new();
            rule.find(&regex, &text, 0..text.len(), &mut found);
            assert_eq!(found.len(), 1, "{text}");
        }
    }
}

#[test]
fn each_sample_is_redacted_alone_and_inside_other_text() {
    let redactor = Redactor::default();
    let surroundings =
        [("", ""), ("so é ", " then"), ("one\n", "\ntwo"), ("{\"out\":\"", "\"}"), ("`", "`")];
    for (text, redacted) in (0..COUNT).map(rule).flat_map(samples) {
        for (before, after) in surroundings {
            let expected = format!("{before}{redacted}{after}");
            assert_eq!(redactor.text(&format!("{before}{text}{after}")), expected, "{text}");
            assert_eq!(redactor.text(&expected), expected);
        }
    }
}

#[test]
fn a_token_is_found_straight_after_an_escape() {
    let token = expand("sk-{a48}");
    for before in ["line\\n", "q%3D", "\x1b[32m"] {
        let redacted = Redactor::default().text(&format!("{before}{token}"));
        assert_eq!(redacted, format!("{before}[redacted]"));
    }
}
