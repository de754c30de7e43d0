//! `berth eval`: one selector on every device, or a file of cases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use berth_checks::Failure;
use berth_checks::allocation::selection_name;
use berth_engine::Evaluate;
use berth_engine::allocation::{DeviceGroup, DeviceName, Evaluation, Selection};
use berth_engine::objects;
use berth_engine::types::Finding;
use berth_input::{Document, Source, Text};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Format;
use super::explain::{Objects, some_of, write_detail};
use super::release::Release;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required_unless_present("cases")))]
pub struct Args {
    /// A DRA selector, such as 'device.driver == "gpu.nvidia.com"'
    #[arg(value_name = "EXPR", required_unless_present = "cases", allow_hyphen_values = true)]
    expression: Option<String>,
    #[command(flatten)]
    objects: Objects,
    #[command(flatten)]
    release: Release,
    /// Read {"id","expression","device"} lines from FILE, and write {"id","verdict"} lines
    #[arg(long, value_name = "FILE", conflicts_with_all = ["expression", "files", "live", "output"])]
    cases: Option<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    if let Some(cases) = args.cases {
        return run_cases(&cases, &args.release, context);
    }
    let gathered = args.objects.read_hardware(context)?;
    let cases = vec![(args.expression.unwrap_or_default(), gathered.objects(context)?)];
    let question = Evaluate { kubernetes: args.release.kubernetes(&gathered.server_version), cases };
    let evaluation = context.decide(&question)?.remove(0);
    if evaluation.devices.is_empty() {
        bail!("there is no device to run the selector on; give the output of `kubectl get resourceslices -o yaml`");
    }
    context.report(evaluation.findings.iter().cloned());
    match args.output {
        Format::Text => context.print(&render(&evaluation))?,
        Format::Json => context.print_json(&as_json(&evaluation))?,
    }
    Ok(Outcome::yes_if(verdict(&evaluation) == "match"))
}

/// The verdict on all devices together. As for the scheduler, an error outranks a match.
fn verdict(evaluation: &Evaluation) -> &'static str {
    let occurs = |selection: &Selection| evaluation.groups.iter().any(|group| group.selection == *selection);
    match [Selection::RuntimeError, Selection::Match, Selection::NoMatch].into_iter().find(occurs) {
        _ if evaluation.rejected => "rejected",
        _ if evaluation.findings.iter().any(|finding| finding.code == "undetermined") => "undetermined",
        Some(selection) => selection_name(selection),
        None => "out-of-budget",
    }
}

fn render(evaluation: &Evaluation) -> String {
    if evaluation.groups.is_empty() {
        return format!("{}\n", verdict(evaluation));
    }
    let total: usize = evaluation.groups.iter().map(|group| group.devices.len()).sum();
    let mut text = String::new();
    for DeviceGroup { devices, selection, detail } in &evaluation.groups {
        let names = devices.iter().map(|&device| &evaluation.devices[device as usize]);
        let names = names.map(|DeviceName { pool, name, .. }| format!("{pool}/{name}"));
        text += &format!("{} on {} of {total}: {}\n", selection_name(*selection), devices.len(), some_of(names));
        detail.iter().for_each(|detail| write_detail(&mut text, 2, detail, false));
    }
    text
}

fn as_json(evaluation: &Evaluation) -> Value {
    let mut devices: Vec<_> =
        evaluation.groups.iter().flat_map(|group| group.devices.iter().map(move |&device| (device, group))).collect();
    devices.sort_by_key(|&(device, _)| device);
    let devices = devices.into_iter().map(|(device, DeviceGroup { selection, detail, .. })| {
        let DeviceName { driver, pool, name } = &evaluation.devices[device as usize];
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
    /// A v1 Device that also names its `driver`.
    device: BTreeMap<String, Box<RawValue>>,
}

impl Case {
    /// The device as a slice of its own.
    fn slice(mut self, document: &Document) -> anyhow::Result<(Value, (String, objects::Objects))> {
        let missing = || document.problem(Finding::error("missing-field", "missing field `driver`").at("device"));
        let driver = self.device.remove("driver").ok_or_else(missing)?;
        self.device.entry("name".into()).or_insert(RawValue::from_string("\"device\"".into())?);
        // As text, since a value would lose the spelling of `9.10`.
        let devices = serde_json::to_string(&[self.device])?;
        let spec = format!(r#"{{"driver":{driver},"pool":{{"name":"pool"}},"allNodes":true,"devices":{devices}}}"#);
        let slice = RawValue::from_string(format!(r#"{{"kind":"ResourceSlice","spec":{spec}}}"#))?;
        Ok((self.id, (self.expression.0, berth_input::objects::of(&Document::from_object(&slice))?)))
    }
}

fn run_cases(path: &Path, release: &Release, context: &Context) -> anyhow::Result<Outcome> {
    let documents = Document::read_all(&Source::read(path)?)?;
    let cases = documents.iter().map(|document| document.parse::<Case>()?.slice(document));
    let (ids, cases): (Vec<_>, _) = cases.collect::<anyhow::Result<_>>()?;
    let question = Evaluate { kubernetes: release.kubernetes(""), cases };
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
        let Err(Failure::Refused(findings)) = decider.decide(&Evaluate {
            kubernetes: question.kubernetes.clone(),
            cases: vec![(String::new(), device.clone())],
        }) else {
            return None;
        };
        let finding = findings.into_iter().find(|finding| finding.subject.kind == "ResourceSlice")?;
        Some(document.problem(Finding { path: finding.path.replace("spec.devices[0]", "device"), ..finding }).into())
    })
}
