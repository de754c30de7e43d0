//! What every command is given: its input, its policy and its two streams.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context as _;
use berth_engine::types::Finding;
use berth_engine::{Compiler, LoadError, Policy};
use berth_host_core::input::Input;
use berth_host_core::policy::{Decider, Decision, Failure};
use berth_host_core::report::Problem;
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use crate::{component, diagnostics};

const STANDARD_POLICY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/standard.wasm"));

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

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The policy
    #[arg(long, global = true, env = "BERTH_POLICY", value_name = "SOURCE")]
    policy: Option<PathBuf>,
    /// The policy's settings
    #[arg(long, global = true, env = "BERTH_POLICY_SETTINGS", value_name = "SETTINGS", default_value = "{}")]
    policy_settings: String,
}

pub struct Context {
    args: PolicyArgs,
    input: OnceCell<Input>,
    decider: OnceCell<Decider>,
}

impl Context {
    pub fn new(args: PolicyArgs) -> Self {
        Self { args, input: OnceCell::new(), decider: OnceCell::new() }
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
        let bytes = match &self.args.policy {
            Some(path) => std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?,
            None => STANDARD_POLICY.into(),
        };
        let compiler = Compiler::new(component::cache_folder().map(|cache| cache.join("compiled")).as_deref())?;
        let policy = Policy::new(compiler.load(&bytes, compile_progress)?, &self.args.policy_settings);
        self.report(policy.validate().map_err(Failure::from)?);
        Ok(self.decider.get_or_init(|| Decider::new(policy)))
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
        Ok(self.print(&(serde_json::to_string_pretty(value)? + "\n"))?)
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
        let policy_fault = failure.is_some_and(Failure::is_policy_fault) || error.is::<LoadError>();
        if policy_fault { Outcome::PolicyFault } else { Outcome::BadInput }
    }
}

/// A spinner, on a terminal only, that clears itself when dropped.
fn compile_progress() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.set_message("compiling the policy; later runs use the cached code");
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
