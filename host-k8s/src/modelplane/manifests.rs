//! The workloads and Services that carry out a ModelDeployment's placements.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::placement::Role;
use serde_json::{Value, json};

use super::names::{
    CLUSTER_LABEL, GANG_LABEL, LONGEST_LABEL, Labels, MEMBER_LABEL, PLACED_ON_LABEL, REVISION_LABEL, SEGMENT_LABEL,
    SERVING_LABEL, engine_labels, hashed_name, label_value, model_labels, service_name,
};
use super::objects::Model;
use super::observed::Owned;
use super::pod::{HOSTNAME_LABEL, PodTemplate, Port, Serving};
use super::status::{GangStatus, Placement};
use super::workload::is_gang;

/// A StatefulSet with a name of over 52 characters gets no pods. This leaves room for a gang's id and a segment's.
const GANG_STEM: usize = 38;

/// One object that is to exist. Most exist already, so it is written out only on demand.
pub(crate) struct Wanted<'m> {
    pub kind: &'static str,
    pub name: String,
    pub placement: &'m Placement,
    pub pool: &'m str,
    /// For a workload, its pods and the images of one.
    pub replicas: Option<u64>,
    pub images: usize,
    /// None for a revision other than today's, whose objects can only be kept or scaled.
    pub render: Option<Box<dyn Fn() -> Value + Send + Sync + 'm>>,
}

/// How Kubernetes itself replaces a Deployment's pods: a new one first, or an old one where there is no room for that.
pub(crate) fn strategy(surges: bool) -> Value {
    let steps = json!({ "maxSurge": u8::from(surges), "maxUnavailable": u8::from(!surges) });
    json!({ "type": "RollingUpdate", "rollingUpdate": steps })
}

impl Model<'_> {
    /// The workloads of some placements, with what goes with each. `existing` has those that the controller made.
    pub(crate) fn wanted<'m>(&'m self, placements: &'m [Placement], existing: &[&Owned]) -> Vec<Wanted<'m>> {
        let (mut wanted, mut singles) = (Vec::new(), BTreeMap::new());
        for placement in placements {
            for (engine, pool) in placement.pools.iter().filter(|(engine, _)| !placement.external.contains(*engine)) {
                let mut gangs = placement.gangs.iter().filter(|gang| gang.engine == *engine).peekable();
                let is_stopped = self.position(engine, placement).is_some_and(|it| is_gang(&self.spec.engines[it]));
                if gangs.peek().is_none() && !is_stopped {
                    let key = (&placement.cluster, engine, pool, placement.pod_revision());
                    let pods = u64::from(placement.replicas) * u64::from(placement.copies_of(engine));
                    singles.entry(key).or_insert((placement, 0)).1 += pods;
                }
                gangs.for_each(|gang| self.gang(placement, pool, gang, &mut wanted));
            }
        }
        let mut taken: BTreeSet<_> = existing.iter().map(|object| object.name.clone()).collect();
        for ((_, engine, pool, _), (placement, pods)) in singles {
            let is_it =
                |it: &&&Owned| it.kind == "Deployment" && it.tags.engine == *engine && placement.is_run_by(&it.tags);
            let known = existing.iter().find(is_it);
            let named = |cluster: Option<String>| {
                let mut selector = engine_labels(&self.spec.name, engine);
                let revision = || (REVISION_LABEL, placement.pod_revision().unwrap_or_default().to_owned());
                selector
                    .extend([(PLACED_ON_LABEL, pool.clone()), cluster.map_or_else(revision, |it| (CLUSTER_LABEL, it))]);
                (hashed_name(&[&self.spec.name, engine, pool], &json!(selector).to_string(), LONGEST_LABEL), selector)
            };
            // The usual name does not change with the pods, so that `kubectl apply` rolls it. A revision that starts
            // beside another takes a name and a selector of its own.
            let (name, selector) = match known {
                Some(known) => (known.name.clone(), named(known.tags.cluster.clone()).1),
                None => Some(named(Some(label_value(&placement.cluster))))
                    .filter(|it| !taken.contains(&it.0))
                    .unwrap_or_else(|| named(None)),
            };
            taken.insert(name.clone());
            // Changing these would replace the pods, so they stay as they were when the Deployment was made.
            let node_terms = known.map_or_else(|| self.node_terms(pool), |known| known.node_terms.clone());
            self.deployment(placement, (engine, pool), (name, selector), (pods, node_terms), &mut wanted);
        }
        wanted
    }

    fn block_label(&self) -> Option<&str> {
        self.input.live.iter().flat_map(|live| &live.hierarchies).find_map(|it| Some(&*it.levels.first()?.label))
    }

    /// A preference for the nodes and racks of a pool where the policy has found room for single pods.
    fn node_terms(&self, pool: &str) -> Vec<Value> {
        let Some(pool) = self.pools.iter().find(|it| self.input.pools[it.pool as usize].name == pool) else {
            return Vec::new();
        };
        let terms =
            [(100, Some(HOSTNAME_LABEL), &pool.preferred_nodes), (20, self.block_label(), &pool.preferred_racks)];
        let term = |(weight, key, values): (u32, Option<&str>, &Vec<String>)| {
            let expression = json!({ "key": key.filter(|_| !values.is_empty())?, "operator": "In", "values": values });
            Some(json!({ "weight": weight, "preference": { "matchExpressions": [expression] } }))
        };
        terms.into_iter().filter_map(term).collect()
    }

    /// An engine's position, if the placement runs it as it is written now.
    fn position(&self, engine: &str, placement: &Placement) -> Option<usize> {
        self.spec.engines.iter().position(|it| it.name == engine).filter(|_| placement.runs(&self.digest))
    }

    /// The same, if its objects can be written out again too.
    fn renderable(&self, engine: &str, placement: &Placement) -> Option<usize> {
        self.position(engine, placement).filter(|_| self.revision_at(placement) == placement.revision)
    }

    fn deployment<'m>(
        &'m self,
        placement: &'m Placement,
        (engine, pool): (&str, &'m str),
        (name, selector): (String, Labels),
        (pods, node_terms): (u64, Vec<Value>),
        wanted: &mut Vec<Wanted<'m>>,
    ) {
        let (position, mut labels) = (self.renderable(engine, placement), selector.clone());
        labels.extend(placement.pod_revision().map(|revision| (REVISION_LABEL, revision.into())));
        wanted.extend(self.compute_domain(placement, (engine, pool), &name, &labels));
        let own_name = name.clone();
        let render = position.map(|engine| {
            Box::new(move || {
                let mut pod = self.pod((engine, 0), placement, &labels, &own_name, None);
                pod.pack(self.block_label(), &node_terms);
                let mut full = self.templates_on(engine, &placement.cluster, pool).flat_map(|it| &it.claim.full);
                let is_full = full.any(|&it| self.input.pools[it as usize].name == pool);
                let spec = json!({
                    "replicas": pods,
                    "selector": { "matchLabels": selector },
                    "strategy": strategy(!is_full),
                    "template": pod,
                });
                self.object("apps/v1", "Deployment", &own_name, &labels, spec)
            }) as Box<dyn Fn() -> Value + Send + Sync>
        });
        let images = self.position(engine, placement).map_or(0, |engine| self.workload.pods[engine][0].images());
        wanted.push(Wanted { kind: "Deployment", name, placement, pool, replicas: Some(pods), images, render });
    }

    /// A headless Service, and a StatefulSet for each segment. Their ordinals run on, so a pod's index is its rank.
    fn gang<'m>(&'m self, placement: &'m Placement, pool: &'m str, gang: &'m GangStatus, wanted: &mut Vec<Wanted<'m>>) {
        let (model, engine) = (&self.spec.name, &gang.engine);
        let stem = format!("{}-{}", service_name(&[model, engine], &format!("{model}/{engine}"), GANG_STEM), gang.id);
        let (position, mut labels) = (self.renderable(engine, placement), engine_labels(model, engine));
        labels.insert(GANG_LABEL, gang.id.to_string());
        let selector = labels.clone();
        labels.insert(PLACED_ON_LABEL, pool.into());
        labels.extend(placement.pod_revision().map(|revision| (REVISION_LABEL, revision.into())));
        let object =
            |kind, name, replicas, images, render| Wanted { kind, name, placement, pool, replicas, images, render };

        // Workers look the leader up before it is ready, since it needs them to become so.
        let spec = json!({ "clusterIP": "None", "publishNotReadyAddresses": true, "selector": selector });
        let (name, own_labels) = (stem.clone(), labels.clone());
        let service = move || self.object("v1", "Service", &name, &own_labels, spec.clone());
        wanted.push(object("Service", stem.clone(), None, 0, Some(Box::new(service))));
        wanted.extend(self.compute_domain(placement, (engine, pool), &stem, &labels));

        let mut rank = 0;
        for (number, segment) in gang.segments.iter().enumerate() {
            let name = if number == 0 { stem.clone() } else { format!("{stem}-w{number}") };
            let (start, member) = (rank, segment.member as usize);
            rank += u64::from(segment.pods);
            let place =
                position.filter(|&engine| member < self.workload.pods[engine].len()).map(|engine| (engine, member));
            let (mut selector, mut labels, stem, own_name) =
                (selector.clone(), labels.clone(), stem.clone(), name.clone());
            selector.insert(SEGMENT_LABEL, number.to_string());
            labels.extend([(SEGMENT_LABEL, number.to_string()), (MEMBER_LABEL, member.to_string())]);
            let render = place.map(|place| {
                Box::new(move || {
                    let rack = gang.block_label.as_deref().zip(segment.block.as_deref());
                    let mut pod = self.pod(place, placement, &labels, &stem, Some(rack));
                    pod.pack(None, &[]);
                    let spec = json!({
                        "replicas": segment.pods,
                        "ordinals": { "start": start },
                        "serviceName": stem,
                        "podManagementPolicy": "Parallel",
                        "selector": { "matchLabels": selector },
                        "template": pod,
                    });
                    self.object("apps/v1", "StatefulSet", &own_name, &labels, spec)
                }) as Box<dyn Fn() -> Value + Send + Sync>
            });
            let images = place.map_or(0, |(engine, member)| self.workload.pods[engine][member].images());
            wanted.push(object("StatefulSet", name, Some(segment.pods.into()), images, render));
        }
    }

    /// The ComputeDomain of the workload or the gang `name`, if it has or may have one.
    fn compute_domain<'m>(
        &'m self,
        placement: &'m Placement,
        (engine, pool): (&str, &'m str),
        name: &str,
        labels: &Labels,
    ) -> Option<Wanted<'m>> {
        let position = self.position(engine, placement);
        let (own_name, labels) = (name.to_owned(), labels.clone());
        let render = position.map(|_| {
            let spec = json!({ "numNodes": 0, "channel": { "resourceClaimTemplate": { "name": channel(name) } } });
            Box::new(move || {
                self.object("resource.nvidia.com/v1beta1", "ComputeDomain", &own_name, &labels, spec.clone())
            }) as Box<dyn Fn() -> Value + Send + Sync>
        });
        let wanted =
            Wanted { kind: "ComputeDomain", name: name.into(), placement, pool, replicas: None, images: 0, render };
        position.is_none_or(|engine| self.spec.engines[engine].compute_domain).then_some(wanted)
    }

    /// A member's pod in the workload or the gang `name`. A gang's has its rack, if it has one.
    fn pod(
        &self,
        (engine, member): (usize, usize),
        placement: &Placement,
        labels: &Labels,
        name: &str,
        gang: Option<Option<(&str, &str)>>,
    ) -> PodTemplate {
        let (spec, mut pod, mut labels) =
            (&self.spec.engines[engine], self.workload.pods[engine][member].clone(), labels.clone());
        let (pool, serves) = (&placement.pools[&spec.name], spec.members[member].role != Role::Worker);
        labels.extend(serves.then(|| (SERVING_LABEL, "true".into())));
        pod.pin(&labels, pool, gang.flatten(), self.workload.is_long);
        let mut templates = self.templates_on(engine, &placement.cluster, pool);
        if let Some(template) = templates.find(|it| it.claim.member as usize == member) {
            pod.claim("devices", &template.name);
            if spec.compute_domain {
                pod.claim("channel", &channel(name));
            }
        }
        if self.workload.is_long {
            let namespace =
                if self.workload.names_namespace { format!(".{}", self.spec.namespace) } else { String::new() };
            let (model, leader) = (
                format!("{}/{}", self.spec.namespace, self.spec.name),
                gang.map(|_| format!("{name}-0.{name}{namespace}")),
            );
            pod.serve(&Serving { model, serves, leader });
        }
        if let Some(cache) = &self.workload.cache {
            pod.mount_cache(cache, serves && self.workload.is_long);
        }
        pod
    }

    /// The labels of the pods that take requests. Those of the first release lack the last, and none is in a gang.
    pub(crate) fn selector(&self, placements: &[Placement]) -> Labels {
        let has_gang = self.spec.engines.iter().any(is_gang) || placements.iter().any(|it| !it.gangs.is_empty());
        let mut labels = model_labels(&self.spec.name);
        labels.extend(has_gang.then(|| (SERVING_LABEL, "true".into())));
        labels
    }

    /// The names for the model's Service: its own, and one for where that is taken.
    pub(crate) fn service_names(&self) -> [String; 2] {
        let name = &self.spec.name;
        let other = service_name(&[name], name, LONGEST_LABEL);
        let is_valid =
            name.len() <= LONGEST_LABEL && !name.contains('.') && name.starts_with(|c: char| c.is_ascii_lowercase());
        [if is_valid { name.clone() } else { other.clone() }, other]
    }

    /// One Service over all its pools, if Berth makes its pods and they have a port.
    pub(crate) fn service(&self, name: &str, placements: &[Placement]) -> Option<Value> {
        let engines = self.spec.engines.iter().zip(&self.workload.pods).filter(|(engine, _)| !engine.external);
        let mut serving =
            engines.flat_map(|(it, pods)| it.members.iter().zip(pods)).filter(|(it, _)| it.role != Role::Worker);
        let Port { number, name: port_name } = serving.find_map(|(_, pod)| pod.port(self.workload.is_long))?;
        // A name goes on working while an edit changes the number, but the first release's pods may not have it.
        let target = port_name.filter(|_| placements.iter().all(|it| it.pod_revision().is_some()));
        let port = json!({ "name": "http", "port": number, "targetPort": target.map_or(json!(number), Value::from) });
        let spec = json!({ "selector": self.selector(placements), "ports": [port] });
        Some(self.object("v1", "Service", name, &model_labels(&self.spec.name), spec))
    }
}

fn channel(name: &str) -> String {
    format!("{name}-channel")
}
