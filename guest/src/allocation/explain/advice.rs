//! Ways forward for a claim that fits nowhere, which no one node shows.

use super::trial::{Candidate, Trial};
use crate::allocation::solver::Count;
use crate::types::Finding;

impl<'a> Trial<'a> {
    /// Says so if a request, or all together, need more devices than a node has. `samples` has a node of each kind.
    pub fn larger_than_any_node(&self, samples: &[u32]) -> Option<Finding> {
        let (mut total, mut found) = (0, None);
        let note = |who: &str, need: u64, most: u64| {
            let message = format!("{who} needs {need} devices, and no node has more than {most} that match");
            let help = "one claim cannot span nodes: ask for fewer, and run several pods with a claim each";
            (need > most).then(|| Finding::note("larger-than-any-node", message).with_help(help))
        };
        for request in 0..self.claim.requests.len() {
            let options = self.options_of(request);
            let counts = options.iter().map(|option| match option.alternative.count {
                Count::Exactly(count) => count,
                Count::All => 1,
            });
            let (need, first) = (counts.min()?, options.first()?.alternative);
            let note = note(&format!("request `{}`", first.request), need, self.most_matching(options, samples)?);
            found = found.or(note.map(|note| note.at(&first.path)));
            total = need.saturating_add(total);
        }
        found.or_else(|| note("the claim", total, self.most_matching(&self.options, samples)?))
    }

    /// The most devices of one node that match any of `options`. None if none does, or one can serve many times.
    fn most_matching(&self, options: &[Candidate<'a>], samples: &[u32]) -> Option<u64> {
        let matches = |&device: &usize| options.iter().any(|option| self.standing(option, device).matches());
        let mut matching = self.profiles.all.iter().map(|profile| profile.first).filter(matches).peekable();
        if matching.peek().is_none() || matching.any(|device| self.fleet.devices[device].shared) {
            return None;
        }
        let counts = samples.iter().map(|&node| self.fleet.nodes[node as usize].devices().filter(matches).count());
        counts.max().filter(|&most| most > 0).map(|most| most as u64)
    }
}
