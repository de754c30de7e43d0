//! `berth policy status`, `approve` and `rollback`, which act on a running daemon.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use berth_engine::Digest;
use berth_host_k8s::controller::policy_module::Operator;
use berth_input::report::printable;
use berth_rollout::{Approvals, Offer, PolicySource, Status, Store, Version};

use crate::commands::Format;
use crate::context::Context;
use crate::daemon::block_on;

#[derive(clap::Args)]
pub struct Target {
    /// The daemon's state folder [default: the current cluster's PolicyModule]
    #[arg(long, env = "BERTH_STATE_DIR", value_name = "FOLDER")]
    state_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct StatusArgs {
    #[command(flatten)]
    target: Target,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// The candidate's revision, from `berth policy status`; for a new module its digest will do
    digest: Digest,
    #[command(flatten)]
    target: Target,
}

impl Target {
    fn status(&self, context: &Context) -> anyhow::Result<Status> {
        let Some(folder) = &self.state_dir else {
            return block_on(async { Ok(Operator::read(context.cluster.connect().await?).await?.status) });
        };
        let status = Store::new(folder, true).status()?;
        ensure!(status != Status::default(), "no daemon has kept its state in `{}`", folder.display());
        Ok(status)
    }

    fn amend(&self, context: &Context, change: impl Fn(Approvals) -> Approvals) -> anyhow::Result<()> {
        match self.state_dir.as_ref().map(|folder| Store::new(folder, false)) {
            Some(store) => store.save_approvals(&change(store.approvals()?)),
            None => block_on(async {
                let operator = Operator::read(context.cluster.connect().await?).await?;
                operator.give(&change(operator.approvals.clone())).await
            }),
        }
    }
}

pub fn status(args: &StatusArgs, context: &Context) -> anyhow::Result<()> {
    let status = args.target.status(context)?;
    if let Format::Json = args.output {
        return context.print_json(&status);
    }
    let shadow = status.shadow.map(|shadow| shadow.offer);
    let sections = [
        ("active", status.record.active.as_ref().map(version_lines)),
        ("previous", status.record.previous.as_ref().map(version_lines)),
        ("on offer", status.candidate.as_ref().map(offer_lines)),
        ("shadow", shadow.as_ref().map(offer_lines)),
    ];
    for (title, lines) in sections {
        for (index, line) in lines.iter().flatten().enumerate() {
            context.print(&format!("{:10}{}\n", if index == 0 { title } else { "" }, printable(line)))?;
        }
    }
    Ok(())
}

fn version_lines(version: &Version) -> Vec<String> {
    let own = [format!("module {}", version.digest), format!("with {}", version.settings)];
    let own = own.into_iter().filter(|_| version.settings != "{}");
    [version.revision.clone(), format!("from {}", version.source)].into_iter().chain(own).collect()
}

fn offer_lines(offer: &Offer) -> Vec<String> {
    let changes = offer.changes.iter().map(|change| format!("- {change}"));
    offer.revision.iter().cloned().chain([format!("{:?}: {}", offer.state, offer.message)]).chain(changes).collect()
}

pub fn approve(args: ApproveArgs, context: &Context) -> anyhow::Result<()> {
    args.target.status(context)?;
    args.target.amend(context, |before| Approvals {
        approved: Some(args.digest.clone()),
        rolled_back: before.rolled_back.filter(|revision| *revision != args.digest),
    })?;
    Ok(context.print(&format!("approved {}; `berth policy status` shows the outcome\n", args.digest))?)
}

pub fn roll_back(target: &Target, context: &Context) -> anyhow::Result<()> {
    let record = target.status(context)?.record;
    let (active, previous) = record.active.zip(record.previous).context("there is no previous policy to return to")?;
    let can_run = previous.contract.is_some() || previous.source == PolicySource::Builtin.to_string();
    ensure!(can_run, "the previous policy was built for `berth:policy@0.1.0`, which this release cannot run");
    let revision: Digest = active.revision.parse().map_err(anyhow::Error::msg)?;
    target.amend(context, |_| Approvals { approved: None, rolled_back: Some(revision.clone()) })?;
    let (from, to) = (printable(&active.revision), printable(&previous.revision));
    Ok(context.print(&format!("rolling back from {from} to {to}; `berth policy status` shows the outcome\n"))?)
}
