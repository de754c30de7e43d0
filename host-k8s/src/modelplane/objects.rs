//! One ModelDeployment's outcome as its claim templates and its placements.

use std::collections::BTreeSet;

use berth_engine::placement::{Deployment, Outcome, PlacementInput, PodClaim, PoolUse, Replica};
use serde_json::{Value, json};

use super::Declared;
use super::demand::demand;
use super::live::History;
use super::names::{LONGEST_LABEL, Labels, MEMBER_LABEL, engine_labels, hashed_name, short_hash};
use super::status::{GangStatus, Placement};
use super::workload::{NoWorkload, Workload};
use crate::dra::claim_json;

/// A ResourceClaimTemplate. Its spec cannot change, so it is named by its content.
pub struct Template<'a> {
    pub name: String,
    pub claim: &'a PodClaim,
    pub object: Value,
}

/// A ModelDeployment with its outcome in a checked plan.
pub struct Model<'a> {
    pub(crate) input: &'a PlacementInput,
    pub(crate) spec: &'a Deployment,
    pub(crate) workload: &'a Workload,
    pub(crate) outcome: &'a Outcome,
    pub(super) pools: &'a [PoolUse],
    /// One for each claim of the outcome. Pools whose claims are equal share a name.
    pub templates: Vec<Template<'a>>,
    pub(crate) digest: String,
}

impl Declared {
    pub fn model<'a>(&'a self, outcome: &'a Outcome, pools: &'a [PoolUse]) -> Model<'a> {
        let (spec, workload) =
            (&self.input.deployments[outcome.deployment as usize], &self.workloads[outcome.deployment as usize]);
        let mut model = Model {
            input: &self.input,
            spec,
            workload,
            outcome,
            pools,
            templates: Vec::new(),
            digest: workload.digest(spec),
        };
        model.templates =
            outcome.claims.iter().filter(|it| !it.claim.requests.is_empty()).map(|it| model.template(it)).collect();
        model
    }
}

impl<'a> Model<'a> {
    /// The names of the engines that get no workload, each with the reason.
    pub fn left_to_others(&self) -> impl Iterator<Item = (&str, NoWorkload)> {
        let engines = self.spec.engines.iter().enumerate().filter(|(_, engine)| engine.external);
        engines
            .map(|(position, it)| (it.name.as_str(), self.workload.obstacle(position).unwrap_or(NoWorkload::External)))
    }

    fn template(&self, claim: &'a PodClaim) -> Template<'a> {
        let engine = &self.spec.engines[claim.engine as usize].name;
        let mut labels = engine_labels(&self.spec.name, engine);
        labels.insert(MEMBER_LABEL, claim.member.to_string());
        // Claims inherit these labels, which tell whose devices they hold.
        let spec = json!({ "metadata": { "labels": labels }, "spec": { "devices": claim_json(&claim.claim) } });
        let name = hashed_name(&[&self.spec.name, engine], &spec.to_string(), LONGEST_LABEL);
        Template {
            object: self.object("resource.k8s.io/v1", "ResourceClaimTemplate", &name, &labels, spec),
            name,
            claim,
        }
    }

    pub(super) fn object(&self, api_version: &str, kind: &str, name: &str, labels: &Labels, spec: Value) -> Value {
        let mut metadata = json!({ "name": name, "labels": labels });
        if self.workload.names_namespace {
            metadata["namespace"] = self.spec.namespace.as_str().into();
        }
        json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
    }

    /// The templates of an engine's members on a pool of a cluster.
    pub(super) fn templates_on(&self, engine: usize, cluster: &str, pool: &str) -> impl Iterator<Item = &Template<'a>> {
        let is_it = move |&position: &u32| {
            let known = &self.input.pools[position as usize];
            known.name == pool && self.input.clusters[known.cluster as usize].name == cluster
        };
        self.templates.iter().filter(move |it| it.claim.engine as usize == engine && it.claim.pools.iter().any(is_it))
    }

    /// The revision that a new replica would have where this one is. None if the outcome has no claims there.
    pub(super) fn revision_at(&self, placement: &Placement) -> Option<String> {
        let mut names = String::new();
        for (position, engine) in self.spec.engines.iter().enumerate() {
            let mut templates =
                self.templates_on(position, &placement.cluster, placement.pools.get(&engine.name)?).peekable();
            templates.peek()?;
            names.extend(templates.map(|template| template.name.as_str()));
        }
        Some(format!("{}-{}", self.digest, short_hash(&names)))
    }

    /// Where the replicas are, those that are placed first.
    pub(crate) fn placements(&self, history: &History) -> Vec<Placement> {
        let (mut placements, demand) = (Vec::<Placement>::new(), demand(self.spec));
        let mut previous: Option<(&Replica, Placement)> = None;
        for replica in &self.outcome.replicas {
            let is_same = |(other, _): &(&Replica, _)| *other == replica;
            let placement = match (replica.earlier, previous.take().filter(is_same)) {
                (Some(earlier), _) => self.kept(history, earlier),
                (None, Some((_, same))) => same,
                (None, None) => self.fresh(replica, &demand),
            };
            let known = |id| placement.gangs.iter().find(|gang| gang.id == id).and_then(|gang| gang.pods.clone());
            let gangs = replica.gangs.iter().map(|gang| GangStatus::new(gang, known(gang.id))).collect();
            placement.clone().with_gangs(gangs).add_to(&mut placements);
            previous = Some((replica, placement));
        }
        for &earlier in &self.outcome.spared {
            let mut placement = Placement { spared: true, ..self.kept(history, earlier) };
            let lacks_pods = history.replicas.get(earlier as usize).is_some_and(|replica| replica.lacks_pods);
            placement.stalled = lacks_pods && self.outcome.misses.iter().any(|miss| miss.code == "no-pods");
            let gangs = placement.gangs.extract_if(.., |gang| !self.outcome.stopped.contains(&gang.id)).collect();
            placement.with_gangs(gangs).add_to(&mut placements);
        }
        for placement in
            placements.iter_mut().filter(|it| it.pod_revision().is_some_and(|it| it.starts_with(&self.digest)))
        {
            let wanted = self.revision_at(placement);
            placement.outdated = wanted.map_or(placement.outdated, |wanted| Some(wanted) != placement.revision);
        }
        placements
    }

    fn fresh(&self, replica: &Replica, demand: &str) -> Placement {
        let pools = || replica.pools.iter().map(|&pool| &self.input.pools[pool as usize]);
        let mut placement = Placement {
            cluster: pools().next().map(|it| self.input.clusters[it.cluster as usize].name.clone()).unwrap_or_default(),
            pools: self
                .spec
                .engines
                .iter()
                .zip(pools())
                .map(|(it, pool)| (it.name.clone(), pool.name.clone()))
                .collect(),
            replicas: 1,
            demand: Some(demand.into()),
            copies: Placement::copies(self.spec),
            external: self
                .spec
                .engines
                .iter()
                .filter(|it| it.external)
                .map(|it| it.name.clone())
                .collect::<BTreeSet<_>>(),
            ..Placement::default()
        };
        placement.revision = self.revision_at(&placement);
        placement
    }

    fn kept(&self, history: &History, earlier: u32) -> Placement {
        let Some(dealt) = history.replicas.get(earlier as usize) else { return Placement::default() };
        let mut placement =
            Placement { replicas: 1, spared: false, stalled: false, ..history.status.placements[dealt.entry].clone() };
        placement.cluster.clone_from(&self.spec.earlier[earlier as usize].cluster);
        for gang in placement.gangs.iter_mut().filter(|gang| gang.pods.is_none()) {
            gang.pods = dealt.whole_gangs.get(&gang.id).cloned();
        }
        placement
    }
}
