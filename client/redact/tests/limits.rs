use ctxmgr_redact::{CUT_MARK, Redactor, shorten};

#[test]
fn a_long_text_keeps_its_start_and_end() {
    for filler in ["x", "é ", "line\n"] {
        for count in [1_000, 100_000] {
            let text = format!("START{}END", filler.repeat(count));
            let clipped = Redactor::default().clipped(&text, 200);
            assert!((190..=200).contains(&clipped.len()), "{clipped}");
            assert!(clipped.starts_with("START") && clipped.ends_with("END"));
            assert_eq!(clipped.matches(CUT_MARK).count(), 1);
        }
    }
}

#[test]
fn base64_becomes_a_marker() {
    let line = "q7Zk2mW9xR4tB+/a".repeat(4);
    let clipped = |text: String| Redactor::default().clipped(&text, 4096);
    assert_eq!(clipped(format!("a {}== b", line.repeat(10))), "a [base64] b");
    assert_eq!(clipped(format!("a\n{}b c", format!("{line}\n").repeat(10))), "a\n[base64]\nb c");
    assert_eq!(
        clipped(format!("(data:image/png;base64,{line})")),
        "(data:image/png;base64,[base64])"
    );
}

#[test]
fn a_private_span_that_opens_in_the_dropped_middle_still_hides_the_end() {
    let mut text = format!("{0}<private>{0}swordfish", "word ".repeat(20_000));
    assert!(Redactor::default().clipped(&text, 100).ends_with("[private]"));
    shorten(&mut text, 100);
    assert!(text.ends_with("[private]") && text.len() < 20_000);
}

#[test]
fn shorten_leaves_a_short_text_alone() {
    let mut text = "password=swordfish".to_owned();
    shorten(&mut text, 100);
    assert_eq!(text, "password=swordfish");
}

#[test]
fn the_largest_limit_means_no_limit() {
    assert_eq!(Redactor::default().clipped("some text", usize::MAX), "some text");
}
