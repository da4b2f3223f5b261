use std::time::{Duration, Instant};

use ctxmgr_redact::Redactor;

/// Each of these starts something that a detector could search to the end of the text to finish.
const UNITS: &[&str] = &[
    "\x1b[",
    "\x1b]0;",
    r"\e]",
    "\\",
    "a\x1b[m",
    "\x1b]0;a\x07",
    "密码",
    "密码是",
    "密码：「",
    "senha de ",
    "a:b@",
    "a:b@tcp(",
    "@/a",
    "echo a | ssh ",
    "echo ' | sudo -S ",
    "echo a | sudo -S ",
    "sudo -u ",
    "sudo -S <<< a ",
    "a su - <<< b ",
    "sqlcmd -P a ",
    "mongo sqlcmd -P a -p-",
    "sqlplus -a ",
    "htpasswd -b ",
    "s.",
    "t1.",
    "test_",
];

fn fastest(text: &str) -> Duration {
    let time = |_| {
        let start = Instant::now();
        std::hint::black_box(Redactor::default().text(text));
        start.elapsed()
    };
    (0..3).map(time).min().unwrap()
}

#[test]
fn time_grows_in_step_with_repetitive_text() {
    for unit in UNITS {
        let [short, long] = [2_000, 32_000].map(|len| fastest(&unit.repeat(len / unit.len())));
        // Linear growth gives a factor of 16, and quadratic growth one of 256.
        assert!(long < short * 80 + Duration::from_millis(20), "{unit:?}: {short:?}, {long:?}");
    }
}
