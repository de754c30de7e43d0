//! How a pass ended, and the status that says so.

use std::time::Duration;

use berth_checks::Failure;
use berth_engine::topology::RackState;
use berth_engine::types::{Finding, Severity};
use berth_input::report::one_line;
use berth_layout::{Hold, HoldKind, Plan, Stop};
use berth_topology::slots;

use crate::block_topology::resource::{BlockTopologyStatus, Held};
use crate::controller::conditions::{Conditions, clipped};

const MOST_FINDINGS: usize = 20;
const MOST_PREVIEWED: usize = 2000;
const LINE_BYTES: usize = 400;

/// A layout that passed the guards, and what became of each output.
pub(super) struct Applied {
    pub plan: Plan,
    pub checks: Vec<Check>,
}

/// One condition.
pub(super) struct Check {
    kind: &'static str,
    holds: bool,
    reason: &'static str,
    message: String,
    then: Then,
}

enum Then {
    Rest,
    Recheck(Duration),
    Retry,
}

/// Why nothing was written.
pub(super) struct Blocked {
    pub reason: &'static str,
    pub message: String,
    pub retry: bool,
    pub details: Box<Details>,
}

#[derive(Default)]
pub(super) struct Details {
    findings: Vec<Finding>,
    held: Option<Held>,
}

impl Check {
    pub fn yes(kind: &'static str, reason: &'static str, message: impl Into<String>) -> Self {
        Self { kind, holds: true, reason, message: message.into(), then: Then::Rest }
    }

    pub fn no(kind: &'static str, reason: &'static str, message: String) -> Self {
        Self { holds: false, ..Self::yes(kind, reason, message) }
    }

    pub fn failed(kind: &'static str, error: &anyhow::Error) -> Self {
        Self { then: Then::Retry, ..Self::no(kind, "WriteFailed", format!("{error:#}")) }
    }

    pub fn undone(kind: &'static str, what: &str, wait: Duration) -> Self {
        let message = format!("another writer keeps undoing {what}, so Berth writes less and less often");
        Self { then: Then::Recheck(wait), ..Self::no(kind, "Undone", message) }
    }
}

impl Applied {
    /// When to run again. An error is a write to retry.
    pub fn into_recheck(self) -> anyhow::Result<Option<Duration>> {
        let mut waits = Vec::from_iter(self.plan.recheck);
        for check in self.checks {
            match check.then {
                Then::Rest => {}
                Then::Recheck(wait) => waits.push(wait),
                Then::Retry => anyhow::bail!(check.message),
            }
        }
        Ok(waits.into_iter().min())
    }
}

impl Blocked {
    pub fn new(reason: &'static str, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), retry: false, details: Box::default() }
    }

    fn held(Hold { kind, token, message, preview }: Hold) -> Self {
        let reason = match kind {
            HoldKind::Adoption => "AwaitingAdoption",
            HoldKind::Reshape => "ReshapeHeld",
            _ => "DropHeld",
        };
        let mut blocked = Self::new(reason, format!("{message}; to go ahead, set `spec.allow` to `{token}`"));
        blocked.details.held = Some(Held { token, preview: first(preview, MOST_PREVIEWED) });
        blocked
    }
}

impl From<Stop> for Blocked {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Held(hold) => Self::held(hold),
            Stop::LedgerLost(_) => Self::new("LedgerLost", stop),
            Stop::EmptyInventory => Self::new("NoNodes", stop),
            Stop::Unreadable(_) | Stop::Slurm(_) => Self::new("ConfigMapUnreadable", stop),
            Stop::Failed(failure) => {
                let mut blocked =
                    Self::new(if failure.is_policy_fault() { "PolicyFault" } else { "Refused" }, &failure);
                if let Failure::Refused(findings) | Failure::Unsafe(findings) = failure {
                    blocked.details.findings = findings;
                }
                blocked
            }
        }
    }
}

/// `Ready` comes first among the conditions.
pub(super) fn next(
    before: &BlockTopologyStatus,
    generation: Option<i64>,
    ledger_namespace: &str,
    outcome: &Result<Applied, Blocked>,
) -> BlockTopologyStatus {
    let mut conditions = Conditions::new(&before.conditions, generation);
    let status = match outcome {
        Ok(applied) => applied_status(applied, &mut conditions),
        Err(Blocked { reason, message, details, .. }) => {
            conditions.set("Ready", false, reason, message);
            BlockTopologyStatus { findings: lines(&details.findings), held: details.held.clone(), ..before.clone() }
        }
    };
    BlockTopologyStatus { conditions: conditions.list, ledger_namespace: ledger_namespace.into(), ..status }
}

fn applied_status(Applied { plan, checks }: &Applied, conditions: &mut Conditions) -> BlockTopologyStatus {
    let (layout, ledger) = (&plan.layout, &plan.layout.ledger);
    let counts =
        layout.left_out.iter().map(|left_out| (left_out.nodes.split_ascii_whitespace().count(), &left_out.code));
    let complete = match Vec::from_iter(counts.clone().map(|(count, code)| format!("{count} for `{code}`"))).join(", ")
    {
        reasons if reasons.is_empty() => Check::yes("Complete", "Complete", "every node has a block"),
        reasons => Check::no("Complete", "NodesLeftOut", format!("nodes are in no block: {reasons}")),
    };
    let all = || checks.iter().chain([&complete]);
    match all().find(|check| !check.holds) {
        Some(first) => conditions.set("Ready", false, first.reason, &first.message),
        None => conditions.set("Ready", true, "LaidOut", "the layout is applied"),
    }
    all().for_each(|check| conditions.set(check.kind, check.holds, check.reason, &check.message));
    let available = || slots(ledger).filter(|slot| slot.rack().is_some_and(|rack| rack.state == RackState::Available));
    BlockTopologyStatus {
        policy: plan.digest.to_string(),
        block_sizes: berth_topology::sizes(&ledger.block_sizes),
        domains: ledger.domains.iter().filter(|domain| domain.id.as_ref().is_some_and(|id| !id.is_empty())).count()
            as i64,
        racks: available().count() as i64,
        nodes: available().flat_map(|slot| slot.members()).count() as i64,
        left_out: counts.map(|(count, _)| count as i64).sum(),
        findings: lines(&layout.findings),
        ..BlockTopologyStatus::default()
    }
}

/// Notes are left out: a label that blinks must not cause a write.
fn lines(findings: &[Finding]) -> Vec<String> {
    first(findings.iter().filter(|finding| finding.severity != Severity::Note).map(one_line).collect(), MOST_FINDINGS)
}

fn first(lines: Vec<String>, most: usize) -> Vec<String> {
    let rest = lines.len().checked_sub(most).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more"));
    lines.iter().take(most).map(|line| clipped(line, LINE_BYTES)).chain(rest).collect()
}
