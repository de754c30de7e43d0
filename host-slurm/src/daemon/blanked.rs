//! The guard against an inventory whose features are suddenly gone, as when a column is blanked.

use std::collections::BTreeSet;

use berth_engine::features::FeatureNode;
use berth_layout::{Hold, HoldKind};
use berth_topology::{hostlist, some_nodes};

use super::pass::PassContext;

/// Up to this many nodes may lose their features whatever their share.
const FEW: usize = 2;

/// If most nodes that had features would have none, those keep what `before` declared, or are left alone.
pub(super) fn keep_blanked(
    declared: &mut Vec<FeatureNode>,
    before: &[FeatureNode],
    rack: usize,
    pass: &mut PassContext,
) {
    let had = BTreeSet::from_iter(hostlist::expand(&pass.store.get().with_features).unwrap_or_default());
    // A column that has gone must not leave these nodes with only what the policy adds.
    declared.retain(|node| !(node.undeclared && had.contains(&node.name)));
    let is_blank = |node: &FeatureNode| node.declared.trim_matches([' ', ',']).is_empty();
    let mut have = BTreeSet::from_iter(declared.iter().filter(|node| !is_blank(node)).map(|node| node.name.clone()));
    let lost = declared.iter().map(|node| &node.name).filter(|name| had.contains(*name) && !have.contains(*name));
    let lost = BTreeSet::from_iter(lost.cloned());
    let (count, mut is_approved) = (lost.len(), false);
    if count > FEW && (count == had.len() || (2 * count > had.len() && count > rack)) {
        let message = format!("{count} of {} nodes would lose all their features at once", had.len());
        let preview =
            vec![format!("the inventory has no features for {}", some_nodes(lost.iter().map(String::as_str)))];
        let hold = Hold::in_state(HoldKind::Features, message, preview, &pass.token_state());
        is_approved = pass.approvals.allows(&hold);
        if !is_approved {
            pass.report.hold(hold, Some("restore them in the inventory"));
            declared.retain(|node| !lost.contains(&node.name));
            declared.extend(before.iter().filter(|node| lost.contains(&node.name)).cloned());
            have.extend(lost);
        }
    }
    // An inventory without the column changes nothing, so Slurm's nodes still have what they had.
    let listed: BTreeSet<_> = declared.iter().filter(|node| !node.undeclared).map(|node| &node.name).collect();
    let names = have.iter().chain(had.iter().filter(|name| !listed.contains(name) && listed.is_empty()));
    let names = hostlist::compress(names.map(String::as_str));
    // A full disk must not stop the features.
    pass.store
        .update(|state| (state.with_features, state.approvals) = (names, state.approvals + u64::from(is_approved)))
        .ok();
}
