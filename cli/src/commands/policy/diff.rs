//! `berth policy diff`: what a candidate would decide differently. Nothing is written.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use anyhow::ensure;
use berth_checks::{Case, Change, Failure, Impact, ask_and_check};
use berth_decider::journal;
use berth_engine::types::Kubernetes;
use berth_engine::types::Severity;
use berth_engine::{Explain, Policy};
use berth_host_k8s::modelplane;
use berth_input::Input;
use berth_input::report::{one_line, printable};
use berth_layout::{Basis, LedgerFile};
use berth_rollout::PolicySource;
use serde::Serialize;
use serde_json::json;

use crate::commands::Format;
use crate::commands::features::{self, PrefixArg};
use crate::commands::layout::{LayoutArgs, Reading};
use crate::commands::replay::{RecordedPolicies, changes_since, title};
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The policy to compare with that of --policy, or with those in a journal [default: that of --policy]
    #[arg(long, value_name = "SOURCE", required_unless_present = "candidate_settings")]
    candidate: Option<PolicySource>,
    /// The candidate's settings: a YAML or JSON file, or a mapping in braces [default: none]
    #[arg(long, value_name = "SETTINGS")]
    candidate_settings: Option<String>,
    /// Journals, or the input of `place`, `explain`, `layout` or `features`
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    prefix: PrefixArg,
}

/// A decision on which the two policies disagree.
#[derive(Serialize)]
struct Difference {
    /// Its kind, such as `layout`.
    decision: &'static str,
    /// Its place among the decisions compared, from 1.
    number: usize,
    /// When it was made, if it is from a journal.
    time: Option<String>,
    changes: Vec<Change>,
    /// Why the candidate has no answer that could be applied.
    failures: Vec<String>,
}

struct Comparison {
    candidate: Policy,
    compared: usize,
    differences: Vec<Difference>,
    has_faulted: bool,
}

impl Comparison {
    /// `active_fails` is whether the active policy has no answer, which excuses no fault of the candidate's.
    fn add(&mut self, case: &dyn Case, time: Option<String>, active: &Policy, active_fails: bool) {
        let fault = active_fails.then(|| case.answer(&self.candidate).err()).flatten().filter(Failure::is_policy_fault);
        self.record(case, time, fault.map_or_else(|| case.compare(active, &self.candidate), Err));
    }

    fn record(&mut self, case: &dyn Case, time: Option<String>, changes: Result<Vec<Change>, Failure>) {
        self.compared += 1;
        let (changes, failures) = match changes {
            Ok(changes) if changes.is_empty() => return,
            Ok(changes) => (changes, Vec::new()),
            Err(Failure::Unsafe(dangers)) => (Vec::new(), dangers.iter().map(one_line).collect()),
            Err(failure) => {
                self.has_faulted |= failure.is_policy_fault();
                (Vec::new(), vec![failure.to_string()])
            }
        };
        self.differences.push(Difference { decision: case.name(), number: self.compared, time, changes, failures });
    }
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let candidate =
        context.load(&context.policy.other(args.candidate.as_ref(), args.candidate_settings.as_deref())?)?;
    let mut comparison = Comparison { candidate, compared: 0, differences: Vec::new(), has_faulted: false };
    let (journals, files): (Vec<_>, Vec<_>) = args.files.iter().cloned().partition(|path| journal::is_journal(path));
    for folder in journals {
        let mut policies = RecordedPolicies::new(context)?;
        journal::read(&folder, |entry| {
            let time = Some(entry.time.clone());
            if entry.module.is_some() || context.policy.source.is_some() {
                comparison.add(&*entry.case, time, &policies.of(&entry)?, entry.outcome.is_err());
            } else {
                comparison.record(&*entry.case, time, changes_since(&entry, &comparison.candidate));
            }
            Ok(())
        })?;
    }
    if !files.is_empty() {
        let active = context.load(&context.policy.spec()?)?;
        let cases = cases(args, context.read(&files)?, &active)?;
        ensure!(
            !cases.is_empty(),
            "the files hold nothing to decide on; an inventory needs `--nodes-per-block`, `--ledger` or Slurm's nodes beside it"
        );
        for case in cases {
            match case.answer(&active) {
                // Two policies that refuse the same bad input do not agree on anything.
                Err(failure) if !failure.is_policy_fault() => return Err(failure.into()),
                answer => comparison.add(&*case, None, &active, answer.is_err()),
            }
        }
    }
    match args.output {
        Format::Json => {
            context.print_json(&json!({"compared": comparison.compared, "differences": comparison.differences}))?
        }
        Format::Text => context.print(&render(&comparison))?,
    }
    Ok(if comparison.has_faulted { Outcome::PolicyFault } else { Outcome::yes_if(comparison.differences.is_empty()) })
}

/// Every question that the files put.
fn cases(args: &Args, input: &Input, active: &Policy) -> anyhow::Result<Vec<Box<dyn Case>>> {
    let mut cases = Vec::<Box<dyn Case>>::new();
    if !modelplane::deployment_documents(input)?.is_empty() {
        let declared = modelplane::read(input)?;
        if let Some(error) = declared.findings.into_iter().find(|finding| finding.severity == Severity::Error) {
            return Err(input.locate(error).into());
        }
        cases.push(Box::new(declared.input));
    }
    let objects = berth_input::objects::read(input)?;
    let waiting =
        objects.items.iter().zip(0..).filter(|(item, _)| crate::commands::explain::is_waiting(&objects, item));
    let targets: Vec<_> = waiting.map(|(_, position)| position).collect();
    if !targets.is_empty() {
        cases.push(Box::new(Explain { kubernetes: Kubernetes::unknown(), objects, targets }));
    }
    let stored = args.layout.ledger.as_deref().map(LedgerFile::read).transpose()?.flatten();
    let (shape, mut ledger) = (args.layout.shape(), stored.as_ref().map(|stored| stored.ledger.clone()));
    if args.layout.ledger.is_some() || shape.nodes_per_block.is_some() || shape.tree {
        let inventory = Reading::new(input, &args.layout, stored.as_ref())?.inventory;
        let layout = Basis::Ledger(stored.as_ref()).question(&inventory, shape);
        // Features may come from the layout, as they would in the daemon.
        ledger = ask_and_check(active, &layout).ok().map(|layout| layout.ledger).or(ledger);
        cases.push(Box::new(layout));
    }
    let features =
        features::read_question(input, &args.layout.inventory.sources(), &args.prefix.feature_prefix, ledger.as_ref())?;
    if let Some(question) = features {
        cases.push(Box::new(question));
    }
    Ok(cases)
}

fn render(comparison: &Comparison) -> String {
    let (red, yellow) = (AnsiColor::Red.on_default().bold(), AnsiColor::Yellow.on_default());
    let line = |style: Style, label: &str, text: &str| format!("  {style}{label:13}{style:#} {}\n", printable(text));
    let mut text = String::new();
    for Difference { decision, number, time, changes, failures } in &comparison.differences {
        text.extend([time.as_ref().map_or((*decision).into(), |time| title(*number, decision, time)), "\n".into()]);
        text.extend(failures.iter().map(|failure| line(red, "fails", failure)));
        text.extend(changes.iter().map(|Change { impact, description }| match impact {
            Impact::Harmless => line(Style::new(), "changes", description),
            Impact::TakesAway => line(yellow, "takes away", description),
            Impact::MovesBlock => line(red, "moves a block", description),
        }));
    }
    let differences = &comparison.differences;
    let worst = differences.iter().flat_map(|difference| &difference.changes).map(|change| change.impact).max();
    let verdict = match worst {
        _ if differences.iter().any(|difference| !difference.failures.is_empty()) => "; a daemon would refuse it",
        Some(Impact::MovesBlock) => "; a daemon would refuse it",
        Some(Impact::TakesAway) => "; a daemon would wait for approval",
        Some(Impact::Harmless) => "; a daemon would swap it in",
        None => "",
    };
    text + &format!("The candidate differs in {} of {} decisions{verdict}.\n", differences.len(), comparison.compared)
}
