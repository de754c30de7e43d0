//! The features call.

use crate::features::{self, FeaturePlan, FeaturesInput};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::{Fault, Policy, Question};

const EACH_ITEM: Limits = Limits { fuel: 100_000, memory: 1 << 10 };
const EACH_LABEL_BYTE: Limits = Limits { fuel: 1_000, memory: 4 };
/// For running the rules of the settings on one node.
const RULES: Limits = Limits { fuel: 50_000_000, memory: 0 };

/// Counts nodes and features, with a list once for each node that holds it.
fn items(input: &FeaturesInput) -> usize {
    let held = |index: u32| input.feature_lists.get(index as usize).map_or(0, Vec::len);
    let each = input.nodes.iter().map(|node| {
        node.declared.split(',').count() + node.held.map_or(0, |lists| held(lists.available) + held(lists.active))
    });
    each.sum::<usize>() + input.layout.iter().map(|block| block.nodes.len()).sum::<usize>()
}

impl Question for FeaturesInput {
    type Answer = FeaturePlan;
    const NAME: &'static str = "features";

    fn put_to(&self, policy: &Policy) -> Result<FeaturePlan, Fault> {
        let (labels, ruled) = (self.nodes.iter().map(|node| node.labels.len()).sum(), policy.settings() != "{}");
        let limits = Limits::BASE.plus(items(self), EACH_ITEM).plus(labels, EACH_LABEL_BYTE);
        let limits = limits.plus(if ruled { self.nodes.len() } else { 0 }, RULES);
        let context = policy.context(self.kubernetes());
        let (mut sandbox, guest) = open!(policy, features, limits);
        sandbox.call(limits, |store| guest.call_plan_features(store, &context, self))?.map_err(Fault::Refused)
    }
}
