//! How a host checks and compares reports of capacity. Nothing is written from one.

use berth_engine::capacity::{CapacityInput, CapacityReport, Source};
use berth_engine::types::Finding;

use crate::{Change, Decision, Impact};

impl Decision for CapacityInput {
    fn check(&self, report: &CapacityReport) -> Vec<Finding> {
        let deployments = match &self.source {
            Source::Kubernetes(input) => input.deployments.len(),
            Source::Slurm(_) => 0,
        };
        let is_sound = report.more.len() == deployments && report.nodes.iter().all(|node| node.free <= node.devices);
        let error = || {
            Finding::error(
                "unsafe-capacity",
                "the report does not have one count for each deployment, or has more devices free than there are",
            )
        };
        Vec::from_iter((!is_sound).then(error))
    }

    fn changes(&self, before: &CapacityReport, after: &CapacityReport) -> Vec<Change> {
        Vec::from_iter((before != after).then(|| Change::new(Impact::Harmless, "the report of capacity differs")))
    }
}
