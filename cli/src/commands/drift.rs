//! `berth drift`: hand-written classes against what their pools publish.

use anyhow::ensure;
use berth_checks::Failure;
use berth_engine::placement::{PlacementInput, Pool};
use berth_engine::survey::{DriftInput, DriftReport};
use berth_engine::types::{Finding, Severity};
use berth_host_k8s::modelplane;
use berth_input::report::printable;
use serde_json::{Value, json};

use super::Format;
use super::explain::Objects;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let gathered = args.objects.read_hardware(context)?;
    let declared = modelplane::read(&gathered.all)?;
    if declared.findings.iter().any(is_error) {
        return Err(Failure::Refused(declared.findings).into());
    }
    ensure!(!declared.input.classes.is_empty(), "there is no InferenceClass to check");
    let question = DriftInput { published: gathered.objects(context)?, declared: declared.input };
    let report = context.decide(&question)?;
    let each_pool = report.pools.iter().flat_map(|pool| &pool.findings);
    context.report(report.findings.iter().chain(each_pool).cloned());
    ensure!(!report.pools.is_empty(), "no pool has nodes to check its class against");

    match args.output {
        Format::Text => context.print(&render(&report, &question.declared.pools))?,
        Format::Json => context.print_json(&as_json(&report, &question.declared))?,
    }
    Ok(Outcome::yes_if(!report.pools.iter().flat_map(|pool| &pool.findings).any(is_error)))
}

fn is_error(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

fn render(report: &DriftReport, pools: &[Pool]) -> String {
    let lines = report.pools.iter().map(|checked| {
        let Pool { name, class_name, .. } = &pools[checked.pool as usize];
        let state = match checked.findings.iter().any(is_error) {
            true => "lacks something that is promised by",
            false => "has all that is promised by",
        };
        printable(&format!("the pool `{name}` {state} the class `{class_name}`")).into_owned() + "\n"
    });
    lines.collect()
}

fn as_json(report: &DriftReport, declared: &PlacementInput) -> Value {
    let pools = report.pools.iter().map(|checked| {
        let pool = &declared.pools[checked.pool as usize];
        json!({
            "name": pool.name,
            "cluster": declared.clusters[pool.cluster as usize].name,
            "class": pool.class_name,
            "drifted": checked.findings.iter().any(is_error),
            "findings": crate::json::findings(&checked.findings),
        })
    });
    json!({ "pools": Value::from_iter(pools), "findings": crate::json::findings(&report.findings) })
}
