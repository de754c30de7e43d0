//! Each member's pods as a pool will see them, worked out once for all the deployments that ask for the same.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use super::Role;
use super::catalog::{Catalog, Class};
use super::matching::{self, Match, Matches, Slots};
use super::reason::Reason;
use super::room::{Pods, Shape};
use super::workload::{PodKind, Workload};
use crate::allocation::{Fleet, Matcher};

/// The class of the one channel that NVIDIA's ComputeDomain driver publishes on each node.
const CHANNEL_CLASS: &str = "compute-domain-default-channel.nvidia.com";

/// The node selector's address, its match, the pod, the namespace of its own claims, and whether it has a channel.
type Key<'a> = (usize, Option<u32>, Option<&'a str>, &'a str, bool);

pub(super) struct Shapes<'a> {
    pub catalog: &'a Catalog<'a>,
    fleet: &'a Fleet,
    matches: Matches,
    known: RefCell<BTreeMap<Key<'a>, Result<Rc<Shape<'a>>, Reason>>>,
}

/// Why an engine's pods cannot be on a pool, whatever room it has.
pub(super) enum Unfit {
    /// A node of its class lacks what this member needs. [`Shapes::explain`] says what.
    Lacks(usize),
    Other(Reason),
}

impl<'a> Shapes<'a> {
    pub fn new(catalog: &'a Catalog<'a>, fleet: &'a Fleet) -> Self {
        Self { catalog, fleet, matches: Matches::default(), known: RefCell::default() }
    }

    pub fn matched(&self, kind: &PodKind, class: &Class) -> Option<Rc<Match>> {
        self.matches.get(kind.selector.as_ref()?, class)
    }

    /// Checks an engine against a pool's class. `is_new` adds the rules that running replicas are not held to.
    pub fn check(&self, kinds: &[PodKind], pool: usize, is_new: bool) -> Result<(), Unfit> {
        let spec = &self.catalog.input.pools[pool];
        let class = self.catalog.class_of(pool).ok_or_else(|| {
            let text = format!("its class `{}` is missing or invalid, or its cluster is invalid", spec.class_name);
            Unfit::Other(Reason::new("invalid-pool", text))
        })?;
        let mut claims_anything = false;
        for (member, kind) in kinds.iter().enumerate() {
            if is_new && !kind.allows_pool(&spec.name) {
                return Err(Unfit::Other(Reason::new("pool-not-selected", "the pod's template selects another pool")));
            }
            if kind.selector.is_some() {
                let matched = self.matched(kind, class).ok_or(Unfit::Lacks(member))?;
                if let Some(bar) = matched.bar.as_ref().filter(|_| is_new) {
                    return Err(Unfit::Other(for_role(kind, bar.clone())));
                }
                claims_anything |= matched.claims_anything();
            }
        }
        let text = "only Synthetic devices match, so the pods would claim no DRA device";
        let help = "add a request for a device with `claim: DRA`";
        claims_anything.then_some(()).ok_or_else(|| Unfit::Other(Reason::new("nothing-claimed", text).with_help(help)))
    }

    pub fn explain(kind: &PodKind, class: &Class) -> Reason {
        let reason = kind.selector.as_ref().map_or_else(Reason::out_of_budget, |it| matching::explain(it, class));
        for_role(kind, reason)
    }

    /// The pods of one copy of an engine that has passed [`Self::check`], largest first.
    pub fn members(&self, workload: &'a Workload<'a>, engine: usize, pool: usize) -> Result<Vec<Pods<'a>>, Reason> {
        let each =
            (0..workload.engines[engine].len()).map(|member| self.member(workload, (engine, member), pool, true));
        let mut members = each.collect::<Result<Vec<_>, _>>()?;
        members.sort_by_key(|pods| Reverse(pods.size()));
        Ok(members)
    }

    /// `with_shape` is false where real nodes will not be asked, since a shape costs a pass over their devices.
    pub fn member(
        &self,
        workload: &'a Workload<'a>,
        (engine, member): (usize, usize),
        pool: usize,
        with_shape: bool,
    ) -> Result<Pods<'a>, Reason> {
        let (input, kind) = (self.catalog.input, &workload.engines[engine][member]);
        let matched = self.catalog.class_of(pool).and_then(|class| self.matched(kind, class));
        let is_live = input.live.as_ref().is_some_and(|live| live.cluster == input.pools[pool].cluster);
        let shape = (with_shape && is_live).then(|| self.shape(workload, engine, kind, matched.as_deref()));
        Ok(Pods { member: member as u32, count: kind.spec.pods, matched, shape: shape.transpose()? })
    }

    fn shape(
        &self,
        workload: &'a Workload<'a>,
        engine: usize,
        kind: &'a PodKind<'a>,
        matched: Option<&Match>,
    ) -> Result<Rc<Shape<'a>>, Reason> {
        let claim = kind.selector.as_ref().zip(matched.filter(|matched| matched.claims_anything()));
        let has_channel = workload.spec.engines[engine].compute_domain && claim.is_some();
        let namespace = if kind.pod.get("resourceClaims").is_some() { &workload.spec.namespace } else { "" };
        let selector = kind.selector.as_ref().map_or(0, |selector| Rc::as_ptr(selector).addr());
        let compile = || {
            if has_channel && !self.fleet.classes.contains_key(CHANNEL_CLASS) {
                let text =
                    format!("`computeDomain` needs NVIDIA's DRA driver, and there is no DeviceClass `{CHANNEL_CLASS}`");
                return Err(Reason::new("no-compute-domain", text));
            }
            let devices = claim.map(|(selector, matched)| matching::claim(selector.written, matched).to_json());
            let channel =
                json!({ "requests": [{ "name": "channel", "exactly": { "deviceClassName": CHANNEL_CLASS } }] });
            let claims = devices.iter().map(|it| ("devices", it)).chain(has_channel.then_some(("channel", &channel)));
            match Matcher::for_template(self.fleet, &workload.spec.namespace, &kind.pod, &claims.collect::<Vec<_>>()) {
                Ok(matcher) => Ok(Rc::new(Shape { matcher, slots: Slots::default() })),
                Err(findings) => {
                    let each = findings
                        .into_iter()
                        .map(|it| Reason { help: it.help, ..Reason::new("pod-cannot-start", it.message) });
                    Err(for_role(kind, Reason::all(each.take(3)).unwrap_or_else(Reason::out_of_budget)))
                }
            }
        };
        let key = (selector, matched.map(|matched| matched.id), kind.spec.pod.as_deref(), namespace, has_channel);
        self.known.borrow_mut().entry(key).or_insert_with(compile).clone()
    }
}

pub(super) fn for_role(kind: &PodKind, reason: Reason) -> Reason {
    match kind.spec.role {
        Role::Standalone => reason,
        Role::Leader => reason.prefixed("for the leader, "),
        Role::Worker => reason.prefixed("for a worker, "),
    }
}
