//! Defines the dashboard's sign-in, and the figures of its first page.

use serde::{Deserialize, Serialize};

use super::lenient::words;
use super::operation;

/// Makes a link that signs one browser in, once.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GetSignInLink {
    /// The link works any number of times, until the daemon stops. This is for a demo.
    pub lasting: bool,
}
operation!(GetSignInLink, "sign-in-link" -> SignInLink);

/// The result of [`GetSignInLink`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    pub url: String,
    pub expires_at: i64,
}

words!(Period { Day = "day", Fortnight = "fortnight" });

/// Counts activity over a day by the hour, or over two weeks by the local day. Without `period`, it
/// takes the one that suits the store's age.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GetActivity {
    pub project: Option<String>,
    pub period: Option<Period>,
}
operation!(GetActivity, "activity" -> Activity);

/// The result of [`GetActivity`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Activity {
    pub period: Period,
    /// Oldest first.
    pub slots: Vec<Slot>,
    /// Every host that has ever reported, the latest first.
    pub hosts: Vec<HostActivity>,
}

/// The activity in one hour or one day.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub from: i64,
    pub events: i64,
    pub injections: i64,
    pub tokens: i64,
}

words!(CaptureState {
    // Its hooks have reported within a day, from a place that is captured.
    Capturing = "capturing",
    Silent = "silent",
    // It last worked in an excluded project or folder, or in a dismissed session.
    Excluded = "excluded",
    // A faulty setting keeps everything out.
    Paused = "paused",
});

/// The activity of one host.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostActivity {
    pub origin: String,
    pub last_event_at: i64,
    pub state: CaptureState,
    /// This and the rest are within the period.
    pub sessions: i64,
    pub events: i64,
    /// Sessions whose captures wait for a project.
    pub pending: i64,
    /// Injections that the shim served from its cache, because the daemon did not answer.
    pub served_from_cache: i64,
}
