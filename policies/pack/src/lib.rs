//! Fills a cluster before it uses the next, so that idle clusters can scale down.

use berth_guest::Policy;
use berth_guest::placement::Candidate;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pack {}

impl Policy for Pack {
    /// The busiest cluster with room wins, and within it the pool that strands the least.
    fn rank_pool(&self, candidate: &Candidate) -> Vec<i64> {
        vec![-candidate.devices_in_use, candidate.stranded, candidate.idle, candidate.new_nodes]
    }
}

berth_guest::export_policy!(Pack);
