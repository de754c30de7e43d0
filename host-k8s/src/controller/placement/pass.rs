//! One pass: decide, record the placements, then write the objects and the statuses that differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_checks::Failure;
use berth_checks::placement::subject;
use berth_decider::Decided;
use berth_engine::Digest;
use berth_engine::placement::{PlacementInput, Plan};
use berth_engine::types::Subject;
use futures::{FutureExt, StreamExt};
use kube::Api;

use super::apply::Changes;
use super::cached::Custom;
use super::crds::{CLASS, CLUSTER, DEPLOYMENT, Kind};
use super::drift::{Exchange, Findings};
use super::question::{Question, local_cluster};
use super::report::{Report, Verdict, Writes};
use super::status::{ClusterStatus, DeploymentStatus, Status};
use super::world::{Caches, CustomCache, World};
use super::{Errors, fleet};
use crate::controller::Controller;

/// How many ModelDeployments are written to at once.
const CONCURRENCY: usize = 8;
/// Reasons that only say that work is under way, or repeat another condition.
const NO_EVENT: [&str; 6] = ["Applying", "NotDeployed", "Starting", "RollingOut", "NotPlaced", "NoWorkload"];

/// The ModelDeployments that make the policy fault, by uid. Each is left out until it or the policy changes.
#[derive(Default)]
pub(super) struct Culprits(BTreeMap<String, Culprit>);

struct Culprit {
    /// Its labels and its spec.
    json: String,
    revision: Digest,
    fault: String,
}

pub(super) struct Pass<'a> {
    pub controller: &'a Controller,
    pub caches: &'a Caches,
    pub world: &'a World,
    pub exchange: &'a Exchange,
}

struct Answer<'a> {
    question: Question<'a>,
    live: Arc<PlacementInput>,
    decided: Decided<Plan>,
}

impl<'a> Pass<'a> {
    pub async fn run(&self, topic: &str, culprits: &mut Culprits) -> anyhow::Result<()> {
        let world = self.world;
        let local = local_cluster(world, self.controller.options.cluster.as_deref());
        let Answer { question, live, decided } = match self.decide(topic, local.as_ref().ok().copied(), culprits).await
        {
            Ok(answer) => answer,
            Err(failure) => return self.report_failure(failure).await,
        };
        let errors = Errors::new(question.declared.findings.iter().chain(&decided.answer.findings));
        let drift = self.exchange.ask(valid_part(&question.declared.input, &errors), &world.nodes);
        let drift = drift.as_deref();

        let cause = |object: &Custom<DeploymentStatus>| {
            let fault = || culprits.0.get(object.uid()).map(|culprit| Verdict::no("PolicyFault", &culprit.fault));
            let no_cluster = || local.as_ref().err().map(|cause| Verdict::no("NoCluster", cause));
            let unreadable =
                || errors.about(&local.as_ref().ok()?.document.subject).filter(|_| live.clusters.is_empty());
            let bad_cluster = || {
                Some(Verdict::no("NoCluster", format!("the InferenceCluster is invalid: {}", unreadable()?.message)))
            };
            errors.about(&object.document.subject).or_else(fault).or_else(no_cluster).or_else(bad_cluster)
        };
        let outcomes =
            decided.answer.outcomes.iter().map(|outcome| (question.objects[outcome.deployment as usize], outcome));
        let judged = outcomes.filter(|(object, _)| cause(object).is_none());
        let judged =
            judged.map(|(object, it)| Report::decided(world, object, (&question.declared, &decided.digest), it));
        let unjudged =
            world.deployments.iter().filter_map(|object| Some(Report::undecided(world, object, cause(object)?)));
        let mut outcome = self.carry_out(judged.chain(unjudged).collect(), drift).await;

        for class in &world.classes {
            let status = fleet::class_status(class, &errors, drift);
            outcome = outcome.and(self.publish(&CLASS, &self.caches.classes, class, &class.status, &status).await);
        }
        for cluster in &world.clusters {
            let status = fleet::cluster_status(cluster, &local, &errors, &live);
            outcome =
                outcome.and(self.publish(&CLUSTER, &self.caches.clusters, cluster, &cluster.status, &status).await);
        }
        outcome
    }

    /// Asks the policy, and asks again without the few deployments that make it fault.
    async fn decide(
        &self,
        topic: &str,
        cluster: Option<&'a Custom<ClusterStatus>>,
        culprits: &mut Culprits,
    ) -> Result<Answer<'a>, Failure> {
        let (world, decider) = (self.world, &self.controller.decider);
        let revision = decider.active().map(|policy| policy.revision());
        culprits.0.retain(|uid, culprit| {
            Some(&culprit.revision) == revision.as_ref()
                && world.deployments.iter().any(|it| it.uid() == uid && it.document.json() == culprit.json)
        });
        loop {
            let deployments = world.deployments.iter().map(Arc::as_ref).filter(|it| !culprits.0.contains_key(it.uid()));
            let question = Question::new(world, cluster, &deployments.collect::<Vec<_>>());
            let live = Arc::new(question.live(world));
            let failure = match decider.decide_on(topic, live.clone()).await {
                Ok(decided) => return Ok(Answer { question, live, decided }),
                Err(failure) => failure,
            };
            let Some(policy) = decider.active().filter(|_| failure.is_policy_fault()) else { return Err(failure) };
            let revision = policy.revision();
            let found =
                tokio::task::spawn_blocking(move || berth_checks::culprits(&policy, &*live)).await.unwrap_or_default();
            if found.is_empty() {
                return Err(failure);
            }
            for object in found.into_iter().map(|position| question.objects[position]) {
                let (json, revision) = (object.document.json().into(), revision.clone());
                culprits.0.insert(object.uid().into(), Culprit { json, revision, fault: failure.to_string() });
            }
        }
    }

    /// The last good answer stays applied, so only the specs that it does not cover have anything to report.
    async fn report_failure(&self, failure: Failure) -> anyhow::Result<()> {
        let unjudged = self.world.deployments.iter().filter(|it| it.status.observed_generation != it.generation);
        let cause = Verdict::no("PolicyFault", failure.to_string());
        self.carry_out(unjudged.map(|it| Report::undecided(self.world, it, cause.clone())).collect(), None).await?;
        Err(failure.into())
    }

    /// Returns the first failure, having done all that could be done for the other deployments.
    async fn carry_out(&self, reports: Vec<Report<'_>>, drift: Option<&Findings>) -> anyhow::Result<()> {
        let (mut outcome, mut recorded) = (Ok(()), Vec::new());
        // New placements are stored one by one, in the policy's order and before any pod exists to take devices. A
        // successor then finds the start of the same plan wherever this process dies.
        for report in &reports {
            let (changes, before) = (Changes::new(self.world, report), &report.object.status);
            let mut stored = before.clone();
            if report.status.placements != before.placements {
                stored =
                    report.status(before, if changes.affect_pods() { Writes::Due } else { Writes::Unneeded }, drift);
                let written = self.publish(&DEPLOYMENT, &self.caches.deployments, report.object, before, &stored).await;
                if written.is_err() {
                    outcome = outcome.and(written);
                    continue;
                }
            }
            recorded.push(self.finish(report, changes, stored, drift).boxed());
        }
        let finished: Vec<_> = futures::stream::iter(recorded).buffer_unordered(CONCURRENCY).collect().await;
        finished.into_iter().fold(outcome, Result::and)
    }

    async fn finish(
        &self,
        report: &Report<'_>,
        changes: Changes,
        stored: DeploymentStatus,
        drift: Option<&Findings>,
    ) -> anyhow::Result<()> {
        let applied = changes.apply(self.controller, self.caches).await;
        let (writes, applied) = match applied {
            Ok(()) if changes.affect_pods() => (Writes::Made, Ok(())),
            Ok(()) => (Writes::Unneeded, Ok(())),
            // Sending an invalid object again soon would not help, so the pass does not fail for it.
            Err(error) => match error.downcast_ref() {
                Some(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => {
                    (Writes::Failed(format!("{error}: {}", status.message)), Ok(()))
                }
                _ => (Writes::Failed(format!("{error}: {}", error.root_cause())), Err(error)),
            },
        };
        let status = report.status(&stored, writes, drift);
        applied.and(self.publish(&DEPLOYMENT, &self.caches.deployments, report.object, &stored, &status).await)
    }

    /// Writes a status if it differs, with an Event for each condition that is news.
    async fn publish<S: Status>(
        &self,
        kind: &Kind,
        cache: &CustomCache<S>,
        object: &Custom<S>,
        before: &S,
        after: &S,
    ) -> anyhow::Result<()> {
        if before == after {
            return Ok(());
        }
        let (client, resource) = (self.controller.client.clone(), kind.resource());
        let api = match &object.reference.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        if let Some(written) = self.controller.write_status(&api, &object.reference, after).await? {
            cache.observe(written);
        }
        let news: Vec<_> =
            after.conditions().iter().filter(|it| !NO_EVENT.contains(&it.reason.as_str())).cloned().collect();
        self.controller.announce(&object.reference, before.conditions(), &news).await;
        Ok(())
    }
}

/// What can be checked for drift. The number of replicas plays no part in that.
fn valid_part(declared: &PlacementInput, errors: &Errors) -> PlacementInput {
    let mut valid = declared.clone();
    let class = |name: &String| Subject { kind: CLASS.name.into(), namespace: String::new(), name: name.clone() };
    valid.classes.retain(|it| errors.about(&class(&it.name)).is_none());
    valid.deployments.retain(|deployment| errors.about(&subject(deployment)).is_none());
    valid.deployments.iter_mut().for_each(|deployment| deployment.replicas = 1);
    valid
}
