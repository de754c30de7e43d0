//! Why a pool with the right hardware has no room, in words.
//!
//! These leave out figures that change whenever any node does, since a host rewrites a status when its reasons change.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::gangs::GangAsk;
use super::pods::Pods;
use super::state::{Node, Room};
use crate::placement::reason::Reason;
use crate::words::{self, counted};

/// Names the ModelDeployment that a claim was made for.
const DEPLOYMENT_LABEL: &str = "berth.dev/deployment";

impl<'a> Room<'a> {
    fn nodes_in(&self, pool: usize) -> impl Iterator<Item = &Node> + Clone {
        self.pools[pool].tree.units.iter().flat_map(|unit| &unit.nodes).map(|&node| &self.nodes[node])
    }

    /// The real nodes that take pods, each with its position in the fleet.
    fn usable_in(&self, pool: usize) -> impl Iterator<Item = (&Node, usize)> + Clone {
        self.nodes_in(pool).filter(|node| node.is_usable).filter_map(|node| Some((node, node.real?)))
    }

    /// A selector's error on one of the pool's real devices, for which kube-scheduler would give up on the pod.
    pub fn selector_error(&self, pool: usize, pods: &Pods) -> Option<Reason> {
        let matcher = &pods.shape.as_ref()?.matcher;
        let error = self.usable_in(pool).find_map(|(_, real)| matcher.error(&self.usage, real))?;
        Some(Reason { help: error.help, ..Reason::new("selector-error", error.message) })
    }

    /// Why a pod would not go to the pool's nodes even if they were empty, as far as they show it.
    pub fn unsuitable(&self, pool: usize, pods: &Pods) -> Option<Reason> {
        let matcher = &pods.shape.as_ref()?.matcher;
        let mut admitted = self.usable_in(pool).filter(|&(_, real)| matcher.admits(real)).peekable();
        let (_, real) = match admitted.peek() {
            None => self.usable_in(pool).next()?,
            Some(_) => {
                let unused = |&(node, real): &(&Node, usize)| {
                    node.accelerators.iter().all(|&device| self.usage.is_untouched(self.fleet, real, device))
                };
                let nodes: Vec<_> = admitted.collect();
                let fails = |it: &(&Node, usize)| unused(it) && matcher.fit(&self.usage, it.1).is_none();
                *nodes.first().filter(|_| nodes.iter().all(fails))?
            }
        };
        Some(Reason::new("nodes-unsuitable", format!("its nodes do not suit the pod: {}", self.why_not(real, pods)?)))
    }

    fn why_not(&self, real: usize, pods: &Pods) -> Option<String> {
        let reasons = pods.shape.as_ref()?.matcher.why_not(&self.usage, real);
        let text = reasons.iter().map(|reason| reason.summary.as_str()).collect::<Vec<_>>().join("; ");
        (!text.is_empty()).then(|| format!("on `{}`, {text}", self.fleet.nodes[real].name))
    }

    /// Why one more pod has no node in the pool.
    pub fn fullness(&self, pool: usize, pods: &Pods) -> String {
        let admits = |node: &&Node| {
            node.real.zip(pods.shape.as_ref()).is_none_or(|(real, it)| it.matcher.admits(self.usage.original(real)))
        };
        let usable = self.pools[pool].tree.units.iter().flat_map(|unit| &unit.usable).map(|it| &self.nodes[it.2]);
        let roomiest = usable.filter(admits).min_by_key(|node| (Reverse(node.free), node.real));
        let needs = pods.matched.as_ref().and_then(|matched| matched.whole_accelerators).unwrap_or(0);
        let refusal = |node: &Node| self.why_not(node.real.filter(|_| !node.is_added)?, pods);
        match roomiest {
            Some(node) if node.free < needs => {
                format!("it is full: a pod needs {needs} of a node's devices, and at most {} are free", node.free)
            }
            _ => match roomiest.and_then(refusal) {
                Some(refusal) => format!("no node has room: {refusal}"),
                None if self.pools[pool].spare_nodes > 0 => "it is full, apart from its racks' spare nodes".into(),
                None => "it is full: too few nodes have the devices free".into(),
            },
        }
    }

    /// Why no rack or wider unit takes a gang. None where the pool has no racks.
    pub fn lack_of_racks(&mut self, ask: &GangAsk) -> Option<Reason> {
        let nodes = self.nodes_needed(ask.pool, ask.members, 1)?;
        let widest = match self.levels(ask, nodes) {
            Ok(levels) => *levels?.end(),
            Err(reason) => return Some(reason),
        };
        let spaces = self.spaces(ask);
        let tree = &self.pools[ask.pool].tree;
        let best = tree.at_level(widest).min_by_key(|&unit| (Reverse(spaces[unit].nodes), tree.units[unit].name))?;
        let members =
            tree.racks_in(best).into_iter().flat_map(|rack| &tree.units[rack].nodes).map(|&it| &self.nodes[it]);
        let down: Vec<_> = members.filter(|node| !node.is_usable).filter_map(|node| node.real).collect();
        let cordoned = down.iter().filter(|&&real| self.fleet.nodes[real].cordoned).count() as u64;
        let others =
            [(cordoned, "cordoned"), (down.len() as u64 - cordoned, "down"), (spaces[best].spare, "kept spare")];
        let others = others.into_iter().filter(|(count, _)| *count > 0);
        let others =
            others.map(|(count, state)| format!("{count} more {} {state}", if count == 1 { "is" } else { "are" }));
        let name = Some(tree.units[best].name).filter(|name| !name.is_empty()).unwrap_or("the pool");
        let mut text = format!("needs {}; {name} has {}", counted(nodes, "node"), spaces[best].nodes);
        if let Some(others) = Some(words::listed(others, 3)).filter(|others| !others.is_empty()) {
            text += &format!(", and {others}");
        }
        let wider = (widest + 1..=tree.levels.len()).find(|&it| tree.at_level(it).any(|it| spaces[it].nodes >= nodes));
        let help = wider.map(|level| format!("it would fit with `topology.within: {}`", tree.level_name(level)));
        (spaces[best].nodes < nodes).then(|| Reason { help, ..Reason::new("no-room", text) })
    }

    /// For each pool, the devices that each ModelDeployment or other user's claim holds, by `namespace/name`.
    pub fn holders(&self) -> BTreeMap<usize, BTreeMap<String, u64>> {
        let mut holders = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (position, claim) in self.fleet.claims.iter().enumerate() {
            let grant = self.fleet.grant_of_claim(position);
            let Some(node) = self.node_of_grant(&grant) else { continue };
            let user = claim.pods.first().map_or(&claim.subject.name, |&pod| &self.fleet.pods[pod].subject.name);
            let name = format!("{}/{}", claim.subject.namespace, claim.label(DEPLOYMENT_LABEL).unwrap_or(user));
            *holders.entry(self.nodes[node].pool).or_default().entry(name).or_default() +=
                grant.devices().count() as u64;
        }
        holders
    }
}
