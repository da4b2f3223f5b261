//! What a private span said stays hidden when it returns without its tags.

use ctxmgr_redact::PrivateWords;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn hidden(prompt: &str, later: &str) -> String {
    let (lines, mut words) = (PrivateWords::default().learn(prompt), PrivateWords::default());
    words.read(&lines);
    let mut text = later.to_owned();
    words.hide(&mut text);
    text
}

#[test]
fn a_private_word_is_hidden_however_it_is_used() {
    for (span, later, expected) in [
        ("Hunter42x", "mysql -pHunter42x shop", "mysql -[private] shop"),
        ("the codename is bluefalcon", "new BlueFalconClient()", "new [private]()"),
        ("our customer is Acme Bank", "I wrote to ACME.", "I wrote to [private]."),
        ("10.4.2.17", "ssh dev@10.4.2.17 uptime", "ssh dev@[private] uptime"),
        ("it is on db-7 now", "ping db-7 and db-8", "ping [private] and db-8"),
        ("red fox den", "login 'red  fox den' red", "login '[private]' red"),
        ("José Núñez", "Added jose.nunez and Nun\u{303}ez.", "Added [private] and [private]."),
        ("tiger lamp", "tigerLamp or setTigerLampKey", "[private] or [private]"),
        ("张伟的公司红杉物流", "联系人是张伟。", "联系人是[private]。"),
        ("ox", "An ox, a box.", "An [private], a box."),
        ("PIN 4471", "\u{1b}[31m44\u{1b}[0m71 ok", "\u{1b}[31m[private] ok"),
        ("客户是星河银行", "已联系星河银行。", "已联系[private]。"),
    ] {
        assert_eq!(hidden(&format!("Use <private>{span}</private> here"), later), expected);
    }
}

#[test]
fn common_words_and_those_said_openly_stay() {
    let prompt = "Deploy to staging. <private>The staging password is mango77</private>";
    let later = "The password for staging is set, and the deploy is done. [private]";
    assert_eq!(hidden(prompt, later), later);
    assert_eq!(PrivateWords::default().learn("Nothing is private here."), "");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_code_never_survives_and_hiding_twice_changes_nothing(
        code in "[A-Z][a-z]{4,9}[0-9]{2,4}",
        before in "\\PC{0,20}",
        after in "\\PC{0,20}",
    ) {
        let prompt = format!("<private>it is {code}</private>");
        let once = hidden(&prompt, &format!("{before}{code}{after}"));
        prop_assert!(!once.contains(&code));
        prop_assert_eq!(hidden(&prompt, &once), once);
    }
}
