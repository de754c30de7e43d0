//! What a ModelDeployment runs, which the policy has no need to see.

use berth_engine::placement::{Deployment, Engine, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::demand::demand;
use super::names::short_hash;
use super::pod::PodTemplate;

/// Who makes the pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub(crate) enum Maker {
    Managed,
    External,
}

#[derive(Clone, Default)]
pub struct Workload {
    /// Each engine's members' templates.
    pub(super) pods: Vec<Vec<PodTemplate>>,
    /// Whether it is written as `engines`.
    pub(super) is_long: bool,
    /// The name of the ModelCache, and of its PersistentVolumeClaim.
    pub(super) cache: Option<String>,
    /// Its `serving.mode`, if it has `serving`.
    pub(super) serving: Option<String>,
    /// Its `spec.workload`, and without that what its status has settled on.
    pub(crate) maker: Option<Maker>,
    /// If it does not, neither do its objects, so that `kubectl apply -n` can.
    pub(super) names_namespace: bool,
    /// A digest of the templates of each engine.
    pub(super) digests: Vec<String>,
}

/// Why Berth makes no workload for an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoWorkload {
    #[error("its `serving` mode needs Modelplane's serving stack")]
    NeedsServingStack,
    #[error("its pods are your own (`spec.workload: Managed` hands them to Berth)")]
    External,
    #[error("it has no pod template")]
    NoPodTemplate,
}

impl Workload {
    pub(super) fn obstacle(&self, engine: usize) -> Option<NoWorkload> {
        let is_written = self.pods[engine].iter().all(PodTemplate::has_containers);
        let is_external = self.maker == Some(Maker::External);
        match () {
            () if !is_written => Some(NoWorkload::NoPodTemplate),
            () if self.serving.as_ref().is_some_and(|mode| mode != "Unified") => Some(NoWorkload::NeedsServingStack),
            () => is_external.then_some(NoWorkload::External),
        }
    }

    /// Whether the first release left an engine's pods to the user, who may have made them.
    pub(super) fn was_left_to_others(&self, engine: &Engine) -> bool {
        self.cache.is_some() || self.serving.is_some() || is_gang(engine)
    }

    /// Tells the policy which engines' pods are someone else's, and what the others' CPU claims are to ask for.
    pub(super) fn describe(&self, deployment: &mut Deployment) {
        for (position, engine) in deployment.engines.iter_mut().enumerate() {
            engine.external |= self.obstacle(position).is_some();
            for (member, pod) in engine.members.iter_mut().zip(&self.pods[position]) {
                member.cpu = (self.is_long && !engine.external).then(|| pod.cpu());
            }
        }
    }

    /// A digest of all that the user has written and that running pods would have to be replaced for. Berth's own
    /// wiring is left out, so that an upgrade replaces none. This is a stored format.
    pub(super) fn digest(&self, deployment: &Deployment) -> String {
        let engines = deployment.engines.iter().zip(&self.digests).map(|(engine, pods)| {
            (&engine.within, (!engine.external).then_some((pods, engine.compute_domain, &self.cache)))
        });
        short_hash(&serde_json::to_string(&(demand(deployment), engines.collect::<Vec<_>>())).unwrap_or_default())
    }

    /// The names of its own that the policy has to know the objects of.
    pub(crate) fn claim_templates(&self) -> impl Iterator<Item = &str> {
        self.pods.iter().flatten().flat_map(PodTemplate::claim_templates)
    }
}

pub(super) fn is_gang(engine: &Engine) -> bool {
    engine.members.iter().any(|member| member.role == Role::Leader)
}
