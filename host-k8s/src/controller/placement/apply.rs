//! Brings one ModelDeployment's templates and Deployments in line with its placement.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::resource::v1::ResourceClaimTemplate;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::{Api, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::cached::{CONTENT_ANNOTATION, Gist, Workload};
use super::report::Report;
use super::status::{DeploymentStatus, Placement};
use super::world::{Caches, World};
use crate::controller::{Controller, MANAGER};
use crate::modelplane::short_hash;

/// The writes that one ModelDeployment needs, in the order that they are made.
#[derive(Default)]
pub(super) struct Changes {
    namespace: String,
    new_templates: Vec<Value>,
    new_workloads: Vec<Value>,
    /// Those that run spared replicas, of which there are now fewer, with the pods that are left.
    shrunk_workloads: Vec<(String, i64)>,
    old_workloads: Vec<String>,
    old_templates: Vec<String>,
}

impl Changes {
    pub fn new(world: &World, report: &Report) -> Self {
        let Some(objects) = &report.objects else { return Self::default() };
        let (owner, owned) = (report.object, world.owned_by(report.object));
        let reference = &owner.reference;
        let adopted = |object: &Value| {
            let (mut object, kind) = (object.clone(), &reference.kind);
            object["metadata"]["ownerReferences"] = json!([
                { "apiVersion": reference.api_version, "kind": kind, "name": reference.name, "uid": reference.uid, "controller": true }
            ]);
            object
        };
        let mut present: BTreeSet<_> = owned.templates.iter().map(|template| &template.name).collect();
        let missing = objects.templates.iter().filter(|template| present.insert(&template.name));
        let new_templates = missing.map(|template| adopted(&template.object)).collect();

        let stamped = objects.deployments.iter().map(|(_, object)| {
            let mut object = adopted(object);
            object["metadata"]["annotations"][CONTENT_ANNOTATION] = short_hash(&object.to_string()).into();
            object
        });
        let is_current = |object: &Value| {
            let gist = Deployment::deserialize(object).ok().and_then(|wanted| Gist::new(&wanted));
            owned.workloads.iter().any(|it| it.name == name(object) && Some(&it.gist) == gist.as_ref())
        };
        let spared = report.status.placements.iter().filter(|placement| placement.spared);
        let spared: BTreeSet<_> = spared.flat_map(|placement| placement.pools.values()).collect();
        let is_unwanted = |it: &&Arc<Workload>| !objects.deployments.iter().any(|(_, object)| name(object) == it.name);
        let (left_running, old_workloads): (Vec<_>, Vec<_>) = (owned.workloads.iter().filter(is_unwanted))
            .partition(|workload| workload.gist.pool.as_ref().is_some_and(|pool| spared.contains(pool)));
        let shrunk = |workload: &Arc<Workload>| {
            let pods = spared_pods(&report.status, workload)?;
            (pods < workload.gist.replicas?.into()).then(|| (workload.name.clone(), pods))
        };
        let old_templates = owned.templates.iter().filter(|template| {
            spared.is_empty()
                && !objects.templates.iter().any(|wanted| wanted.name == template.name)
                && !owned.workloads.iter().any(|workload| workload.gist.templates.contains(&template.name))
                && world.pods_using(owner, template).is_empty()
        });
        Self {
            namespace: owner.document.namespace().into(),
            new_templates,
            shrunk_workloads: left_running.into_iter().filter_map(shrunk).collect(),
            old_workloads: old_workloads.into_iter().map(|workload| workload.name.clone()).collect(),
            new_workloads: stamped.filter(|object| !is_current(object)).collect(),
            old_templates: old_templates.map(|template| template.name.clone()).collect(),
        }
    }

    /// Whether the pods will be other ones, or more or fewer.
    pub fn affect_pods(&self) -> bool {
        let workloads = self.new_workloads.len() + self.shrunk_workloads.len() + self.old_workloads.len();
        workloads > 0 || !self.new_templates.is_empty()
    }

    pub async fn apply(&self, controller: &Controller, caches: &Caches) -> anyhow::Result<()> {
        for template in &self.new_templates {
            self.put(controller, template).await?.into_iter().for_each(|it| caches.templates.observe(it));
        }
        for workload in &self.new_workloads {
            self.put(controller, workload).await?.into_iter().for_each(|it| caches.workloads.observe(it));
        }
        for (name, pods) in &self.shrunk_workloads {
            let api = Api::<Deployment>::namespaced(controller.client.clone(), &self.namespace);
            let (params, patch) = (PatchParams::default(), Patch::Merge(json!({ "spec": { "replicas": pods } })));
            let (what, request) = (self.describe::<Deployment>(name), api.patch(name, &params, &patch));
            controller.write("patch", &what, request).await?.into_iter().for_each(|it| caches.workloads.observe(it));
        }
        for name in &self.old_workloads {
            self.delete::<Deployment>(controller, name).await?;
        }
        for name in &self.old_templates {
            self.delete::<ResourceClaimTemplate>(controller, name).await?;
        }
        Ok(())
    }

    async fn put<K: Owned>(&self, controller: &Controller, object: &Value) -> anyhow::Result<Option<K>> {
        let api = Api::<K>::namespaced(controller.client.clone(), &self.namespace);
        let (params, patch) = (PatchParams::apply(MANAGER).force(), Patch::Apply(object));
        controller.write("apply", &self.describe::<K>(name(object)), api.patch(name(object), &params, &patch)).await
    }

    async fn delete<K: Owned>(&self, controller: &Controller, name: &str) -> anyhow::Result<()> {
        let api = Api::<K>::namespaced(controller.client.clone(), &self.namespace);
        let deleted = async {
            match api.delete(name, &DeleteParams::background()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
                outcome => outcome.map(drop),
            }
        };
        controller.write("delete", &self.describe::<K>(name), deleted).await.map(drop)
    }

    fn describe<K: Owned>(&self, name: &str) -> String {
        format!("{} {}/{name}", K::kind(&()), self.namespace)
    }
}

/// How many of a Deployment's pods belong to spared replicas. None if its engine is no longer known.
fn spared_pods(status: &DeploymentStatus, workload: &Workload) -> Option<i64> {
    let engine = workload.engine.as_ref()?;
    let each = status.claims.iter().find(|claim| claim.engine == *engine)?.pods;
    let is_here = |it: &&Placement| it.spared && it.pools.get(engine) == workload.gist.pool.as_ref();
    let replicas: i64 = status.placements.iter().filter(is_here).map(|placement| i64::from(placement.replicas)).sum();
    (replicas > 0).then(|| replicas * i64::from(each))
}

/// A kind that the controller makes for a ModelDeployment.
trait Owned: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned {}
impl Owned for Deployment {}
impl Owned for ResourceClaimTemplate {}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
