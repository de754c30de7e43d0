//! What a daemon says about its policy, in a PolicyModule's status and to `berth policy status`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use berth_checks::{Change, Impact};

const CHANGES_LISTED: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub record: Record,
    /// What became of the policy that the source offers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Offer>,
    /// The policy that runs beside the active one and is never applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadow>,
}

/// What has to outlive a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The policy whose answers are applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<Version>,
    /// The policy that a rollback returns to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Version>,
    /// The policy that was rolled back for faulting. It stays out until the source offers another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faulted: Option<Offer>,
}

/// A module with its settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// Where it came from. A registry's artifact is named by its digest.
    pub source: String,
    /// The SHA-256 of the module.
    pub digest: String,
    /// The settings, as JSON text.
    pub settings: String,
    /// A digest of the module and its settings together.
    pub revision: String,
    /// The version of `berth:policy` that the module exports. Absent for 0.1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<String>,
}

/// A policy that was offered, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub state: State,
    /// Why it is in that state.
    pub message: String,
    /// The digest that approves it. Absent if it could not be loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// What it would change, the most serious first, and at most 20 lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

impl Offer {
    pub fn new(state: State, message: impl Into<String>) -> Self {
        Self { state, message: message.into(), revision: None, changes: Vec::new() }
    }

    pub(super) fn listing(self, changes: &[Change]) -> Self {
        let mut sorted: Vec<_> = changes.iter().collect();
        sorted.sort_by_key(|change| std::cmp::Reverse(change.impact));
        Self { changes: sorted.iter().take(CHANGES_LISTED).map(|change| change.description.clone()).collect(), ..self }
    }
}

/// Where an offered policy stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    Active,
    Pending,
    AwaitingApproval,
    Refused,
    RolledBack,
    SourceUnreachable,
    Shadowing,
}

/// A policy in shadow mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shadow {
    #[serde(flatten)]
    pub offer: Offer,
    /// How many of its results differ from the active policy's on the current inputs.
    pub differences: u32,
    /// On how many of the current inputs it fails.
    pub failures: u32,
}

pub(super) fn count(changes: &[Change], impact: Impact) -> usize {
    changes.iter().filter(|change| change.impact == impact).count()
}
