//! `berth policy diff`: what a candidate would decide differently. Nothing is written.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use anyhow::ensure;
use berth_engine::topology::{History, LayoutInput};
use berth_engine::types::Severity;
use berth_engine::{Explain, Policy};
use berth_host_core::input::Input;
use berth_host_core::policy::{Case, Change, Failure, Impact, Source, journal};
use berth_host_core::report::{one_line, printable};
use berth_host_core::topology::LedgerFile;
use berth_host_k8s::dra::{self, Published};
use berth_host_k8s::modelplane;
use serde::Serialize;
use serde_json::json;

use crate::commands::Format;
use crate::commands::features::{self, PrefixArg};
use crate::commands::layout::{LayoutArgs, Reading};
use crate::commands::replay::{RecordedPolicies, title};
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The policy to compare with that of --policy, or with those in a journal
    #[arg(long, value_name = "SOURCE")]
    candidate: Source,
    /// The candidate's settings: a mapping such as '{a: 1}', or a YAML or JSON file [default: none]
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
    decision: String,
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
    fn add(&mut self, decision: String, case: &dyn Case, active: &Policy) {
        self.compared += 1;
        let (changes, failures) = match case.compare(active, &self.candidate) {
            Ok(changes) if changes.is_empty() => return,
            Ok(changes) => (changes, Vec::new()),
            Err(Failure::Unsafe(dangers)) => (Vec::new(), dangers.iter().map(one_line).collect()),
            Err(failure) => {
                self.has_faulted |= failure.is_policy_fault();
                (Vec::new(), vec![failure.to_string()])
            }
        };
        self.differences.push(Difference { decision, changes, failures });
    }
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let candidate = context.load(&context.policy.other(&args.candidate, args.candidate_settings.as_deref())?)?;
    let mut comparison = Comparison { candidate, compared: 0, differences: Vec::new(), has_faulted: false };
    let (journals, files): (Vec<_>, Vec<_>) = args.files.iter().cloned().partition(|path| journal::is_journal(path));
    for folder in journals {
        let (mut policies, mut number) = (RecordedPolicies::new(context)?, 0);
        journal::read(&folder, |entry| {
            number += 1;
            comparison.add(title(number, &entry), &*entry.case, &policies.of(&entry)?);
            Ok(())
        })?;
    }
    if !files.is_empty() {
        let (cases, active) = (cases(args, context.read(&files)?)?, context.load(&context.policy.spec()?)?);
        ensure!(
            !cases.is_empty(),
            "the files hold nothing to decide on; an inventory needs `--nodes-per-block`, `--ledger` or Slurm's nodes beside it"
        );
        for case in cases {
            // Two policies that refuse the same bad input do not agree on anything.
            case.answer(&active)
                .map(drop)
                .or_else(|failure| if failure.is_policy_fault() { Ok(()) } else { Err(failure) })?;
            comparison.add(case.name().into(), &*case, &active);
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
fn cases(args: &Args, input: &Input) -> anyhow::Result<Vec<Box<dyn Case>>> {
    let mut cases = Vec::<Box<dyn Case>>::new();
    if !modelplane::deployment_documents(input)?.is_empty() {
        let declared = modelplane::read(input)?;
        if let Some(error) = declared.findings.into_iter().find(|finding| finding.severity == Severity::Error) {
            return Err(input.locate(error).into());
        }
        cases.push(Box::new(declared.input));
    }
    let claims = dra::claim_documents(input)?;
    if !claims.is_empty() {
        let inventory = Published::read(input)?.inventory;
        let claims = claims.into_iter().map(|claim| dra::read_claim(claim, &inventory.holders));
        cases.push(Box::new(Explain { claims: claims.collect::<Result<_, _>>()?, inventory }));
    }
    let stored = args.layout.ledger.as_deref().map(LedgerFile::read).transpose()?.flatten();
    let features = features::read_question(input, &args.prefix.feature_prefix, stored.as_ref())?;
    if args.layout.ledger.is_some() || args.layout.shape().nodes_per_block.is_some() {
        let history = stored.map_or(History::Fresh, |stored| History::Ledger(stored.ledger));
        cases.push(Box::new(LayoutInput { history, ..Reading::new(input, &args.layout)?.question }));
    }
    if let Some(question) = features {
        cases.push(Box::new(question));
    }
    Ok(cases)
}

fn render(comparison: &Comparison) -> String {
    let (red, yellow) = (AnsiColor::Red.on_default().bold(), AnsiColor::Yellow.on_default());
    let line = |style: Style, label: &str, text: &str| format!("  {style}{label:13}{style:#} {}\n", printable(text));
    let mut text = String::new();
    for Difference { decision, changes, failures } in &comparison.differences {
        text.extend([decision, "\n"]);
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
