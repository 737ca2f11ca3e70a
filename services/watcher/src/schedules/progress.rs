//! How far a schedule has got. This is stored data: change it only under a new format number.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Progress {
    pub format: u64,
    /// When a watcher first saw the schedule.
    pub since: Timestamp,
    /// The runs that have been claimed.
    pub runs: u64,
    pub last_due: Option<Timestamp>,
    /// A random mark of the last claim, by which its maker knows it after a lost answer.
    pub claim: String,
}

impl Progress {
    pub fn new(since: Timestamp) -> Self {
        Self { format: FORMAT, since, runs: 0, last_due: None, claim: String::new() }
    }

    /// With one more run.
    pub fn claiming(&self, due: Timestamp) -> Self {
        let (runs, claim) = (self.runs.saturating_add(1), format!("{:x}", fastrand::u64(..)));
        Self { runs, last_due: Some(due), claim, ..self.clone() }
    }

    pub fn decode(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|progress: &Self| progress.format == FORMAT)
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}
