//! The ResourceClaimTemplates and Deployments that carry out a placement.

use std::collections::BTreeMap;

use berth_checks::placement::replicas_by_pool;
use berth_engine::Digest;
use berth_engine::placement::{Deployment, Outcome, PodClaim};
use serde_json::{Value, json};

use super::Declared;
use crate::dra::claim_json;

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "berth");
pub(crate) const DEPLOYMENT_LABEL: &str = "berth.dev/deployment";
pub(crate) const ENGINE_LABEL: &str = "berth.dev/engine";
pub(crate) const MEMBER_LABEL: &str = "berth.dev/member";
const CLUSTER_LABEL: &str = "berth.dev/cluster";
const POOL_LABEL: &str = "berth.dev/pool";

const LONGEST_LABEL: usize = 63;
const HASH_LENGTH: usize = 10;

/// What one ModelDeployment needs in its clusters.
pub struct Objects<'a> {
    pub templates: Vec<Template<'a>>,
    /// Each Deployment with its pool.
    pub deployments: Vec<(u32, Value)>,
}

/// A ResourceClaimTemplate. Its spec cannot change, so it is named by its content.
pub struct Template<'a> {
    pub name: String,
    pub claim: &'a PodClaim,
    pub object: Value,
}

impl Declared {
    /// The objects for one outcome of a checked plan.
    pub fn objects<'a>(&self, outcome: &'a Outcome) -> Objects<'a> {
        let templates = self.templates(outcome);
        let deployments = templates.iter().flat_map(|template| self.deployments(outcome, template)).collect();
        Objects { templates, deployments }
    }

    /// One for each claim of an outcome. Pools whose claims are equal share a name.
    pub fn templates<'a>(&self, outcome: &'a Outcome) -> Vec<Template<'a>> {
        let (owner, namespace) = (&self.input.deployments[outcome.deployment as usize], self.namespace(outcome));
        let claims = outcome.claims.iter().filter(|it| !it.claim.requests.is_empty());
        claims.map(|claim| template(owner, namespace, claim)).collect()
    }

    /// The namespace, if the ModelDeployment names one.
    fn namespace(&self, outcome: &Outcome) -> Option<&str> {
        let position = outcome.deployment as usize;
        self.workloads[position].names_namespace.then_some(&self.input.deployments[position].namespace)
    }

    /// One for each pool that a Standalone member is on.
    fn deployments(&self, outcome: &Outcome, template: &Template) -> Vec<(u32, Value)> {
        let (position, engine) = (outcome.deployment as usize, template.claim.engine as usize);
        let Ok(pod) = &self.workloads[position].pods[engine] else { return Vec::new() };
        let (owner, replicas) = (&self.input.deployments[position], replicas_by_pool(outcome, engine));
        let engine = &owner.engines[engine];
        let on_pool = |&position: &u32| {
            let pool = &self.input.pools[position as usize];
            let cluster = &self.input.clusters[pool.cluster as usize].name;
            let mut selector = labels(owner, &engine.name);
            selector.extend([(CLUSTER_LABEL, label_value(cluster)), (POOL_LABEL, pool.name.clone())]);
            let name = hashed_name(&[&owner.name, &engine.name, &pool.name], &json!(selector).to_string());
            let spec = json!({
                "replicas": u64::from(*replicas.get(&position)?) * u64::from(engine.copies),
                "selector": { "matchLabels": selector },
                // A surge pod would wait for ever on a pool with no GPU to spare.
                "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxSurge": 0, "maxUnavailable": 1 } },
                "template": pod.clone().wired(&selector, &pool.name, &template.name),
            });
            let metadata = metadata(self.namespace(outcome), &name, &selector);
            Some((
                position,
                json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec }),
            ))
        };
        template.claim.pools.iter().filter_map(on_pool).collect()
    }
}

fn template<'a>(owner: &Deployment, namespace: Option<&str>, claim: &'a PodClaim) -> Template<'a> {
    let engine = &owner.engines[claim.engine as usize].name;
    let mut labels = labels(owner, engine);
    labels.insert(MEMBER_LABEL, claim.member.to_string());
    // Claims inherit these labels, which tell the controller whose devices they hold.
    let spec = json!({ "metadata": { "labels": labels }, "spec": { "devices": claim_json(&claim.claim) } });
    let name = hashed_name(&[&owner.name, engine], &spec.to_string());
    let object = json!({
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": metadata(namespace, &name, &labels),
        "spec": spec,
    });
    Template { name, claim, object }
}

fn labels(owner: &Deployment, engine: &str) -> BTreeMap<&'static str, String> {
    [(MANAGED_BY.0, MANAGED_BY.1.into()), (DEPLOYMENT_LABEL, label_value(&owner.name)), (ENGINE_LABEL, engine.into())]
        .into()
}

fn metadata(namespace: Option<&str>, name: &str, labels: &BTreeMap<&str, String>) -> Value {
    match namespace {
        None => json!({ "name": name, "labels": labels }),
        Some(namespace) => json!({ "name": name, "namespace": namespace, "labels": labels }),
    }
}

/// An object's name as a label's value, which has less room.
pub(crate) fn label_value(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_word = name.starts_with(is_plain) && name.ends_with(is_plain);
    let fits = name.len() <= LONGEST_LABEL && is_word && name.chars().all(|c| is_plain(c) || "-_.".contains(c));
    if fits { name.into() } else { hashed_name(&[name], name) }
}

/// A DNS label that reads as `parts` and differs whenever `content` does.
fn hashed_name(parts: &[&str], content: &str) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    stem.truncate(LONGEST_LABEL - HASH_LENGTH - 1);
    format!("{}-{}", stem.trim_end_matches('-'), short_hash(content)).trim_start_matches('-').into()
}

pub(crate) fn short_hash(content: &str) -> String {
    Digest::of(content.as_bytes()).hex()[..HASH_LENGTH].into()
}
