//! One pass: decide, then write the placements, the objects and the statuses that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use berth_checks::Failure;
use berth_checks::placement::subject;
use berth_decider::{Decided, KeptForTrials};
use berth_engine::Digest;
use berth_engine::placement::{Deployment, PlacementInput, Plan};
use berth_engine::types::Subject;
use berth_input::objects;
use berth_input::report::{one_line, subject_name};

use super::cached::Custom;
use super::crds::{CLASS, CLUSTER};
use super::drift::Exchange;
use super::pacing::Pacing;
use super::publish::Publisher;
use super::report::Report;
use super::status::ClusterStatus;
use super::verdict::{Errors, Verdict};
use super::world::{Caches, World};
use super::{apply, fleet, progress};
use crate::controller::Controller;
use crate::modelplane::Declared;
use crate::modelplane::cluster::Cluster;
use crate::modelplane::live::History;
use crate::modelplane::replicas::Clock;
use crate::modelplane::status::DeploymentStatus;

/// For at most this many seconds, a new gang has its pool to itself while its pods are bound.
const GANG_HEAD_START: u64 = 15;

/// What one pass leaves for the next.
#[derive(Default)]
pub(super) struct Memory {
    /// The ModelDeployments that make the policy fault, by uid. Each is left out until it or the policy changes.
    culprits: BTreeMap<String, Culprit>,
    /// What the policy last said about its settings, so that each remark is logged once.
    remarks: Vec<String>,
    clock: Clock,
    pacing: Pacing,
}

struct Culprit {
    /// Its labels and its spec.
    json: String,
    revision: Digest,
    fault: String,
    /// Its replicas go on running, so a candidate that would take them off still needs approval.
    _question: KeptForTrials,
}

pub(super) struct Pass<'a> {
    pub controller: &'a Controller,
    pub caches: &'a Caches,
    pub world: &'a World,
    pub exchange: &'a Exchange,
}

struct Answer<'a> {
    declared: Declared,
    /// The object behind each of the input's deployments, and its past.
    objects: Vec<&'a Custom<DeploymentStatus>>,
    histories: Vec<History<'a>>,
    decided: Decided<Plan>,
}

impl<'a> Pass<'a> {
    /// Returns how soon the next pass is due if nothing changes.
    pub async fn run(&self, topic: &str, memory: &mut Memory) -> anyhow::Result<Option<Duration>> {
        let (world, now) = (self.world, jiff::Timestamp::now().as_second().unsigned_abs());
        let cluster = Cluster::new(&world.seen, now, self.controller.options.pending_timeout.as_secs());
        let local = world.local_cluster(self.controller.options.cluster.as_deref());
        let mut publisher = Publisher { controller: self.controller, caches: self.caches, drift: None, now };
        let answer = match self.decide(topic, &cluster, local.as_ref().ok().copied(), memory).await {
            Ok(answer) => answer,
            Err(failure) => {
                // The last good answer stays applied, so only the specs that it does not cover have anything to report.
                let unjudged = world.deployments.iter().filter(|it| it.status.observed_generation != it.generation);
                let cause = Verdict::no("PolicyFault", failure.to_string());
                let reports: Vec<_> = unjudged.map(|it| Report::undecided(&cluster, it, cause.clone())).collect();
                publisher.carry_out(&reports, &mut memory.pacing).await?;
                return Err(failure.into());
            }
        };
        let (input, plan) = (&answer.declared.input, &answer.decided.answer);
        let remarks: Vec<_> = plan.findings.iter().filter(|it| it.subject.kind == "Settings").map(one_line).collect();
        remarks.iter().filter(|it| !memory.remarks.contains(it)).for_each(|remark| tracing::warn!("{remark}"));
        memory.remarks = remarks;
        let errors = Errors::new(answer.declared.findings.iter().chain(&plan.findings));
        let drift = self.exchange.ask(valid_part(input, &errors), &world.hardware);
        publisher.drift = drift.as_deref();

        let cause = |object: &Custom<DeploymentStatus>| {
            let fault = || memory.culprits.get(object.uid()).map(|culprit| Verdict::no("PolicyFault", &culprit.fault));
            let no_cluster = || local.as_ref().err().map(|cause| Verdict::no("NoCluster", cause));
            let unreadable =
                || errors.about(&local.as_ref().ok()?.document.subject).filter(|_| input.clusters.is_empty());
            let bad_cluster = || {
                Some(Verdict::no("NoCluster", format!("the InferenceCluster is invalid: {}", unreadable()?.message)))
            };
            errors.about(&object.document.subject).or_else(fault).or_else(no_cluster).or_else(bad_cluster)
        };
        let mut reports = answer.reports(&cluster, |object| cause(object).is_none());
        reports.extend(world.deployments.iter().filter_map(|it| Some(Report::undecided(&cluster, it, cause(it)?))));
        self.controller.placement_metrics.set(&reports, input, &plan.pools);

        let mut outcome = Ok(());
        for class in &world.classes {
            let status = fleet::class_status(class, &errors, publisher.drift);
            outcome = outcome.and(publisher.publish(&CLASS, &self.caches.classes, class, &class.status, &status).await);
        }
        for it in &world.clusters {
            let status = fleet::cluster_status(it, &local, &errors, (input, &plan.pools));
            outcome = outcome.and(publisher.publish(&CLUSTER, &self.caches.clusters, it, &it.status, &status).await);
        }
        outcome = outcome.and(publisher.carry_out(&reports, &mut memory.pacing).await);

        let unclaimed = world.seen.pods.iter().filter_map(|pod| progress::reported_at(pod)).filter(|&time| time > now);
        memory.pacing.wake_at(unclaimed.chain(plan.expires.map(|time| time.max(now + 1))).min());
        let due = memory.pacing.finish(&world.deployments.iter().map(|it| it.uid()).collect());
        outcome.map(|()| due.map(|due| Duration::from_secs(due.saturating_sub(now))))
    }

    /// Asks the policy, and asks again without the few deployments that make it fault.
    async fn decide(
        &self,
        topic: &str,
        cluster: &Cluster<'a>,
        local: Option<&'a Custom<ClusterStatus>>,
        memory: &mut Memory,
    ) -> Result<Answer<'a>, Failure> {
        let (world, decider) = (self.world, &self.controller.decider);
        let revision = decider.active().map(|policy| policy.revision());
        memory.culprits.retain(|uid, culprit| {
            Some(&culprit.revision) == revision.as_ref()
                && world.deployments.iter().any(|it| it.uid() == uid && it.document.json() == culprit.json)
        });
        loop {
            let asked = world.deployments.iter().map(Arc::as_ref).filter(|it| !memory.culprits.contains_key(it.uid()));
            let (classes, parsed) =
                (world.classes.iter().map(|it| &it.document), asked.clone().map(|it| it.parsed().clone()));
            let mut declared = Declared::new(classes, local.map(|it| &it.document), parsed);
            declared.input.kubernetes = world.kubernetes.clone();
            let objects: Vec<_> = asked.filter(|it| it.parsed().is_ok()).collect();
            let stored = objects.iter().map(|it| (it.status.clone(), it.status.observed_generation == it.generation));
            let (histories, expires) =
                declared.go_live(cluster, objects::join([]), stored.collect(), &mut memory.clock);
            memory.pacing.wake_at(expires);
            let mut question = declared.input.clone();
            question.live.iter_mut().for_each(|live| live.objects = world.objects(&declared));
            let question = Arc::new(question);
            let failure = match decider.decide_on(topic, question.clone()).await {
                Ok(decided) => return Ok(Answer { declared, objects, histories, decided }),
                Err(failure) => failure,
            };
            let Some(policy) = decider.active().filter(|_| failure.is_policy_fault()) else { return Err(failure) };
            let revision = policy.revision();
            let faulty = question.clone();
            let found = tokio::task::spawn_blocking(move || berth_checks::culprits(&policy, &*faulty))
                .await
                .unwrap_or_default();
            if found.is_empty() {
                return Err(failure);
            }
            for object in found.into_iter().map(|position| objects[position]) {
                let (json, revision) = (object.document.json().into(), revision.clone());
                let topic = format!("{topic} with {}", subject_name(&object.document.subject));
                let _question = decider.keep_for_trials(topic, question.clone());
                memory
                    .culprits
                    .insert(object.uid().into(), Culprit { json, revision, fault: failure.to_string(), _question });
            }
        }
    }
}

impl<'a> Answer<'a> {
    /// For the deployments that the policy has judged, in the order in which it gave them room.
    fn reports(&self, cluster: &Cluster, is_judged: impl Fn(&Custom<DeploymentStatus>) -> bool) -> Vec<Report<'a>> {
        let (gang_pools, mut warnings) = (self.gang_pools(cluster.now), BTreeMap::<_, Vec<_>>::new());
        let findings = self.declared.findings.iter().chain(&self.decided.answer.findings);
        for finding in findings.filter(|it| matches!(it.code.as_str(), "ignored-field" | "rule-error")) {
            warnings.entry((&*finding.subject.namespace, &*finding.subject.name)).or_default().push(finding.clone());
        }
        let report = |outcome: &berth_engine::placement::Outcome| {
            let position = outcome.deployment as usize;
            let (object, history) =
                (Some(self.objects[position]).filter(|it| is_judged(it))?, &self.histories[position]);
            let subject = apply::Subject {
                model: &self.declared.model(outcome, &self.decided.answer.pools),
                history,
                cluster,
                reference: &object.reference,
            };
            let warnings = warnings.get(&(object.document.namespace(), object.name())).cloned().unwrap_or_default();
            Some(Report { warnings, ..Report::decided(&subject, object, &self.decided.digest, &gang_pools) })
        };
        self.decided.answer.outcomes.iter().filter_map(report).collect()
    }

    /// The pools on which a gang of Berth's own has just been given racks, and is not bound yet.
    fn gang_pools(&self, now: u64) -> BTreeSet<String> {
        let (input, mut pools) = (&self.declared.input, BTreeSet::new());
        for outcome in &self.decided.answer.outcomes {
            let (spec, history) =
                (&input.deployments[outcome.deployment as usize], &self.histories[outcome.deployment as usize]);
            for replica in &outcome.replicas {
                let bound = replica.earlier.map(|position| &history.replicas[position as usize].whole_gangs);
                let new = replica
                    .gangs
                    .iter()
                    .filter(|it| it.block_label.is_some() && now < it.started.saturating_add(GANG_HEAD_START));
                for gang in new.filter(|gang| bound.is_none_or(|bound| !bound.contains_key(&gang.id))) {
                    let engine = spec.engines.iter().position(|it| it.name == gang.engine && !it.external);
                    pools.extend(engine.map(|engine| input.pools[replica.pools[engine] as usize].name.clone()));
                }
            }
        }
        pools
    }
}

/// What can be checked for drift. The replicas play no part in that.
fn valid_part(input: &PlacementInput, errors: &Errors) -> PlacementInput {
    let class = |name: &String| Subject { kind: CLASS.name.into(), namespace: String::new(), name: name.clone() };
    let deployments = input.deployments.iter().filter(|it| errors.about(&subject(it)).is_none());
    let bare = |it: &Deployment| Deployment {
        namespace: it.namespace.clone(),
        name: it.name.clone(),
        engines: it.engines.clone(),
        ..Deployment::default()
    };
    PlacementInput {
        kubernetes: input.kubernetes.clone(),
        classes: input.classes.iter().filter(|it| errors.about(&class(&it.name)).is_none()).cloned().collect(),
        clusters: input.clusters.clone(),
        pools: input.pools.clone(),
        deployments: deployments.map(bare).collect(),
        live: None,
    }
}
