//! How far a ModelDeployment's pods have come.

use berth_engine::placement::PodState;

use crate::modelplane::cluster::{Cluster, Presence};
use crate::modelplane::observed::Pod;
use crate::modelplane::replicas::state;
use crate::modelplane::status::Claim;

/// A pod's claims take this many seconds to appear, at most, when nothing is wrong.
const CLAIM_DELAY: u64 = 10;

/// A condition's reason and message for the first pod that is stuck.
pub(super) fn obstacle(cluster: &Cluster, presence: &Presence) -> Option<(&'static str, String)> {
    let refusal = presence.objects.iter().find_map(|it| Some(("PodRefused", it.failure.clone()?)));
    let stuck = |pod: &Pod| {
        let (name, node) = (&pod.name, pod.node.as_deref().unwrap_or_default());
        let unclaimed = pod.unclaimed.as_ref().filter(|_| reported_at(pod).is_some_and(|time| time <= cluster.now));
        Some(match (state(cluster, pod), unclaimed) {
            (PodState::Lost | PodState::Gone, _) => {
                ("NodeLost", format!("the node `{node}` of the pod `{name}` is lost"))
            }
            (_, Some(template)) => {
                let causes = "the template is missing, as without its driver, or a quota refuses the claim";
                ("ClaimMissing", format!("the pod `{name}` has no claim from `{template}`: {causes}"))
            }
            (PodState::Unschedulable, _) => {
                ("PodPending", format!("the pod `{name}` is Pending: {}", pod.unschedulable.as_ref()?))
            }
            (PodState::Bound, _) => ("PodFailing", format!("the pod `{name}` is in {}", pod.failure.as_ref()?)),
            _ => return None,
        })
    };
    refusal.or_else(|| presence.pods.iter().filter(|(pod, _)| pod.deleted.is_none()).find_map(|(pod, _)| stuck(pod)))
}

/// When a pod's lack of a claim is worth reporting.
pub(super) fn reported_at(pod: &Pod) -> Option<u64> {
    pod.unclaimed.as_ref().map(|_| pod.created.saturating_add(CLAIM_DELAY))
}

/// The replicas that are bound and those that are ready, for a deployment whose spec cannot say what a replica is.
pub(super) fn count(cluster: &Cluster, presence: &Presence, claims: &[Claim]) -> [u32; 2] {
    [&[PodState::Bound, PodState::Ready][..], &[PodState::Ready]].map(|states| {
        let whole = |claim: &Claim| {
            let own =
                presence.pods.iter().filter(|(_, tags)| (&tags.engine, tags.member) == (&claim.engine, claim.member));
            own.filter(|(pod, _)| pod.deleted.is_none() && states.contains(&state(cluster, pod))).count() as u32
                / claim.pods.max(1)
        };
        claims.iter().map(whole).min().unwrap_or(0)
    })
}
