//! Prints the host's reply, which joins the daemon's answer with what the rules say.

use std::io::Write;

use ctxmgr_core::api::{Captured, Continuation, Delivery, Receipt, RuleHit};
use ctxmgr_core::hosts::{Host, Reply};
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::time;

use crate::rules::Ruling;

/// The host's reply. It is printed exactly once, with the ruling alone if the hook ends without
/// giving one.
pub struct ReplyWriter {
    pub host: &'static Host,
    pub event_name: String,
    pub ruling: Ruling,
    /// Whether the turn cannot go on, whatever is asked.
    pub is_final: bool,
    is_given: bool,
}

impl ReplyWriter {
    /// Makes a writer that has no ruling yet.
    pub fn new(host: &'static Host, event_name: String) -> Self {
        Self { host, event_name, ruling: Ruling::default(), is_final: false, is_given: false }
    }

    /// Prints an answer. Returns what is to be confirmed for the session, unless the model was given
    /// nothing or the host could not be told.
    pub fn give(&mut self, session_id: &str, captured: Captured) -> Option<Delivery> {
        // This is taken before the host can act on the reply, and so before any event that follows.
        let at = time::now();
        let (captured, denial) = joined(captured, std::mem::take(&mut self.ruling));
        let Captured { context, items, receipt, warning, notice, continuation, .. } = captured;
        let continue_turn = self.host.habits.mailbox.continue_turn.filter(|_| !self.is_final);
        let (reply, items) = match continuation.zip(continue_turn) {
            Some((asked, continue_turn)) => (continue_turn(&asked.text).to_string(), asked.items),
            None => {
                let reply = Reply { context, warning, notice, denial };
                (self.host.printed(&self.event_name, &reply), items)
            }
        };
        self.is_given = true;
        std::io::stdout().write_all(format!("{reply}\n").as_bytes()).ok()?;
        let delivery = Delivery { session_id: session_id.to_owned(), at, items, receipt };
        (!delivery.items.is_empty() || delivery.receipt.is_some()).then_some(delivery)
    }
}

impl Drop for ReplyWriter {
    fn drop(&mut self) {
        if !self.is_given {
            self.give("", Captured::default());
        }
    }
}

/// Returns the answer with the ruling in it, and the reason of a denial. What has to make room is
/// not confirmed, so the daemon offers it again.
fn joined(mut captured: Captured, ruling: Ruling) -> (Captured, Option<String>) {
    let Ruling { says, notice, receipt } = ruling;
    let Some((hit, text)) = says else {
        return (Captured { notice: notice.or(captured.notice.take()), ..captured }, None);
    };
    let before = |rest: &str| format!("{text}\n{rest}").trim_end().to_owned();
    let context = before(captured.context.as_deref().unwrap_or_default());
    let captured = match hit {
        RuleHit::Denied => {
            return (Captured { notice, receipt, ..Captured::default() }, Some(text));
        }
        RuleHit::Asked => {
            let (rest, items) =
                captured.continuation.map(|it| (it.text, it.items)).unwrap_or_default();
            let continuation = Some(Continuation { text: before(&rest), items });
            Captured { continuation, receipt, ..Captured::default() }
        }
        RuleHit::Reminded if context.len() > INJECTED_CHARS => {
            Captured { context: Some(text), receipt, ..Captured::default() }
        }
        RuleHit::Reminded => {
            let receipt = [captured.receipt.take(), receipt].into_iter().flatten().reduce(both);
            Captured { context: Some(context), receipt, ..captured }
        }
    };
    (captured, None)
}

fn both(mut first: Receipt, second: Receipt) -> Receipt {
    first.tokens += second.tokens;
    first.items.splice(0..0, second.items);
    first
}
