//! Makes the writes of one pass, for as long as other changes can be kept waiting.

use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt};
use kube::Api;

use super::cached::Custom;
use super::crds::{DEPLOYMENT, Kind};
use super::drift::Findings;
use super::pacing::{Pacing, take_turns};
use super::report::{Report, Writes, meaning};
use super::status::Status;
use super::world::{Caches, CustomCache};
use crate::controller::Controller;
use crate::modelplane::status::DeploymentStatus;

/// How many ModelDeployments are written to at once.
const CONCURRENCY: usize = 8;
/// A pass starts on no further ModelDeployment after this long. The next pass goes on, with the newcomers in view.
const WRITING_TIME: Duration = Duration::from_secs(1);
/// Reasons that only say that work is under way, or repeat another condition.
const NO_EVENT: [&str; 8] =
    ["Applying", "Deployed", "NotDeployed", "Starting", "Replacing", "RollingOut", "NotPlaced", "NoWorkload"];

pub(super) struct Publisher<'a> {
    pub controller: &'a Controller,
    pub caches: &'a Caches,
    /// None while it is not known.
    pub drift: Option<&'a Findings>,
    pub now: u64,
}

struct Task<'r> {
    report: &'r Report<'r>,
    /// Why its objects are not tried in this pass.
    failure: Option<String>,
    is_rewording: bool,
}

impl Publisher<'_> {
    /// Returns the first failure to write a status, having done all that could be done for the other deployments.
    pub async fn carry_out(&self, reports: &[Report<'_>], pacing: &mut Pacing) -> anyhow::Result<()> {
        let tasks = reports.iter().filter_map(|report| self.task(report, pacing)).collect();
        let tasks = take_turns(tasks, |task| task.report.object.document.namespace().into());
        // A dry run changes nothing, so its next pass would only start on the same objects again.
        let deadline = Some(Instant::now() + WRITING_TIME).filter(|_| !self.controller.options.dry_run);
        let runs = tasks.iter().map(|task| {
            async move {
                if deadline.is_some_and(|it| Instant::now() > it) { None } else { Some((task, self.run(task).await)) }
            }
            .boxed()
        });
        let runs: Vec<_> =
            futures::stream::iter(runs.collect::<Vec<_>>()).buffer_unordered(CONCURRENCY).collect().await;
        let mut outcome = Ok(());
        for run in runs {
            let Some((Task { report, failure, is_rewording }, result)) = run else {
                pacing.wake_at(Some(self.now));
                continue;
            };
            let Custom { generation, .. } = report.object;
            match result {
                Ok(_) if *is_rewording => pacing.reworded(report.object.uid(), self.now),
                Ok(new) if failure.is_none() => pacing.record(report.object.uid(), *generation, new, self.now),
                result => outcome = outcome.and(result.map(drop)),
            }
        }
        outcome
    }

    /// None if the deployment needs no write now.
    fn task<'r>(&self, report: &'r Report<'r>, pacing: &mut Pacing) -> Option<Task<'r>> {
        let (object, changes) = (report.object, &report.changes);
        pacing.wake_at(changes.is_held.then_some(self.now + 1));
        let failure =
            (!changes.is_empty()).then(|| pacing.recent_failure(object.uid(), object.generation, self.now)).flatten();
        if !changes.is_empty() && failure.is_none() {
            return Some(Task { report, failure, is_rewording: false });
        }
        let status = report.status(&object.status, writes(report, failure.clone()), self.drift);
        if (DeploymentStatus { policy: object.status.policy.clone(), ..status.clone() }) == object.status {
            return None;
        }
        let is_rewording = meaning(&status) == meaning(&object.status);
        (!is_rewording || pacing.may_reword(object.uid(), self.now)).then_some(Task { report, failure, is_rewording })
    }

    /// Gives the reason if an object could not be written.
    async fn run(&self, Task { report, failure, .. }: &Task<'_>) -> anyhow::Result<Option<String>> {
        let (object, changes, cache) = (report.object, &report.changes, &self.caches.deployments);
        let (mut stored, mut failure) = (object.status.clone(), failure.clone());
        if failure.is_none() && !changes.is_empty() {
            // A pod that cannot be marked only leaves the choice to its ReplicaSet.
            if let Err(error) = changes.mark(self.controller, self.caches).await {
                tracing::warn!("{error:#}");
            }
            // Placements are stored before any pod exists to take devices, so a successor finds them wherever this
            // process dies.
            if report.status.placements != stored.placements {
                let status = report.status(
                    &stored,
                    if changes.affect_pods() { Writes::Due } else { Writes::Unneeded },
                    self.drift,
                );
                self.publish(&DEPLOYMENT, cache, object, &stored, &status).await?;
                stored = status;
            }
            failure = changes.write(self.controller, self.caches).await.err().map(|error| match error.downcast_ref() {
                Some(kube::Error::Api(status)) => format!("{error}: {}", status.message),
                _ => format!("{error}: {}", error.root_cause()),
            });
        }
        let status = report.status(&stored, writes(report, failure.clone()), self.drift);
        self.publish(&DEPLOYMENT, cache, object, &stored, &status).await.map(|()| failure)
    }

    /// Writes a status if it differs, with an Event for each condition that is news.
    pub async fn publish<S: Status>(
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

fn writes(report: &Report, failure: Option<String>) -> Writes {
    match failure {
        Some(cause) => Writes::Failed(cause),
        None if report.changes.is_held => Writes::Due,
        None if report.changes.affect_pods() => Writes::Made,
        None => Writes::Unneeded,
    }
}
