//! The topology call.

use crate::policy::open;
use crate::sandbox::Limits;
use crate::topology::{self, History, Layout, LayoutInput};
use crate::{Fault, Policy, Question};

/// For each byte of names that goes in.
const PER_BYTE: Limits = Limits { fuel: 20_000, memory: 256 };

impl Question for LayoutInput {
    type Answer = Layout;
    const NAME: &'static str = "layout";

    fn put_to(&self, policy: &Policy) -> Result<Layout, Fault> {
        let limits = Limits::BASE.plus(name_bytes(self), PER_BYTE);
        let context = policy.context(self.kubernetes());
        let (mut sandbox, guest) = open!(policy, topology, limits);
        sandbox.call(limits, |store| guest.call_lay_out(store, &context, self))?.map_err(Fault::Refused)
    }
}

fn name_bytes(input: &LayoutInput) -> usize {
    let listed: usize = input.groups.iter().map(|group| group.ready.len() + group.not_ready.len()).sum();
    let remembered = match &input.history {
        History::Unrecorded | History::Fresh => 0,
        History::Seed(seed) => seed.blocks.iter().map(|block| block.name.len() + block.nodes.len()).sum(),
        History::Ledger(ledger) => {
            let blocks = ledger.domains.iter().flat_map(|domain| &domain.blocks);
            blocks.map(|block| block.name.len() + block.rack.as_ref().map_or(0, |rack| rack.members.len())).sum()
        }
    };
    let cliques = input.cliques.iter().map(|clique| clique.nodes.len());
    let switches = input.switches.iter().map(|switch| switch.hosts.len() + switch.links.len());
    listed + remembered + cliques.chain(switches).sum::<usize>()
}
