//! The holds that depend on the running Slurm.

use std::collections::BTreeSet;

use anyhow::Result;
use berth_layout::{Hold, HoldKind, Liveness, live_nodes};

use crate::daemon::pass::PassContext;
use crate::daemon::topology::gap::{Gap, Part};
use crate::daemon::topology::moves::has_foreign_override;
use crate::daemon::topology::preflight::Site;

/// Whether a change may go ahead. If not, it is reported.
pub(super) fn allows(
    hold: Option<Hold>,
    remedies: Option<&str>,
    approved: &mut Vec<Hold>,
    pass: &mut PassContext,
) -> bool {
    let Some(hold) = hold else { return true };
    let is_allowed = pass.approvals.allows(&hold);
    if is_allowed {
        approved.push(hold)
    } else {
        pass.report.hold(hold, remedies)
    }
    is_allowed
}

/// The hold on a reconfigure that could destroy something, and what would make it safe.
pub(super) async fn hold_reconfigure(
    site: &Site,
    gap: &Gap,
    pass: &mut PassContext<'_>,
) -> Result<(Option<Hold>, String)> {
    let harms = site.harms(gap, pass).await?;
    let remedies = Vec::from_iter(BTreeSet::from_iter(harms.iter().map(|harm| harm.remedy))).join(", and ");
    let message = "the topology needs a reconfigure, which would change more than the topology".into();
    let effects: Vec<_> = harms.into_iter().map(|harm| harm.effect).collect();
    let state = format!("{} {}", pass.token_state(), site.controller.started);
    Ok(((!effects.is_empty()).then(|| Hold::in_state(HoldKind::Reconfigure, message, effects, &state)), remedies))
}

/// For a layout from the controller. Lines that are renamed have been through the hold on adoption.
pub(super) async fn hold_live_nodes(gap: &Gap, pass: &mut PassContext<'_>) -> Result<Option<Hold>> {
    let mut held = Vec::new();
    for Part { wanted, effective, .. } in &gap.parts {
        let Some(effective) = effective else { continue };
        let mut live = pass.cluster.live(&live_nodes::names(&live_nodes::departures(effective, wanted))).await?;
        live.retain(|name| !has_foreign_override(&pass.cluster.nodes[name], pass.store.get()));
        let forbidden = live_nodes::forbidden(effective, wanted, &live, |line| effective.line(line).is_some());
        held.extend(forbidden.into_iter().filter(|it| it.to.is_none() || wanted.line(&it.from).is_some()));
    }
    Ok(live_nodes::hold(&held).map(|hold| hold.for_state(&pass.token_state())))
}
