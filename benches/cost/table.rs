//! Markdown tables, printed row by row as the figures come.

use super::measure::Timing;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

pub fn heading(title: &str) {
    println!("\n### {title}\n");
    println!("| What | Figure | × `/bin/true` | Target | Result |");
    println!("| --- | --- | --- | --- | --- |");
}

pub fn note(what: &str, text: &str) {
    println!("| {what} | {text} | | | |");
}

pub fn figure(what: &str, value: f64, unit: &str, target: Target) {
    println!("| {what} | {} {unit} | | {} |", grouped(value), judged(value, target));
}

/// The target is in units of the empty process.
pub fn median(what: &str, timing: Timing, target: Target) {
    time(what, timing.median, timing.empty, target);
}

pub fn median_and_p99(what: &str, timing: Timing, [median, p99]: [Target; 2]) {
    time(&format!("{what}, median"), timing.median, timing.empty, median);
    time(&format!("{what}, p99"), timing.p99, timing.empty, p99);
}

fn time(what: &str, millis: f64, empty: f64, target: Target) {
    let ratio = millis / empty;
    let verdict = judged(ratio, target);
    println!("| {what} | {} ms | {} | {verdict} |", grouped(millis), grouped(ratio));
}

/// The last two cells.
fn judged(value: f64, target: Target) -> String {
    let (bound, is_met) = match target {
        Target::None => return "|".to_owned(),
        Target::AtMost(most) => (format!("≤ {}", grouped(most)), value <= most),
        Target::AtLeast(least) => (format!("≥ {}", grouped(least)), value >= least),
    };
    format!("{bound} | {}", if is_met { "met" } else { "MISSED" })
}

/// Three digits or all whole ones, with commas between the thousands.
pub fn grouped(value: f64) -> String {
    if value < 100.0 {
        let text = format!("{value:.*}", if value < 10.0 { 2 } else { 1 });
        return text.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let mut digits = format!("{value:.0}");
    for at in (1..=digits.len() - 3).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
