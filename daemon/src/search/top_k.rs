//! The few highest of very many scores.

/// Returns the best `limit` scores above `floor`, best first. Of equal scores the later one wins.
pub fn of(
    scored: impl DoubleEndedIterator<Item = (usize, f32)>,
    mut floor: f32,
    limit: usize,
) -> Vec<(usize, f32)> {
    let mut best = Vec::new();
    let cut = |best: &mut Vec<(usize, f32)>| {
        best.sort_by(|a, b| b.1.total_cmp(&a.1));
        best.truncate(limit);
    };
    for (at, score) in scored.rev() {
        if score > floor {
            best.push((at, score));
            if best.len() > 2 * limit {
                cut(&mut best);
                floor = best.last().map_or(f32::INFINITY, |worst| worst.1);
            }
        }
    }
    cut(&mut best);
    best
}

#[test]
fn the_best_are_those_that_a_sort_would_give() {
    let scored = || (0..5_000).map(|at| (at, (at * 7_919 % 613) as f32));
    let mut sorted: Vec<_> = scored().filter(|(_, score)| *score > 0.0).collect();
    sorted.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    for limit in [0, 1, 30, 9_000] {
        assert_eq!(of(scored(), 0.0, limit), sorted[..limit.min(sorted.len())]);
    }
}
