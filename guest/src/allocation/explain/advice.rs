//! Ways forward for a pod that fits nowhere, which no one node shows.

use crate::allocation::matcher::{Candidate, Standing, Trial};
use crate::allocation::solver::Count;
use crate::types::Finding;

const DUMP: &str =
    "kubectl get deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates,nodes,pods -A -o yaml";

impl Trial<'_> {
    /// Makes a finding one about an alternative.
    pub(super) fn place(&self, finding: Finding, option: &Candidate, field: &str) -> Finding {
        finding.about(self.claims[option.claim].subject.clone()).at(format!("{}{field}", option.alternative.path))
    }

    /// Says so if a request, or all together, need more devices than a node has.
    pub(super) fn larger_than_any_node(&self) -> Option<Finding> {
        let (mut total, mut found) = (0, None);
        let note = |who: &str, need: u64, most: u64| {
            let message = format!("{who} needs {need} devices, and no node has more than {most} that match");
            let help = "a pod cannot span nodes: ask for fewer, and run several pods with a claim each";
            (need > most).then(|| Finding::note("larger-than-any-node", message).with_help(help))
        };
        for request in 0..self.requests.len() {
            let options = self.options_of(request);
            let counts = options.iter().map(|option| match option.alternative.count {
                Count::Exactly(count) => count,
                Count::All => 1,
            });
            let (need, first) = (counts.min()?, options.first()?);
            let who = format!("request `{}`", self.label(first, &first.alternative.request));
            found = found.or(note(&who, need, self.most_matching(options)?).map(|it| self.place(it, first, "")));
            total = need.saturating_add(total);
        }
        let who = if self.claims.len() == 1 { "the claim" } else { "the pod" };
        found.or_else(|| note(who, total, self.most_matching(&self.options)?))
    }

    /// The most devices of one node that match any of `options`. None if none does, or one can serve many times.
    fn most_matching(&self, options: &[Candidate]) -> Option<u64> {
        let matches = |&device: &usize| options.iter().any(|option| self.standing(option, device).matches());
        let mut matching = self.profiles.all.iter().map(|profile| profile.first).filter(matches).peekable();
        let is_reusable = options.iter().any(|option| option.alternative.admin_access);
        if matching.peek().is_none() || is_reusable || matching.any(|device| self.fleet.traits(device).shared) {
            return None;
        }
        // Nodes in one state have the same models, so one of each is enough unless a selector reads more than that.
        let (states, mut seen) = (self.fleet.device_states(), vec![false; self.fleet.nodes.len()]);
        let is_new = |&node: &usize| {
            self.profiles.sets_apart(self.fleet, node) || !std::mem::replace(&mut seen[states[node] as usize], true)
        };
        let counts =
            (0..states.len()).filter(is_new).map(|node| self.fleet.nodes[node].devices().filter(matches).count());
        counts.max().filter(|&most| most > 0).map(|most| most as u64)
    }

    /// Says so if no device at all is in a request's class.
    pub(super) fn without_devices(&self) -> Option<Finding> {
        let is_empty = |option: &&Candidate| option.standings.iter().all(|it| matches!(it, Standing::OtherClass));
        let option = self.options.iter().find(is_empty)?;
        let class = &option.alternative.device_class;
        let help = match self.fleet.has_nodes || !self.fleet.slices.is_empty() {
            true => format!("check that the DRA driver for `{class}` is running on the nodes that have the hardware"),
            false => format!("use `--live`, or give the output of `{DUMP}`"),
        };
        let warning = match self.fleet.slices.is_empty() {
            true => Finding::warning("no-slices", "there is no ResourceSlice, so no device"),
            false => Finding::warning("no-devices", format!("no ResourceSlice has a device of the class `{class}`")),
        };
        Some(self.place(warning.with_help(help), option, ".deviceClassName"))
    }
}
