//! What every command is given: its input, its policy and its two streams.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::PathBuf;

use berth_checks::{Decision, Failure};
use berth_decider::Decider;
use berth_engine::types::Finding;
use berth_engine::{LoadError, Policy};
use berth_input::Input;
use berth_input::report::Problem;
use berth_rollout::{Spec, Untrusted};
use serde::Serialize;

use crate::commands::cluster::ClusterArgs;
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
}

impl Context {
    pub fn new(cluster: ClusterArgs, policy: PolicyArgs) -> Self {
        Self { cluster, policy, input: OnceCell::new(), decider: OnceCell::new() }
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

    /// The policy's checked answer.
    pub fn decide<D: Decision>(&self, question: &D) -> anyhow::Result<D::Answer> {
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
