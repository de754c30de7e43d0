//! Brings one ModelDeployment's objects in line with its placements.

use std::collections::BTreeSet;

use berth_engine::placement::PodState;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::world::{Caches, resource};
use crate::controller::{Controller, MANAGER};
use crate::modelplane::Model;
use crate::modelplane::cluster::Cluster;
use crate::modelplane::live::History;
use crate::modelplane::manifests::{Wanted, strategy};
use crate::modelplane::names::short_hash;
use crate::modelplane::observed::{CONTENT_ANNOTATION, DELETION_COST, Owned, Pod, Tags};
use crate::modelplane::replicas::state;
use crate::modelplane::status::{DeploymentStatus, Placement};

const TEMPLATE: &str = "ResourceClaimTemplate";

enum Write {
    Apply(Value),
    Patch(Value),
    Delete,
}

/// The writes that one ModelDeployment needs.
#[derive(Default)]
pub(super) struct Changes {
    owner: ObjectReference,
    /// The pods that are to go when their Deployments shrink.
    marks: Vec<String>,
    /// In the order that they are made, each with its kind and name.
    writes: Vec<(String, String, Write)>,
    /// A Service that does not exist yet, under each of the names to try.
    new_service: Vec<Value>,
    /// Whether single pods are being held back for a gang.
    pub is_held: bool,
}

/// A ModelDeployment, with all that its writes are worked out from.
pub(super) struct Subject<'a> {
    pub model: &'a Model<'a>,
    pub history: &'a History<'a>,
    pub cluster: &'a Cluster<'a>,
    pub reference: &'a ObjectReference,
}

impl Subject<'_> {
    pub fn existing(&self) -> Vec<&Owned> {
        let objects = self.cluster.of(self.model.spec).objects.iter().copied();
        objects.filter(|object| object.owner == self.reference.uid).collect()
    }

    /// Has the replicas replaced whose workload has gone or been edited, where it cannot be written out again.
    pub fn flag_damaged(&self, placements: &mut [Placement]) {
        let existing = self.existing();
        let is_damaged = |wanted: &&Wanted| {
            wanted.render.is_none()
                && wanted.images > 0
                && find(&existing, wanted).is_none_or(|it| !is_intact(it, wanted))
        };
        let wanted = self.model.wanted(placements, &existing);
        let damaged: Vec<_> = wanted.iter().filter(is_damaged).map(|it| it.placement.clone()).collect();
        drop(wanted);
        placements.iter_mut().filter(|it| damaged.contains(it)).for_each(|placement| placement.outdated = true);
    }
}

fn find<'a>(existing: &[&'a Owned], wanted: &Wanted) -> Option<&'a Owned> {
    existing.iter().copied().find(|object| object.name == wanted.name && object.kind == wanted.kind)
}

fn is_intact(workload: &Owned, wanted: &Wanted) -> bool {
    workload.own_images == wanted.images && workload.selected_pool.as_deref() == Some(wanted.pool)
}

impl Changes {
    /// `gang_pools` has the pools on which a gang has just been placed and is not bound yet.
    pub fn new(subject: &Subject, status: &DeploymentStatus, gang_pools: &BTreeSet<String>) -> Self {
        let (model, existing) = (subject.model, subject.existing());
        let (wanted, mut changes) =
            (model.wanted(&status.placements, &existing), Self { owner: subject.reference.clone(), ..Self::default() });
        let mut present: BTreeSet<_> = existing.iter().filter(|it| it.kind == TEMPLATE).map(|it| &it.name).collect();
        let is_claimed = |name: &String| status.claims.iter().any(|claim| claim.template == *name);
        for template in model.templates.iter().filter(|it| is_claimed(&it.name) && present.insert(&it.name)) {
            changes.apply(template.object.clone());
        }
        for wanted in &wanted {
            changes.keep(subject, wanted, find(&existing, wanted), gang_pools);
        }
        let service = existing.iter().copied().find(|it| it.kind == "Service" && it.tags.gang.is_none());
        let has_service = changes.serve(model, service, &status.placements);

        let presence = subject.cluster.of(model.spec);
        let named =
            existing.iter().flat_map(|it| &it.templates).chain(presence.pods.iter().flat_map(|it| &it.0.templates));
        let named: BTreeSet<_> = named.collect();
        let is_needed = |object: &Owned| match object.kind.as_str() {
            TEMPLATE => is_claimed(&object.name) || named.contains(&object.name),
            "Service" if object.tags.gang.is_none() => has_service,
            kind => wanted.iter().any(|it| it.kind == kind && it.name == object.name),
        };
        let unneeded = existing.iter().filter(|object| !is_needed(object));
        changes.writes.extend(unneeded.map(|it| (it.kind.clone(), it.name.clone(), Write::Delete)));
        changes.mark_pods(subject, &status.placements);
        changes
    }

    fn keep(&mut self, subject: &Subject, wanted: &Wanted, existing: Option<&Owned>, gang_pools: &BTreeSet<String>) {
        // The scheduler would put single pods on the nodes that were set aside for a gang, so the gang goes first.
        let grows = wanted.kind == "Deployment" && wanted.replicas > existing.and_then(|it| it.replicas);
        if grows && gang_pools.contains(wanted.pool) {
            self.is_held = true;
            return;
        }
        let is_own = |name: &String| subject.model.templates.iter().any(|template| template.name == *name);
        let claims = |it: &Owned| it.kind != "Deployment" || it.templates.iter().any(is_own);
        let is_right = |it: &Owned| wanted.replicas.is_none() || (is_intact(it, wanted) && claims(it));
        if let Some(render) = wanted.render.as_ref().filter(|_| !existing.is_some_and(is_right)) {
            let mut object = render();
            if wanted.kind == "Deployment" {
                object["spec"]["strategy"] = strategy(true);
            }
            return self.apply(object);
        }
        let Some(existing) = existing else { return };
        // Kubernetes replaces pods by itself after `kubectl rollout restart`. It surges unless that finds no room.
        let pods = &subject.cluster.of(subject.model.spec).pods;
        let is_stuck = |&(pod, tags): &(&Pod, &Tags)| {
            wanted.placement.is_run_by(tags) && state(subject.cluster, pod) == PodState::Unschedulable
        };
        let surges = !existing.is_rolling || (existing.surges && !pods.iter().any(is_stuck));
        let spec = match wanted.kind {
            "Deployment" if surges != existing.surges => {
                json!({ "replicas": wanted.replicas, "strategy": strategy(surges) })
            }
            _ if wanted.replicas != existing.replicas => json!({ "replicas": wanted.replicas }),
            _ => return,
        };
        self.writes.push((wanted.kind.into(), wanted.name.clone(), Write::Patch(json!({ "spec": spec }))));
    }

    /// Returns whether the model is to have a Service. One that exists stays while the model is scaled to nothing.
    fn serve(&mut self, model: &Model, existing: Option<&Owned>, placements: &[Placement]) -> bool {
        let stamped = |name: &str| {
            let mut service = model.service(name, placements)?;
            service["metadata"]["annotations"][CONTENT_ANNOTATION] = short_hash(&service["spec"].to_string()).into();
            Some(service)
        };
        let Some(existing) = existing else {
            let names = model.service_names().into_iter().filter(|_| !placements.is_empty());
            self.new_service = names.filter_map(|name| Some(self.adopted(stamped(&name)?))).collect();
            return false;
        };
        let Some(service) = stamped(&existing.name) else { return false };
        if service["metadata"]["annotations"][CONTENT_ANNOTATION].as_str() != existing.content.as_deref() {
            self.apply(service);
        }
        true
    }

    /// Tells each Deployment that stays which of its pods to remove.
    fn mark_pods(&mut self, subject: &Subject, placements: &[Placement]) {
        let outcome = subject.model.outcome;
        let kept: BTreeSet<_> =
            outcome.replicas.iter().filter_map(|it| it.earlier).chain(outcome.spared.iter().copied()).collect();
        let removed = subject.history.replicas.iter().zip(0..).filter(|(_, position)| !kept.contains(position));
        let pods = removed.flat_map(|(replica, _)| &replica.pods).filter(|pod| pod.node.is_some() && !pod.is_marked);
        let stays = |tags| placements.iter().any(|placement| placement.is_run_by(tags));
        let marked = pods.filter(|pod| pod.tags.as_ref().is_some_and(|tags| tags.gang.is_none() && stays(tags)));
        self.marks = marked.map(|pod| pod.name.clone()).collect();
    }

    fn adopted(&self, mut object: Value) -> Value {
        let ObjectReference { api_version, kind, name, uid, .. } = &self.owner;
        let owner = json!({ "apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true });
        object["metadata"]["ownerReferences"] = json!([owner]);
        object
    }

    fn apply(&mut self, object: Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        self.writes.push((
            text(&object["kind"]),
            text(&object["metadata"]["name"]),
            Write::Apply(self.adopted(object)),
        ));
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty() && self.writes.is_empty() && self.new_service.is_empty()
    }

    /// Whether the pods will be other ones, or more or fewer.
    pub fn affect_pods(&self) -> bool {
        self.is_held || self.writes.iter().any(|(kind, ..)| kind == "Deployment" || kind == "StatefulSet")
    }

    /// This goes before the status that drops their replicas, so that a successor drops the same ones.
    pub async fn mark(&self, controller: &Controller, caches: &Caches) -> anyhow::Result<()> {
        let patch = Write::Patch(json!({ "metadata": { "annotations": { DELETION_COST.0: DELETION_COST.1 } } }));
        for name in &self.marks {
            self.send(controller, caches, "Pod", name, &patch).await?;
        }
        Ok(())
    }

    /// Stops at the first failure, so that nothing is removed for a replacement that could not be made.
    pub async fn write(&self, controller: &Controller, caches: &Caches) -> anyhow::Result<()> {
        for (kind, name, write) in &self.writes {
            self.send(controller, caches, kind, name, write).await?;
        }
        for service in &self.new_service {
            let name = service["metadata"]["name"].as_str().unwrap_or_default();
            let known = self.api(controller, "Service").get_opt(name).await?;
            if known.is_none_or(|it| {
                it.owner_references()
                    .iter()
                    .any(|it| it.kind == "ModelDeployment" && Some(&it.name) == self.owner.name.as_ref())
            }) {
                return self.send(controller, caches, "Service", name, &Write::Apply(service.clone())).await;
            }
        }
        anyhow::ensure!(self.new_service.is_empty(), "the names for its Service are taken");
        Ok(())
    }

    fn api(&self, controller: &Controller, kind: &str) -> Api<DynamicObject> {
        Api::namespaced_with(
            controller.client.clone(),
            self.owner.namespace.as_deref().unwrap_or_default(),
            &resource(kind),
        )
    }

    async fn send(
        &self,
        controller: &Controller,
        caches: &Caches,
        kind: &str,
        name: &str,
        write: &Write,
    ) -> anyhow::Result<()> {
        let api = self.api(controller, kind);
        let request = async {
            let written = match write {
                Write::Apply(object) => {
                    return api
                        .patch(name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(object))
                        .await
                        .map(Some);
                }
                Write::Patch(patch) => api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(Some),
                Write::Delete => api.delete(name, &DeleteParams::background()).await.map(|_| None),
            };
            // What has gone meanwhile is for the next pass.
            written.or_else(|error| {
                if matches!(&error, kube::Error::Api(it) if it.code == 404) { Ok(None) } else { Err(error) }
            })
        };
        let verb = match write {
            Write::Apply(_) => "apply",
            Write::Patch(_) => "patch",
            Write::Delete => "delete",
        };
        let what = format!("{kind} {}/{name}", self.owner.namespace.as_deref().unwrap_or_default());
        controller.write(verb, &what, request).await?.flatten().into_iter().for_each(|it| caches.observe(kind, it));
        Ok(())
    }
}
