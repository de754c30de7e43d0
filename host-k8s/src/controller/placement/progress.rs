//! How far a ModelDeployment's pods have come.

use std::collections::BTreeMap;

use super::cached::{Custom, Stage};
use super::status::{Claim, DeploymentStatus};
use super::world::World;

pub(super) struct Progress {
    pub bound: u32,
    pub ready: u32,
    /// Whether any pod has its devices, even if no whole replica does.
    pub holds_devices: bool,
    pub is_rolling: bool,
    /// A condition's reason and message for the first pod that is stuck.
    pub obstacle: Option<(&'static str, String)>,
}

impl Progress {
    /// Counts the pods of every template that the members of `claims` have had, since old ones serve during a rollout.
    pub fn new(world: &World, deployment: &Custom<DeploymentStatus>, claims: &[Claim]) -> Self {
        let owned = world.owned_by(deployment);
        let mut is_rolling = owned.workloads.iter().any(|workload| workload.is_rolling);
        let mut obstacle = owned.workloads.iter().find_map(|it| Some(("PodRefused", it.failure.clone()?)));
        let mut counts = BTreeMap::<_, (u32, u32)>::new();
        for template in &owned.templates {
            let (bound, ready) = counts.entry((&template.member.engine, template.member.member)).or_default();
            for pod in world.pods_using(deployment, template) {
                is_rolling |=
                    pod.stage != Stage::Leaving && !claims.iter().any(|claim| claim.template == template.name);
                *bound += u32::from(matches!(pod.stage, Stage::Bound(_) | Stage::Ready));
                *ready += u32::from(pod.stage == Stage::Ready);
                obstacle = obstacle.or_else(|| match &pod.stage {
                    Stage::Unbound(Some(cause)) => {
                        Some(("PodPending", format!("the pod `{}` is Pending: {cause}", pod.name)))
                    }
                    Stage::Bound(Some(cause)) => Some(("PodFailing", format!("the pod `{}` is in {cause}", pod.name))),
                    _ => None,
                });
            }
        }
        let replicas = |pods: fn(&(u32, u32)) -> u32| {
            let whole = |claim: &Claim| counts.get(&(&claim.engine, claim.member)).map_or(0, pods) / claim.pods.max(1);
            claims.iter().map(whole).min().unwrap_or(0)
        };
        let holds_devices = counts.values().any(|(bound, _)| *bound > 0);
        Self { bound: replicas(|it| it.0), ready: replicas(|it| it.1), holds_devices, is_rolling, obstacle }
    }
}
