//! Turns the policy's answer for one ModelDeployment into its next status.

use std::collections::BTreeSet;

use berth_checks::placement::{causes, pool_names, summary};
use berth_engine::Digest;
use berth_engine::types::Finding;
use berth_input::report::without_subject;

use super::apply::{Changes, Subject};
use super::cached::Custom;
use super::drift::{self, Findings};
use super::progress;
use super::verdict::Verdict;
use crate::controller::conditions::{Conditions, clipped};
use crate::modelplane::cluster::Cluster;
use crate::modelplane::status::{Claim, Counts, DeploymentStatus, Miss, Placement, Setback};
use crate::modelplane::{Model, NoWorkload};

/// An object has a size limit, and `berth explain` has none.
const MOST_MISSES: usize = 64;
const MOST_POOLS: usize = 64;
const REASON_BYTES: usize = 2048;
const CAUSE_BYTES: usize = 480;

/// How far the writes that change a deployment's pods have come.
pub(super) enum Writes {
    Unneeded,
    Due,
    Made,
    Failed(String),
}

/// A status but for its conditions, one of which depends on how the writes go.
pub(super) struct Report<'a> {
    pub object: &'a Custom<DeploymentStatus>,
    pub status: DeploymentStatus,
    pub changes: Changes,
    /// About fields that have no effect, and rules that raise an error.
    pub warnings: Vec<Finding>,
    pub placed: Verdict,
    /// Assuming that the writes succeed.
    pub deployed: Verdict,
    pub obstacle: Option<(&'static str, String)>,
    pub is_rolling: bool,
}

impl<'a> Report<'a> {
    /// For a deployment that the policy has not judged. Its replicas stay as they are.
    pub fn undecided(cluster: &Cluster, object: &'a Custom<DeploymentStatus>, cause: Verdict) -> Self {
        let spec: serde_json::Value = serde_json::from_str(object.document.json()).unwrap_or_default();
        let wanted = spec["spec"]["replicas"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(1);
        let mut status =
            DeploymentStatus { misses: Vec::new(), observed_generation: object.generation, ..object.status.clone() };
        let presence = cluster.presence(object.document.namespace(), object.name());
        let [bound, ready] = progress::count(cluster, presence, &status.claims).map(|count| count.min(wanted));
        status.replicas = Counts { wanted, placed: 0, bound, ready };
        status.placements.iter_mut().for_each(|placement| placement.spared = true);
        let (deployed, changes) = (not_placed(), Changes::default());
        Self {
            object,
            status,
            changes,
            warnings: Vec::new(),
            placed: cause,
            deployed,
            obstacle: None,
            is_rolling: false,
        }
    }

    pub fn decided(
        subject: &Subject,
        object: &'a Custom<DeploymentStatus>,
        policy: &Digest,
        gang_pools: &BTreeSet<String>,
    ) -> Self {
        let Subject { model, history, cluster, .. } = *subject;
        let (spec, outcome, presence) = (model.spec, model.outcome, cluster.of(model.spec));
        let mut placements = model.placements(history);
        subject.flag_damaged(&mut placements);
        let misses = outcome.misses.iter().take(MOST_MISSES).map(|miss| Miss {
            engine: spec.engines[miss.engine as usize].name.clone(),
            pools: names(model, &miss.pools),
            code: miss.code.clone(),
            reason: clipped(&causes(miss), REASON_BYTES),
            help: miss.help.as_ref().map(|help| clipped(help, REASON_BYTES)),
        });
        let setbacks = outcome.setbacks.iter().cloned().map(|it| Setback {
            pool: it.pool,
            block: it.block,
            until: it.until.cast_signed(),
            revision: model.digest.clone(),
        });
        let kept = outcome.replicas.iter().filter_map(|replica| replica.earlier).chain(outcome.spared.iter().copied());
        let kept: Vec<_> = kept.map(|position| &history.replicas[position as usize]).collect();
        let bound = (kept.iter().filter(|replica| replica.is_bound).count() as u32).min(spec.replicas);
        let ready = (kept.iter().filter(|replica| replica.is_ready).count() as u32).min(spec.replicas);
        let selector = model.selector(&placements).into_iter().map(|(key, value)| format!("{key}={value}"));
        let existing = subject.existing();
        let status = DeploymentStatus {
            observed_generation: object.generation,
            policy: Some(policy.to_string()),
            replicas: Counts { wanted: spec.replicas, placed: outcome.replicas.len() as u32, bound, ready },
            selector: Some(selector.collect::<Vec<_>>().join(",")),
            service: existing
                .iter()
                .find(|it| it.kind == "Service" && it.tags.gang.is_none())
                .map(|it| it.name.clone()),
            workload: history.status.workload,
            setbacks: setbacks.collect(),
            claims: claims(subject, &placements),
            placements,
            misses: misses.collect(),
            conditions: Vec::new(),
        };
        let is_current = |it: &Claim| status.claims.iter().any(|claim| claim.template == it.template);
        let has_old_pods = presence
            .pods
            .iter()
            .filter(|(pod, _)| pod.deleted.is_none() && pod.tags.is_none())
            .any(|(pod, _)| !status.claims.iter().any(|claim| pod.templates.contains(&claim.template)));
        let is_rolling = status.placements.iter().any(|it| it.spared || it.outdated)
            || existing.iter().any(|object| object.is_rolling)
            || has_old_pods
            || !history.status.claims.iter().all(is_current);
        let (changes, obstacle) = (Changes::new(subject, &status, gang_pools), progress::obstacle(cluster, presence));
        Self {
            object,
            status,
            changes,
            warnings: Vec::new(),
            placed: placed(model),
            deployed: deployed(model),
            obstacle,
            is_rolling,
        }
    }

    /// The whole status. `drift` is None while it is not known.
    pub fn status(&self, before: &DeploymentStatus, writes: Writes, drift: Option<&Findings>) -> DeploymentStatus {
        let (deployed, ready) = match writes {
            Writes::Unneeded => (self.deployed.clone(), self.ready(false)),
            Writes::Due => (Verdict::no("Applying", "its objects are being written"), self.ready(true)),
            Writes::Made => (self.deployed.clone(), self.ready(true)),
            Writes::Failed(cause) => (Verdict::no("WriteFailed", cause), Verdict::no("NotDeployed", self.counts())),
        };
        let mut conditions = Conditions::new(&before.conditions, self.object.generation);
        self.placed.set("Placed", &mut conditions);
        deployed.set("Deployed", &mut conditions);
        ready.set("Ready", &mut conditions);
        if let Some(first) = self.warnings.first() {
            let reason = if first.code == "rule-error" { "RuleError" } else { "IgnoredField" };
            let messages: Vec<_> = self.warnings.iter().map(without_subject).collect();
            Verdict::no(reason, messages.join("; ")).set("Understood", &mut conditions);
        }
        drift::set(drift, &self.object.document.subject, &before.conditions, &mut conditions);
        DeploymentStatus { conditions: conditions.list, ..self.status.clone() }
    }

    fn counts(&self) -> String {
        let Counts { wanted, placed, bound, ready } = self.status.replicas;
        format!("of {wanted} wanted, {placed} placed, {bound} bound and {ready} ready")
    }

    fn ready(&self, is_changing: bool) -> Verdict {
        let (Counts { wanted, bound, ready, .. }, counts) = (self.status.replicas, self.counts());
        match &self.obstacle {
            Some((reason, cause)) => Verdict::no(reason, format!("{}; {counts}", clipped(cause, CAUSE_BYTES))),
            None if !self.placed.holds && self.placed.reason != "Replacing" => Verdict::no("NotPlaced", counts),
            None if bound > 0 && (is_changing || self.is_rolling) => {
                Verdict::no("RollingOut", format!("it waits for new pods to be ready and old ones to go; {counts}"))
            }
            None if ready == wanted && !is_changing => Verdict::yes("Ready", counts),
            None if bound == 0 && !self.deployed.holds => Verdict::no("NoWorkload", counts),
            None => Verdict::no("Starting", counts),
        }
    }
}

/// A status without its wording, and without the policy, which may have changed and decided the same.
pub(super) fn meaning(status: &DeploymentStatus) -> DeploymentStatus {
    let mut status = DeploymentStatus { policy: None, ..status.clone() };
    status.conditions.iter_mut().for_each(|condition| condition.message.clear());
    status.misses.iter_mut().for_each(|miss| (miss.reason, miss.help) = (String::new(), None));
    status
}

fn names(model: &Model, pools: &[u32]) -> Vec<String> {
    pools.iter().take(MOST_POOLS).map(|&it| model.input.pools[it as usize].name.clone()).collect()
}

/// Replicas that the first release placed keep its claims, as do those that have nowhere to go.
fn claims(Subject { model, history, .. }: &Subject, placements: &[Placement]) -> Vec<Claim> {
    let is_as_before = model.templates.is_empty() || placements.iter().all(|it| it.pod_revision().is_none());
    if is_as_before && !placements.is_empty() {
        let is_used = |claim: &&Claim| {
            placements.iter().any(|it| it.pools.get(&claim.engine).is_some_and(|it| claim.pools.contains(it)))
        };
        return history.status.claims.iter().filter(is_used).cloned().collect();
    }
    let each = model.templates.iter().map(|template| {
        let (engine, member) = (&model.spec.engines[template.claim.engine as usize], template.claim.member);
        Claim {
            engine: engine.name.clone(),
            member,
            pods: engine.copies.saturating_mul(engine.members[member as usize].pods),
            pools: names(model, &template.claim.pools),
            template: template.name.clone(),
        }
    });
    each.collect()
}

fn placed(Model { input, spec, outcome, .. }: &Model) -> Verdict {
    let share = format!("{} of {} replicas are placed", outcome.replicas.len(), spec.replicas);
    let pools: BTreeSet<_> = outcome.replicas.iter().flat_map(|replica| replica.pools.iter().copied()).collect();
    let share =
        if pools.is_empty() { share } else { format!("{share}, on {}", pool_names(input, &Vec::from_iter(pools))) };
    let (missing, spared) = ((spec.replicas as usize).saturating_sub(outcome.replicas.len()), outcome.spared.len());
    if missing == 0 {
        return Verdict::yes("Placed", share);
    }
    let has = |codes: &[&str]| outcome.misses.iter().any(|miss| codes.contains(&miss.code.as_str()));
    let is_starting = outcome.replicas.iter().any(|it| it.earlier.is_none_or(|it| !spec.earlier[it as usize].ready));
    let reason = match () {
        () if has(&["no-pods"]) => "NoPods",
        () if has(&["timed-out"]) => "TimedOut",
        () if is_starting && spared >= missing => {
            return Verdict::no("Replacing", format!("{share}; the others are replaced as these become ready"));
        }
        () if has(&["held", "no-compute-domain"]) => "Waiting",
        () if has(&["pod-cannot-start"]) => "PodCannotStart",
        () if has(&["no-room", "too-few-nodes"]) => "NoRoom",
        () => "NoMatchingPool",
    };
    let left = if spared > 0 { format!(", and {spared} more are left as they are") } else { String::new() };
    Verdict::no(reason, format!("{}; {share}{left}", clipped(&summary(input, spec, outcome), CAUSE_BYTES)))
}

fn not_placed() -> Verdict {
    Verdict::no("NotPlaced", "nothing is written until it is placed")
}

fn deployed(model: &Model) -> Verdict {
    match model.left_to_others().next() {
        Some((engine, cause)) => {
            let reason = match cause {
                NoWorkload::NeedsServingStack => "NeedsServingStack",
                NoWorkload::External => "External",
                NoWorkload::NoPodTemplate => "NoPodTemplate",
            };
            Verdict::no(
                reason,
                format!("no workload is made for `{engine}`: {cause}; attach your own to `status.claims`"),
            )
        }
        None if model.outcome.replicas.len() + model.outcome.spared.len() == 0 && model.spec.replicas > 0 => {
            not_placed()
        }
        None => Verdict::yes("Deployed", "each placed engine has its workload"),
    }
}
