//! What prompts and replies say, judged by their form and by English cue words. No model is called.
//! Text in another language has no cues, and so counts as a request or statement of its own.

pub mod decision;
pub mod disagreement;
pub mod foreign;
mod markdown;
pub mod past_question;
mod pasted;
pub mod repetition;
pub mod reply;
mod request;
mod vocabulary;

pub use markdown::{Part, Shape, parts};
pub use request::{Intent, Request};
pub use vocabulary::{Words, is_chore_stem, is_steering_stem, subject};
