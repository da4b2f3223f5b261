//! A bar chart, in percentages of its SVG so that it fits any width.

use ctxmgr_core::api::{Activity, Period, Slot};

use super::show::{Number, Time};

/// The bars and labels of one chart.
pub struct Chart {
    pub bars: Vec<Bar>,
    pub highest: i64,
    pub total: i64,
    /// The labels of the first, the middle and the last bar.
    pub ticks: Vec<String>,
}

/// One bar, with its position and size as SVG percentages.
pub struct Bar {
    pub left: String,
    pub width: String,
    pub top: String,
    pub height: String,
    pub title: String,
    pub is_empty: bool,
}

impl Chart {
    /// Charts one value of each time slot. `unit` names it in the bars' titles.
    pub fn of(activity: &Activity, unit: &str, value: fn(&Slot) -> i64) -> Self {
        let slots = &activity.slots;
        let pattern = if activity.period == Period::Day { "%H:%M" } else { "%a %-d %b" };
        let highest = slots.iter().map(value).max().unwrap_or(0);
        let step = 100.0 / slots.len() as f64;
        let percent = |share: f64| format!("{share:.2}%");
        let bar = |(place, slot): (usize, &Slot)| {
            let height = (100.0 * value(slot) as f64 / highest.max(1) as f64).max(2.0);
            Bar {
                left: percent(step * (place as f64 + 0.1)),
                width: percent(step * 0.8),
                top: percent(100.0 - height),
                height: percent(height),
                title: format!("{}: {} {unit}", slot.from.local(pattern), value(slot).grouped()),
                is_empty: value(slot) == 0,
            }
        };
        let ticks = [slots.first(), slots.get(slots.len() / 2), slots.last()];
        Self {
            bars: slots.iter().enumerate().map(bar).collect(),
            highest,
            total: slots.iter().map(value).sum(),
            ticks: ticks.into_iter().flatten().map(|slot| slot.from.local(pattern)).collect(),
        }
    }
}
