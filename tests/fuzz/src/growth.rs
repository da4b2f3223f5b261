//! Looks for input whose cost grows faster than its size, by repeating parts of the seeds.

use std::time::{Duration, Instant};

use crate::Target;
use crate::mutate::Mutator;

const SMALL_BYTES: usize = 8 << 10;
const FACTOR: u32 = 8;
/// Between the 8 of linear growth and the 64 of quadratic growth.
const MOST_GROWTH: u32 = 24;
const NOISE: Duration = Duration::from_millis(40);

pub fn search(mutator: &mut Mutator, target: &mut Target, seconds: u64) {
    let (started, mut shapes, mut steep) = (Instant::now(), 0, 0);
    while started.elapsed().as_secs() < seconds {
        let seed = mutator.seed();
        let mut ranges = [mutator.range(seed), mutator.range(seed)];
        ranges.sort_by_key(|range| range.start);
        let units = ranges.clone().map(|range| match mutator.random.u32(..4) {
            0 => mutator.piece().into(),
            1 => [&seed[range], mutator.piece().as_bytes()].concat(),
            _ => seed[range].to_vec(),
        });
        let [first, second] = ranges.map(|range| range.start);
        let mut cost = |bytes: usize| {
            let [a, b] = units.each_ref().map(|unit| unit.repeat(bytes / 2 / unit.len().max(1)));
            let input = [&seed[..first], &a, &seed[first..second], &b, &seed[second..]].concat();
            let start = Instant::now();
            target(&input);
            start.elapsed()
        };
        // A busy machine may slow one run, but hardly four.
        let is_steep = (0..4).all(|_| {
            let large = cost(SMALL_BYTES * FACTOR as usize);
            large > NOISE && large > cost(SMALL_BYTES) * MOST_GROWTH
        });
        if is_steep {
            let [a, b] = units.each_ref().map(|unit| unit.escape_ascii());
            let before = seed[first.saturating_sub(60)..first].escape_ascii();
            println!("steep: \"{a}\" at {first}, after \"{before}\", and \"{b}\" at {second}");
            steep += 1;
        }
        shapes += 1;
    }
    println!("shapes: {shapes}");
    assert_eq!(steep, 0, "the cost grows faster than the input");
}
