//! Describes an injection for the record that `ctxmgr why` shows.

use ctxmgr_core::api::{Given, Receipt};
use ctxmgr_core::event::Event;

use super::compose::Item;

pub fn given(items: &[Item]) -> Vec<Given> {
    items.iter().map(|item| Given::new(&item.id, item.tier, &item.reason, &item.text)).collect()
}

/// `text` is what the items were rendered as.
pub fn of(event: &Event, items: &[Item], text: &str) -> Option<Receipt> {
    (!items.is_empty()).then(|| Receipt::new(event, text, given(items)))
}
