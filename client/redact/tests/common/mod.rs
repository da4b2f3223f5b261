use ctxmgr_redact::Redactor;

/// `«»` marks each secret in a case.
pub fn assert_hides(cases: &[&str]) {
    let redactor = Redactor::default();
    let mut wrong = Vec::new();
    for case in cases {
        let parts = || case.split(['«', '»']);
        let expected: String = parts()
            .enumerate()
            .map(|(i, part)| if i % 2 == 1 { "[redacted]" } else { part })
            .collect();
        let redacted = redactor.text(&parts().collect::<String>());
        if redacted != expected || redactor.text(&redacted) != redacted {
            wrong.push(format!("{case}\n  -> {redacted}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
