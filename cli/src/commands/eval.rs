//! `berth eval`: one selector on every device, or a file of cases.

use std::path::{Path, PathBuf};

use anyhow::bail;
use berth_checks::Failure;
use berth_checks::allocation::selection_name;
use berth_engine::Evaluate;
use berth_engine::allocation::{DeviceGroup, Evaluation, Inventory, Selection};
use berth_engine::types::Finding;
use berth_host_k8s::dra::{self, Published};
use berth_input::{Document, Source, Text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Format;
use super::explain::{Objects, some_of, write_detail};
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required_unless_present("cases")))]
pub struct Args {
    /// A DRA selector, such as 'device.driver == "gpu.nvidia.com"'
    #[arg(value_name = "EXPR", required_unless_present = "cases", allow_hyphen_values = true)]
    expression: Option<String>,
    #[command(flatten)]
    objects: Objects,
    /// Read {"id","expression","device"} lines from FILE, and write {"id","verdict"} lines
    #[arg(long, value_name = "FILE", conflicts_with_all = ["expression", "files", "live", "output"])]
    cases: Option<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    if let Some(cases) = args.cases {
        return run_cases(&cases, context);
    }
    let Published { inventory, warnings } = Published::read(&args.objects.read(context)?.1)?;
    let ids = inventory.slices.iter().flat_map(|slice| {
        slice.devices.iter().map(|device| [slice.driver.clone(), slice.pool.clone(), device.name.clone()])
    });
    let ids: Vec<_> = ids.collect();
    if ids.is_empty() {
        bail!("there is no device to run the selector on; give the output of `kubectl get resourceslices -o yaml`");
    }
    let evaluation =
        context.decide(&Evaluate { cases: vec![(args.expression.unwrap_or_default(), inventory)] })?.remove(0);
    context.report(warnings.into_iter().chain(evaluation.findings.iter().cloned()));
    match args.output {
        Format::Text => context.print(&render(&evaluation, &ids))?,
        Format::Json => context.print_json(&as_json(&evaluation, &ids))?,
    }
    Ok(Outcome::yes_if(verdict(&evaluation) == "match"))
}

/// The verdict on all devices together. As for the scheduler, an error outranks a match.
fn verdict(evaluation: &Evaluation) -> &'static str {
    let occurs = |selection: &Selection| evaluation.groups.iter().any(|group| group.selection == *selection);
    match [Selection::RuntimeError, Selection::Match, Selection::NoMatch].into_iter().find(occurs) {
        _ if evaluation.rejected => "rejected",
        Some(selection) => selection_name(selection),
        None => "out-of-budget",
    }
}

/// `ids` has each device's driver, pool and name.
fn render(evaluation: &Evaluation, ids: &[[String; 3]]) -> String {
    if evaluation.groups.is_empty() {
        return format!("{}\n", verdict(evaluation));
    }
    let total: usize = evaluation.groups.iter().map(|group| group.devices.len()).sum();
    let mut text = String::new();
    for DeviceGroup { devices, selection, detail } in &evaluation.groups {
        let names = devices.iter().map(|&device| ids[device as usize][1..].join("/"));
        text += &format!("{} on {} of {total}: {}\n", selection_name(*selection), devices.len(), some_of(names));
        detail.iter().for_each(|detail| write_detail(&mut text, 2, detail, false));
    }
    text
}

fn as_json(evaluation: &Evaluation, ids: &[[String; 3]]) -> Value {
    let mut devices: Vec<_> =
        evaluation.groups.iter().flat_map(|group| group.devices.iter().map(move |&device| (device, group))).collect();
    devices.sort_by_key(|&(device, _)| device);
    let devices = devices.into_iter().map(|(device, DeviceGroup { selection, detail, .. })| {
        let [driver, pool, name] = &ids[device as usize];
        let reason = detail.as_ref().map(|detail| &detail.message);
        json!({ "driver": driver, "pool": pool, "name": name, "verdict": selection_name(*selection), "reason": reason })
    });
    let findings = crate::json::findings(&evaluation.findings);
    json!({ "verdict": verdict(evaluation), "devices": Value::from_iter(devices), "findings": findings })
}

#[derive(Deserialize)]
struct Case {
    id: Value,
    expression: Text,
    #[serde(deserialize_with = "dra::lone_device")]
    device: Inventory,
}

fn run_cases(path: &Path, context: &Context) -> anyhow::Result<Outcome> {
    let documents = Document::read_all(&Source::read(path)?)?;
    let cases = documents.iter().map(Document::parse::<Case>).collect::<Result<Vec<_>, _>>()?;
    let (ids, cases): (Vec<_>, _) = cases.into_iter().map(|case| (case.id, (case.expression.0, case.device))).unzip();
    let question = Evaluate { cases };
    let evaluations = match context.decider()?.decide(&question) {
        Err(refusal @ Failure::Refused(_)) => {
            return Err(locate_refusal(&question, &documents, context).unwrap_or(refusal.into()));
        }
        decided => decided?.answer,
    };
    let lines = ids
        .iter()
        .zip(&evaluations)
        .map(|(id, answer)| format!("{}\n", json!({ "id": id, "verdict": verdict(answer) })));
    context.print(&crate::json::escaped(lines.collect()))?;
    Ok(Outcome::Yes)
}

/// A refusal does not say which case has the bad device, so each is put again by itself.
fn locate_refusal(question: &Evaluate, documents: &[Document], context: &Context) -> Option<anyhow::Error> {
    let decider = context.decider().ok()?;
    question.cases.iter().zip(documents).find_map(|((_, device), document)| {
        let Err(Failure::Refused(findings)) =
            decider.decide(&Evaluate { cases: vec![(String::new(), device.clone())] })
        else {
            return None;
        };
        let finding = findings.into_iter().next()?;
        Some(document.problem(Finding { path: finding.path.replace("spec.devices[0]", "device"), ..finding }).into())
    })
}
