//! A deployment that is fit to be placed.

use std::rc::Rc;

use serde_json::{Value, json};

use super::catalog::Catalog;
use super::matching::{NodeSelector, NodeSelectors};
use super::review::Review;
use super::{Deployment, Engine, Member, POOL_LABEL, Role};
use crate::dra::Toleration;
use crate::names::Form;
use crate::types::Finding;
use crate::words;

pub(super) const MAX_REPLICAS: u32 = 10_000;
const MAX_ENGINES: usize = 16;
const MAX_MEMBERS: usize = 16;
const MAX_COPIES: u32 = 1024;
const MAX_WORKER_NODES: u32 = 4096;
const MAX_PODS: u64 = 100_000;
/// A host stores each gang's racks, and a status has a size limit.
const MAX_GANGS: u64 = 2_000;
const ENGINES: &str = "spec.template.spec.engines";

pub(super) struct Workload<'a> {
    pub position: u32,
    pub spec: &'a Deployment,
    /// Each engine's members.
    pub engines: Vec<Vec<PodKind<'a>>>,
}

/// A member that is fit to be placed.
pub(super) struct PodKind<'a> {
    pub spec: &'a Member,
    /// None for a member that rides along.
    pub selector: Option<Rc<NodeSelector<'a>>>,
    /// The scheduling fields of its PodSpec.
    pub pod: Value,
}

impl PodKind<'_> {
    /// Whether the template's own constraints on the pool label leave a pool open. This needs no Node to tell.
    pub fn allows_pool(&self, pool: &str) -> bool {
        if self.spec.pod.is_none() {
            return true;
        }
        let holds = |expression: &Value| {
            let is_listed = expression["values"].as_array().is_some_and(|values| values.iter().any(|it| it == pool));
            match expression["operator"].as_str().filter(|_| expression["key"] == POOL_LABEL) {
                Some("In") => is_listed,
                Some("NotIn") => !is_listed,
                operator => operator != Some("DoesNotExist"),
            }
        };
        let is_open = |term: &Value| term["matchExpressions"].as_array().into_iter().flatten().all(holds);
        let required = &self.pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        self.pod["nodeSelector"][POOL_LABEL].as_str().is_none_or(|named| named == pool)
            && required["nodeSelectorTerms"].as_array().is_none_or(|terms| terms.iter().any(is_open))
    }
}

impl Engine {
    pub(super) fn is_gang(&self) -> bool {
        self.members.iter().any(|member| member.role == Role::Leader)
    }
}

impl<'a> Workload<'a> {
    /// The deployments that are fit to be placed, and the positions of the others.
    pub fn all(catalog: &Catalog<'a>, findings: &mut Vec<Finding>) -> (Vec<Self>, Vec<u32>) {
        let (mut selectors, mut workloads, mut invalid) = (NodeSelectors::new(catalog), Vec::new(), Vec::new());
        for (deployment, position) in catalog.input.deployments.iter().zip(0..) {
            match Self::new(position, deployment, &mut selectors, findings) {
                Some(workload) => workloads.push(workload),
                None => invalid.push(position),
            }
        }
        (workloads, invalid)
    }

    /// None for a deployment that is bad input, with the errors among `findings`.
    fn new(
        position: u32,
        spec: &'a Deployment,
        selectors: &mut NodeSelectors<'a>,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let mut review = Review::new(spec.subject(), findings);
        review.deployment(spec);
        let mut engines = Vec::new();
        for (index, engine) in spec.engines.iter().enumerate().take(MAX_ENGINES) {
            review.engine(engine, &format!("{ENGINES}[{index}]"));
            let members = engine.members.iter().take(MAX_MEMBERS).map(|spec| PodKind {
                spec,
                selector: review.node_selector(spec, selectors),
                pod: spec.pod.as_ref().and_then(|pod| serde_json::from_str(pod).ok()).unwrap_or_else(|| json!({})),
            });
            engines.push(members.collect());
        }
        review.passed().then_some(Self { position, spec, engines })
    }
}

impl Review<'_> {
    fn deployment(&mut self, spec: &Deployment) {
        self.name(&spec.name, Form::Subdomain, "name", "metadata.name".into());
        if !spec.namespace.is_empty() {
            self.name(&spec.namespace, Form::DnsLabel, "namespace", "metadata.namespace".into());
        }
        self.within(spec.replicas, 0, MAX_REPLICAS, "`replicas`", "spec.replicas");
        self.within(spec.engines.len(), 1, MAX_ENGINES, "the number of `engines`", ENGINES);
        self.unique(spec.engines.iter().map(|engine| engine.name.as_str()), |index| format!("{ENGINES}[{index}]"));
        let inner = spec.template_tolerations as usize;
        for (index, toleration) in spec.tolerations.iter().enumerate() {
            let (parent, index) = index.checked_sub(inner).map_or(("spec.template.spec", index), |at| ("spec", at));
            self.toleration(toleration, &format!("{parent}.tolerations[{index}]"));
        }
        let pods = |engine: &Engine| {
            engine.members.iter().map(|member| u64::from(member.pods)).sum::<u64>().saturating_mul(engine.copies.into())
        };
        // Even with no replica wanted, one is tried out to say which pools are too small for it.
        let replicas = spec.replicas.max(1);
        let pods = spec.engines.iter().map(pods).fold(0, u64::saturating_add).saturating_mul(replicas.into());
        if self.passed() {
            self.within(pods, 0, MAX_PODS, "the number of pods", "spec.replicas");
        }
        let gangs: u64 = spec.engines.iter().filter(|it| it.is_gang()).map(|it| u64::from(it.copies)).sum();
        if self.passed() {
            self.within(gangs * u64::from(replicas), 0, MAX_GANGS, "the number of gangs", "spec.replicas");
        }
    }

    fn toleration(&mut self, toleration: &Toleration, path: &str) {
        if !toleration.effect.is_empty() {
            self.effect(&toleration.effect, format!("{path}.effect"));
        }
        let (field, message) = match toleration.operator.as_str() {
            _ if toleration.seconds.is_some() => {
                ("tolerationSeconds", "a cluster's taint is tolerated for ever or not at all".into())
            }
            "" | "Equal" if toleration.key.is_empty() => {
                ("key", "a toleration needs `key` or `operator: Exists`".into())
            }
            "Exists" if !toleration.value.is_empty() => {
                ("value", "`value` cannot be given with `operator: Exists`".into())
            }
            "" | "Equal" | "Exists" => return,
            other => ("operator", format!("`{other}` is neither `Equal` nor `Exists`")),
        };
        self.add(Finding::error("invalid-toleration", message).at(format!("{path}.{field}")));
    }

    fn engine(&mut self, engine: &Engine, path: &str) {
        self.name(&engine.name, Form::DnsLabel, "engine name", format!("{path}.name"));
        self.within(engine.copies, 1, MAX_COPIES, "`copies`", &format!("{path}.copies"));
        self.within(engine.members.len(), 1, MAX_MEMBERS, "the number of `members`", &format!("{path}.members"));
        let count = |role| engine.members.iter().filter(|member| member.role == role).count();
        if !matches!((count(Role::Standalone), count(Role::Leader), count(Role::Worker)), (0 | 1, 0, 0) | (0, 1, 1..)) {
            let message = "an engine is one `Standalone` member, or one `Leader` with its `Worker` members";
            self.add(Finding::error("invalid-roles", message).at(format!("{path}.members")));
        }
        if let Some(within) = &engine.within {
            self.name(within, Form::LabelValue, "level name", format!("{path}.topology.within"));
        }
        for member in &engine.members {
            self.within(member.pods, 1, MAX_WORKER_NODES, "`nodes`", &format!("{}.worker.nodes", member.path));
        }
        let selects = |member: &Member| member.node_selector.is_some() || member.flat_selector.is_some();
        if let Some(first) = engine.members.first().filter(|_| !engine.members.iter().any(selects)) {
            let error = Finding::error("missing-field", "`nodeSelector` is required, since no device is inferred");
            let help = "list what each pod needs in `nodeSelector.devices`, each with a `name` and `selectors`";
            self.add(error.at(format!("{}.nodeSelector", first.path)).with_help(help));
        }
    }

    fn node_selector<'a>(&mut self, member: &'a Member, known: &mut NodeSelectors<'a>) -> Option<Rc<NodeSelector<'a>>> {
        let path = format!("{}.nodeSelector", member.path);
        if let Some(flat) = &member.flat_selector {
            self.add(retired(flat).at(format!("{path}.cel")));
            return None;
        }
        let (selector, findings) = known.get(member.node_selector.as_ref()?, member.cpu.as_deref(), &path);
        findings.into_iter().for_each(|finding| self.add(finding));
        selector
    }
}

fn retired(flat: &str) -> Finding {
    let rewritten = berth_cel::rewrite_flat_dialect(flat).unwrap_or_else(|| flat.into());
    let on_one_line = words::on_one_line(&rewritten).replace('\'', "''");
    Finding::error("flat-selector", "`nodeSelector.cel` has been replaced by `nodeSelector.devices`")
        .with_help(format!("write `devices: [{{name: gpu, selectors: [{{cel: '{on_one_line}'}}]}}]`"))
}
