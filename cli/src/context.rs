//! What every command is given: its input, its policy and its two streams.

use std::cell::{Cell, OnceCell};
use std::io::{self, Write};
use std::path::PathBuf;

use berth_checks::{Decision, Failure};
use berth_decider::Decider;
use berth_engine::capacity::CapacityInput;
use berth_engine::placement::PlacementInput;
use berth_engine::types::Finding;
use berth_engine::{LoadError, Policy, Question};
use berth_host_k8s::controller::policy_module::active_policy;
use berth_input::Input;
use berth_input::report::Problem;
use berth_rollout::{PolicySource, Settings, Spec, Trust, Untrusted};
use serde::Serialize;

use crate::commands::cluster::ClusterArgs;
use crate::daemon::block_on;
use crate::diagnostics;
use crate::loading::{PolicyArgs, loader};

/// How a command ends, as its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Yes = 0,
    No = 1,
    BadInput = 2,
    PolicyFault = 3,
}

impl Outcome {
    pub fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }
}

pub struct Context {
    pub cluster: ClusterArgs,
    pub policy: PolicyArgs,
    input: OnceCell<Input>,
    decider: OnceCell<Decider>,
    /// Set while the input is a live cluster whose own policy has not been looked up yet.
    is_live: Cell<bool>,
}

impl Context {
    pub fn new(cluster: ClusterArgs, policy: PolicyArgs) -> Self {
        Self { cluster, policy, input: OnceCell::new(), decider: OnceCell::new(), is_live: Cell::new(false) }
    }

    /// Reads the command's `FILES`. From then on, findings about their objects are shown with a file and a line.
    pub fn read(&self, paths: &[PathBuf]) -> Result<&Input, Problem> {
        let input = Input::read(paths)?;
        Ok(self.input.get_or_init(|| input))
    }

    pub fn decider(&self) -> anyhow::Result<&Decider> {
        if let Some(decider) = self.decider.get() {
            return Ok(decider);
        }
        let policy = self.load(&self.policy.spec()?)?;
        let decider = Decider::new(self.policy.journal()?);
        decider.swap(policy);
        Ok(self.decider.get_or_init(|| decider))
    }

    /// Loads a policy, and shows what it remarks on its settings.
    pub fn load(&self, spec: &Spec) -> anyhow::Result<Policy> {
        let locate = |finding| spec.settings.locate(finding);
        let candidate = loader()?.load(spec, None).map_err(|error| match error.downcast_ref() {
            Some(Failure::Refused(findings)) if let Some((last, others)) = findings.split_last() => {
                self.report_placed(others.to_vec(), locate);
                locate(last.clone()).into()
            }
            _ => error,
        })?;
        self.report_placed(candidate.warnings, locate);
        Ok(candidate.policy)
    }

    /// From now on, placements follow the policy that the cluster's controller applies, unless flags name another.
    pub fn follow_cluster(&self) {
        self.is_live.set(self.policy.source.is_none() && self.policy.policy_settings.is_none());
    }

    fn use_cluster_policy(&self) -> anyhow::Result<()> {
        let active = match block_on(async { Ok(active_policy(self.cluster.connect().await?).await) })? {
            Ok(None) => return Ok(()),
            Ok(Some(active)) => active,
            Err(error) => {
                let message = format!("cannot list policymodules, so any rules of the cluster are left out: {error}");
                self.report([Finding::warning("unknown-policy", message)]);
                return Ok(());
            }
        };
        let load = || {
            let source = active.source.parse().map_err(anyhow::Error::msg)?;
            let digest = active.digest.parse().ok().filter(|_| source != PolicySource::Builtin);
            let (settings, trust) =
                (Settings::from_argument(&active.settings)?, Trust { digest, ..self.policy.trust()? });
            self.load(&Spec { source, settings, trust })
        };
        let policy = load().map_err(|error| {
            let message = format!("the cluster's active policy cannot be loaded here: {error:#}");
            let help =
                "name a copy of it with `--policy` and `--policy-settings`, or ignore it with `--policy builtin`";
            Problem::from(Finding::error("unknown-policy", message).with_help(help))
        })?;
        self.report([Finding::note("cluster-policy", format!("placing by the cluster's policy {}", active.revision))]);
        self.decider()?.swap(policy);
        Ok(())
    }

    /// The policy's checked answer.
    pub fn decide<D: Decision>(&self, question: &D) -> anyhow::Result<D::Answer> {
        if [PlacementInput::NAME, CapacityInput::NAME].contains(&D::NAME) && self.is_live.take() {
            self.use_cluster_policy()?;
        }
        Ok(self.decider()?.decide(question)?.answer)
    }

    /// Writes a result to standard output. Colours are dropped unless that is a terminal.
    pub fn print(&self, text: &str) -> io::Result<()> {
        let mut stdout = anstream::stdout().lock();
        // A reader such as `head` may leave early, and the exit code still has to tell the answer.
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        })
    }

    pub fn print_json(&self, value: &impl Serialize) -> anyhow::Result<()> {
        Ok(self.print(&crate::json::pretty(value)?)?)
    }

    /// Shows findings on standard error, each at its place in the input.
    pub fn report(&self, findings: impl IntoIterator<Item = Finding>) {
        self.report_placed(findings, |finding| match self.input.get() {
            Some(input) => input.locate(finding),
            None => finding.into(),
        });
    }

    /// Shows findings whose places only the caller knows, such as the rows of a table.
    pub fn report_placed(&self, findings: impl IntoIterator<Item = Finding>, locate: impl Fn(Finding) -> Problem) {
        diagnostics::show_all(findings, locate);
    }

    /// Shows why a command stopped.
    pub fn report_failure(&self, error: &anyhow::Error) -> Outcome {
        let failure = error.downcast_ref::<Failure>();
        match (error.downcast_ref::<Problem>(), failure) {
            (Some(problem), _) => diagnostics::show(problem),
            (_, Some(Failure::Refused(findings))) if !findings.is_empty() => self.report(findings.clone()),
            (_, Some(Failure::Unsafe(findings))) => {
                self.report(findings.clone());
                self.report([Finding::error("", "the policy's answer is unsafe, so it was not used")]);
            }
            _ => self.report([Finding::error("", format!("{error:#}"))]),
        }
        let policy_fault =
            failure.is_some_and(Failure::is_policy_fault) || error.is::<LoadError>() || error.is::<Untrusted>();
        if policy_fault { Outcome::PolicyFault } else { Outcome::BadInput }
    }
}
