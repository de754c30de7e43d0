//! What every step of a pass works with.

use anyhow::Result;
use berth_topology::hostlist;

use super::approvals::Approvals;
use super::cluster::Cluster;
use super::report::Report;
use super::state::Store;
use crate::commands::setting_command;
use crate::setting::Setting;

pub(super) struct PassContext<'a> {
    pub cluster: &'a mut Cluster,
    pub store: &'a mut Store,
    pub approvals: &'a Approvals,
    pub report: &'a mut Report,
    pub dry_run: bool,
}

impl PassContext<'_> {
    /// For the token of a hold that no ledger knows of.
    pub fn token_state(&self) -> String {
        self.store.get().approvals.to_string()
    }

    /// Updates some nodes. A dry run only notes the command.
    pub async fn set(&mut self, nodes: &[&str], setting: &Setting) -> Result<()> {
        self.report.commands.push(setting_command(&hostlist::compress(nodes.iter().copied()), setting));
        if self.dry_run { Ok(()) } else { self.cluster.slurm.set(nodes, setting).await }
    }
}
