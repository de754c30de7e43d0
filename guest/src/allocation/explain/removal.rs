//! The claims and pods without which a node would have room.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::allocation::matcher::Released;
use crate::allocation::read::doubt;
use crate::allocation::solver::Outcome;
use crate::allocation::{Holder, Matcher, Removal};
use crate::types::{Finding, Subject};

/// How many nodes are tried.
const MOST_NODES: usize = 5;

/// Claims and pods that go together.
#[derive(Clone, Default)]
struct Tenant {
    claims: BTreeSet<usize>,
    pods: BTreeSet<usize>,
}

impl Matcher<'_> {
    /// `groups` has nodes that would serve if others let go, the nearest first.
    pub(super) fn removals(&self, groups: &[&[u32]]) -> Vec<Removal> {
        let nodes = groups.iter().flat_map(|nodes| nodes.iter().map(|&node| node as usize));
        let nodes = nodes.filter(|&node| self.is_large_enough(node)).take(MOST_NODES);
        let mut removals: Vec<_> = nodes.filter_map(|node| self.removal(node)).collect();
        removals.sort_by_key(|removal| removal.holders.iter().filter(|holder| !holder.being_deleted).count());
        removals
    }

    fn is_large_enough(&self, node: usize) -> bool {
        self.fleet.nodes[node].allocatable.is_none()
            || self.requests.iter().all(|it| {
                it.is_served_by_devices(self.fleet, node) || it.allocatable(self.fleet, node) >= Some(it.amount)
            })
    }

    /// Takes everything off the node, and puts back each tenant that leaves room.
    fn removal(&self, node: usize) -> Option<Removal> {
        let fleet = self.fleet;
        let (trial, site, _) = self.solve(&fleet.usage, node, Released::None);
        let claims = trial.holders(&site, &(0..trial.options.len()).collect::<Vec<_>>());
        let mut tenants: Vec<_> =
            claims.iter().map(|&claim| self.tenant(Some(claim), &fleet.claims[claim].pods)).collect();
        if self.shortages(&fleet.usage, node) != 0 {
            let pods = fleet.nodes[node].pods.iter().filter(|&&pod| !fleet.is_daemon(pod));
            tenants.extend(pods.map(|&pod| self.tenant(None, &[pod])));
        }
        let own: Vec<_> = self.allocated.iter().map(|claim| claim.claim).collect();
        tenants.retain(|tenant| !tenant.claims.iter().any(|claim| own.contains(claim)));
        // Those that are going anyway are put back last, after the least important, and then the largest.
        tenants.sort_by_cached_key(|tenant| {
            let pods = || tenant.pods.iter().map(|&pod| &fleet.pods[pod]);
            let is_going =
                pods().any(|pod| pod.is_deleted) || tenant.claims.iter().any(|&it| fleet.claims[it].is_deleted);
            let specs = || pods().filter_map(|pod| pod.spec.as_ref().ok());
            let devices: usize =
                tenant.claims.iter().flat_map(|&claim| &fleet.claims[claim].allocation).map(Vec::len).sum();
            let cpu = specs().filter_map(|spec| spec.requests.effective.get("cpu")).max().copied();
            (is_going, Reverse(specs().map(|spec| spec.priority).max()), devices, cpu)
        });
        if !self.fits_without(node, &together(&tenants)) {
            return None;
        }
        let mut position = 0;
        while position < tenants.len() {
            let tenant = tenants.remove(position);
            if !self.fits_without(node, &together(&tenants)) {
                tenants.insert(position, tenant);
                position += 1;
            }
        }
        let Tenant { claims, pods } = together(&tenants);
        let mut holders: Vec<_> = claims.iter().map(|&claim| fleet.claims[claim].holder()).collect();
        holders.extend(pods.iter().map(|&pod| fleet.pods[pod].holder()));
        claims.into_iter().for_each(|claim| self.add_unlisted_pods(claim, &mut holders));
        Some(Removal { node: node as u32, holders })
    }

    /// Some pods, with the claims that no other pod uses.
    fn tenant(&self, claim: Option<usize>, pods: &[usize]) -> Tenant {
        let claims = pods.iter().flat_map(|&pod| &self.fleet.pods[pod].claims).copied();
        let is_own = |&claim: &usize| {
            let claim = &self.fleet.claims[claim];
            claim.allocation.is_some() && claim.pods.iter().all(|pod| pods.contains(pod))
        };
        Tenant { claims: claims.filter(is_own).chain(claim).collect(), pods: pods.iter().copied().collect() }
    }

    /// The pods that a claim is reserved for are named even where the objects do not have them.
    fn add_unlisted_pods(&self, claim: usize, holders: &mut Vec<Holder>) {
        let namespace = &self.fleet.claims[claim].subject.namespace;
        for entry in self.fleet.reservations(claim).iter().filter(|entry| entry["resource"] == "pods") {
            let pod = Subject::new("Pod", entry["name"].as_str().unwrap_or_default());
            let subject = Subject { namespace: namespace.clone(), ..pod };
            if holders.iter().all(|holder| holder.subject != subject) {
                holders.push(Holder { subject, being_deleted: false });
            }
        }
    }

    fn fits_without(&self, node: usize, gone: &Tenant) -> bool {
        let claims: Vec<_> = gone.claims.iter().copied().collect();
        self.has_resources_without(node, gone.pods.iter().copied())
            && matches!(self.solve(&self.fleet.usage, node, Released::Claims(&claims)).2.outcome, Outcome::Allocated(_))
    }

    fn has_resources_without(&self, node: usize, pods: impl Iterator<Item = usize> + Clone) -> bool {
        let (fleet, shortages) = (self.fleet, self.shortages(&self.fleet.usage, node));
        let pods = pods.map(|pod| &fleet.pods[pod]).filter(|pod| pod.node == Some(node));
        let mut short =
            self.requests.iter().enumerate().filter(|(position, _)| shortages >> position.min(&63) & 1 == 1);
        short.all(|(_, request)| {
            let freed = pods.clone().filter_map(|pod| pod.spec.as_ref().ok()?.requests.effective.get(&request.name));
            freed.copied().fold(request.left(&fleet.usage, node), i64::saturating_add) >= request.amount
        })
    }

    /// A doubt if the scheduler could make room by preempting. It does so for resources, and never for devices.
    pub(super) fn preemption(&self, groups: &[&[u32]]) -> Option<Finding> {
        let (fleet, priority) = (self.fleet, self.spec.priority);
        if !self.spec.may_preempt || priority <= fleet.lowest_priority {
            return None;
        }
        let node = groups.iter().copied().flatten().map(|&node| node as usize).find(|&node| {
            let is_lower = |&pod: &usize| fleet.pods[pod].spec.as_ref().is_ok_and(|spec| spec.priority < priority);
            self.has_resources_without(node, fleet.nodes[node].pods.iter().copied().filter(is_lower))
                && matches!(self.solve(&fleet.usage, node, Released::None).2.outcome, Outcome::Allocated(_))
        })?;
        let message = format!("the scheduler may preempt pods of lower priority on `{}`", fleet.nodes[node].name);
        Some(doubt(format!("{message}, which Berth does not model")).at("spec.priority"))
    }
}

fn together(tenants: &[Tenant]) -> Tenant {
    let claims = tenants.iter().flat_map(|tenant| &tenant.claims).copied().collect();
    Tenant { claims, pods: tenants.iter().flat_map(|tenant| &tenant.pods).copied().collect() }
}
