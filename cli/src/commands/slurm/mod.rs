//! `berth slurm`: the daemon that keeps Slurm's topology and features in step with an inventory.

mod args;
mod settings;

use berth_checks::Failure;
use berth_engine::types::Finding;
use berth_host_slurm::daemon::{Control, Daemon, Mode, Report, Status};

pub use self::args::Args;
use crate::context::{Context, Outcome};
use crate::daemon::Run;

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let control = args.control(context)?;
    let is_for_daemon = args.status || (args.topology.allow.is_some() && !args.dry_run);
    if is_for_daemon && let Some(status) = control.status(args.slurm.timeout, |_| true)? {
        return steer(args, &control, status, context);
    }
    args.check()?;
    let slurm = args.slurm.connect()?;
    args.daemon.run(context, Run::of(args.dry_run || args.status, args.once), async |service, decider| {
        let settings = args.settings(control, context).await?;
        let mode = settings.mode;
        let mut daemon = Daemon::new(settings, slurm, decider)?;
        if mode == Mode::Continuous {
            daemon.run(&service).await;
            return Ok(Outcome::Yes);
        }
        let report = daemon.pass().await;
        if args.status {
            context.print(&format!("daemon: not running\n{}", report.status(true)))?;
            return Ok(Outcome::yes_if(report.is_complete() && report.preview() == Report::NOTHING_DIFFERS));
        }
        let summary =
            || String::from_iter(report.actions().into_iter().chain(report.topology_status()).map(|line| line + "\n"));
        context.print(&if mode == Mode::DryRun { report.preview() } else { summary() })?;
        Ok(conclude(report, context))
    })
}

/// `--status` and `--allow` for a daemon that is running.
fn steer(args: &Args, control: &Control, mut status: Status, context: &Context) -> anyhow::Result<Outcome> {
    let mut is_done = status.is_complete;
    if let Some(token) = args.topology.allow.as_ref().filter(|_| !args.status) {
        is_done = status.tokens.contains(token);
        if is_done {
            status =
                control.allow(token, args.slurm.timeout)?.ok_or_else(|| anyhow::anyhow!("the daemon has stopped"))?;
        } else {
            context.report([Finding::error(
                "unknown-token",
                format!("the running daemon holds no change with the token `{token}`"),
            )]);
        }
    }
    context.print(&format!("daemon: running\n{}", status.text))?;
    Ok(Outcome::yes_if(is_done))
}

/// Trouble with Slurm or the disk is a negative answer. Bad input and policy faults keep their own exit codes.
fn conclude(report: Report, context: &Context) -> Outcome {
    let mut outcome = Outcome::yes_if(report.is_complete());
    context.report(report.findings);
    outcome = report.undecided.iter().map(|error| context.report_failure(error)).fold(outcome, Outcome::max);
    for error in &report.failures {
        if error.is::<Failure>() {
            outcome = outcome.max(context.report_failure(error));
        } else {
            context.report([Finding::error("", format!("{error:#}"))]);
        }
    }
    outcome
}
