//! Who may make a rule block, and who may weaken one.
//!
//! A memory's details say what its author wants, and travel with it. Its `blocking` field says what
//! a person on this machine has agreed to. A difference between the two waits in review.

use ctxmgr_core::api::{Draft, Memory};
use ctxmgr_core::hosts::mcp;
use ctxmgr_core::{Error, ErrorKind, Result, details};

/// Who has written a new state of a memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    /// An agent, a team file or an import.
    Other,
}

/// Returns a memory's new state with the check that it may block with. What anyone but a person
/// asks for goes to review, and until then it blocks as before.
pub fn decided(old: Option<&Memory>, new: Memory, author: Author) -> Memory {
    let (wanted, blocking) = (new.asks_to_block(), old.and_then(|old| old.blocking.clone()));
    if wanted == old.and_then(Memory::asks_to_block) {
        let draft = old.filter(|old| is_proposal(old)).and_then(|old| old.draft.clone());
        return Memory { blocking, draft: draft.or(new.draft.clone()), ..new };
    }
    let blocking = if author == Author::Person { wanted.clone() } else { blocking };
    let draft =
        (wanted != blocking).then(|| Draft { title: new.title.clone(), ..Draft::default() });
    Memory { blocking, draft, ..new }
}

/// Returns an imported state of a memory with the marks that keep its rule in force, if it blocks.
pub fn still_in_force(old: &Memory, new: Memory) -> Memory {
    let Memory { archived, muted, is_global, .. } = *old;
    match old.blocking {
        Some(_) => Memory { archived, muted, is_global, wrong: old.wrong.clone(), ..new },
        None => new,
    }
}

/// Returns whether a memory waits for a person to decide how it blocks.
pub fn is_proposal(memory: &Memory) -> bool {
    memory.draft.is_some() && memory.asks_to_block() != memory.blocking
}

/// Returns whether a memory is a rule that no agent may weaken. Only an agent's own reminder is not.
pub fn is_guarded(memory: &Memory) -> bool {
    memory.blocking.is_some() || (memory.has(details::CHECK) && !mcp::is_agent(&memory.origin))
}

/// Fails if an agent may not give a memory this new state, or without one remove it.
pub fn allow_agent(old: &Memory, new: Option<&Memory>) -> Result<()> {
    let id = &old.id;
    if new.is_some_and(|new| new.blocking.is_some() && new.blocking != old.blocking) {
        return Err(persons_alone(format!("only the user can make rule {id} block")));
    }
    let force = |it: &Memory| (it.words(), it.check(), it.effect(), it.is_global, it.confidence);
    if is_guarded(old) && new.is_none_or(|new| force(new) != force(old)) {
        return Err(persons_alone(format!("only the user can change, lift or remove rule {id}")));
    }
    Ok(())
}

/// Returns the refusal of something that an agent has asked for.
pub fn persons_alone(message: String) -> Error {
    let hint = "They can do so in the dashboard, or with `ctxmgr rule` in a terminal of their own.";
    Error::new(ErrorKind::Forbidden, message, hint)
}
