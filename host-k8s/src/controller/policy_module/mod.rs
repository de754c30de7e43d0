//! Turns PolicyModules into the rollout's spec, and its status into theirs.

mod resource;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use berth_rollout::{Approvals, Offer, RolloutSpec, State, Status, Version};
use berth_service::{Reconciler, Wake};
use kube::api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

pub use self::resource::PolicyModule;
use self::resource::{Mode, PolicyModuleStatus};
use super::Controller;
use super::conditions::Conditions;
use crate::watch::Cache;

pub(super) async fn run(controller: &Controller) {
    let wake = Wake::default();
    controller.supervisor.on_status(&wake);
    let api = Api::all_with(controller.client.clone(), &ApiResource::erase::<PolicyModule>(&()));
    let cache =
        Cache::start(api.clone(), watcher::Config::default(), &wake, |object: DynamicObject| object.try_parse().ok());
    controller.service.reconcile(PolicyModules { controller, api, cache }, &wake).await;
}

struct PolicyModules<'a> {
    controller: &'a Controller,
    api: Api<DynamicObject>,
    cache: Cache<DynamicObject, PolicyModule>,
}

impl Reconciler for PolicyModules<'_> {
    const NAME: &'static str = "policy";

    async fn pass(&mut self) -> anyhow::Result<Option<Duration>> {
        // Until it is known whether a PolicyModule exists, the flags' policy must not act in its place.
        let Some(modules) = self.cache.snapshot().or_else(|| self.cache.is_unserved().then(Vec::new)) else {
            return Ok(None);
        };
        let modules: Vec<_> = modules.iter().map(Arc::as_ref).collect();
        let (enforced, shadow) = (oldest(&modules, Mode::Enforce), oldest(&modules, Mode::Shadow));
        let wanted = self.wanted(enforced, shadow);
        self.controller.supervisor.want(wanted.clone());
        let Some(status) = self.controller.supervisor.status(&wanted) else { return Ok(None) };
        let mut outcome = Ok(None);
        for module in &modules {
            let counts = [enforced, shadow].contains(&Some(module));
            outcome = outcome.and(self.report(module, counts.then_some(&status)).await.map(|()| None));
        }
        outcome
    }
}

impl PolicyModules<'_> {
    fn wanted(&self, enforced: Option<&PolicyModule>, shadow: Option<&PolicyModule>) -> RolloutSpec {
        let by_flags = &self.controller.by_flags;
        let Some(leading) = enforced.or(shadow) else { return by_flags.clone() };
        let policy = |module: &PolicyModule| module.spec.policy(&by_flags.flags).ok();
        let records = [enforced, shadow].into_iter().flatten().filter_map(|module| module.status.as_ref());
        RolloutSpec {
            flags: by_flags.flags.clone(),
            enforced: enforced.map_or_else(|| by_flags.enforced.clone(), policy),
            // Turning the one PolicyModule to `Shadow` must not change what is enforced.
            hold: enforced.is_none(),
            shadow: shadow.map_or_else(|| by_flags.shadow.clone(), policy),
            approvals: Some(leading.spec.approvals()),
            resume: records.map(|status| status.rollout.record.clone()).find(|record| record.active.is_some()),
        }
    }

    /// `rollout` is None for a module that an older one has displaced.
    async fn report(&self, module: &PolicyModule, rollout: Option<&Status>) -> anyhow::Result<()> {
        let before = module.status.clone().unwrap_or_default();
        let mut conditions = Conditions::new(&before.conditions, module.metadata.generation);
        let mut rollout = rollout.cloned();
        let offer = rollout.as_mut().and_then(|rollout| self.keep_own_part(module, rollout));
        let is_judged = before.conditions.iter().any(|old| old.observed_generation == module.metadata.generation);
        match (&rollout, &offer) {
            (None, _) => conditions.set("Ready", false, "Displaced", "an older PolicyModule has the same mode"),
            // After a restart the trial comes to what it came to before, so there is nothing to say meanwhile.
            (_, Some(Offer { state: State::Pending, .. })) if is_judged => return Ok(()),
            (_, None) => return Ok(()),
            (_, Some(Offer { state, message, .. })) => {
                conditions.set(
                    "Ready",
                    matches!(state, State::Active | State::Shadowing),
                    &format!("{state:?}"),
                    message,
                );
            }
        }
        let after = PolicyModuleStatus { rollout: rollout.unwrap_or_default(), conditions: conditions.list };
        if after != before {
            let reference = module.object_ref(&());
            if let Some(written) = self.controller.write_status(&self.api, &reference, &after).await? {
                self.cache.observe(written);
            }
            self.controller.announce(&reference, &before.conditions, &after.conditions).await;
        }
        Ok(())
    }

    /// Drops what concerns the module of the other mode, and returns what became of this one.
    fn keep_own_part(&self, module: &PolicyModule, rollout: &mut Status) -> Option<Offer> {
        if let Err(error) = module.spec.policy(&self.controller.by_flags.flags) {
            (rollout.candidate, rollout.shadow) = (Some(Offer::new(State::Refused, format!("{error:#}"))), None);
        } else if module.spec.mode == Mode::Enforce {
            rollout.shadow = None;
        } else if rollout.shadow.is_some() {
            rollout.candidate = None;
        }
        rollout.candidate.clone().or_else(|| Some(rollout.shadow.as_ref()?.offer.clone()))
    }
}

fn oldest<'a>(modules: &[&'a PolicyModule], mode: Mode) -> Option<&'a PolicyModule> {
    let of_mode = modules.iter().copied().filter(|module| module.spec.mode == mode);
    of_mode.min_by_key(|module| (module.creation_timestamp(), module.name_any()))
}

/// The policy that the cluster's controller applies, if a PolicyModule records one.
pub async fn active_policy(client: Client) -> kube::Result<Option<Version>> {
    let list = match Api::<PolicyModule>::all(client).list(&ListParams::default()).await {
        Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
        list => list?,
    };
    let modules: Vec<_> = list.iter().collect();
    let counting = [Mode::Enforce, Mode::Shadow].into_iter().filter_map(|mode| oldest(&modules, mode));
    Ok(counting.filter_map(|module| module.status.clone()).find_map(|status| status.rollout.record.active))
}

/// The cluster's policy as an operator's commands see it: the PolicyModules that count.
pub struct Operator {
    api: Api<PolicyModule>,
    name: String,
    pub status: Status,
    pub approvals: Approvals,
}

impl Operator {
    pub async fn read(client: Client) -> anyhow::Result<Self> {
        let api = Api::<PolicyModule>::all(client);
        let list = api.list(&ListParams::default()).await.context("cannot list the PolicyModules")?;
        let modules: Vec<_> = list.iter().collect();
        let shadow = oldest(&modules, Mode::Shadow);
        let leading = oldest(&modules, Mode::Enforce).or(shadow).context("the cluster has no PolicyModule")?;
        let status_of = |module: &PolicyModule| module.status.clone().unwrap_or_default().rollout;
        let status = Status { shadow: shadow.and_then(|module| status_of(module).shadow), ..status_of(leading) };
        Ok(Self { api, name: leading.name_any(), status, approvals: leading.spec.approvals() })
    }

    pub async fn give(&self, approvals: &Approvals) -> anyhow::Result<()> {
        let patch =
            Patch::Merge(json!({"spec": {"approved": approvals.approved, "rolledBack": approvals.rolled_back}}));
        let patched = self.api.patch(&self.name, &PatchParams::default(), &patch).await;
        patched.map(drop).with_context(|| format!("cannot change the PolicyModule `{}`", self.name))
    }
}
