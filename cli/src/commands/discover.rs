//! `berth discover`: InferenceClasses from real ResourceSlices.

use std::collections::BTreeMap;

use berth_engine::Discover;
use berth_engine::placement::{ClaimKind, ClassDevice, InferenceClass};
use berth_engine::types::{Finding, Kubernetes};
use berth_files::yaml;
use berth_host_k8s::dra::properties_json;
use serde::Serialize;
use serde_json::{Value, json};

use super::explain::{Objects, some_of};
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    /// How to print the classes
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let gathered = args.objects.read_hardware(context)?;
    let kubernetes = Kubernetes { version: gathered.server_version.clone(), gates: Vec::new() };
    let discovery = context.decide(&Discover { kubernetes, objects: gathered.objects(context)? })?;
    context.report(discovery.findings);
    let manifests = discovery.classes.iter();
    let manifests =
        manifests.map(|it| Manifest::new(&it.class, format!("As published on {}", some_of(it.nodes.iter()))));
    let manifests: Vec<_> = manifests.collect();
    if manifests.is_empty() {
        let error = Finding::error("no-devices", "no node has devices of its own");
        context.report([error.with_help("give the output of `kubectl get deviceclasses,resourceslices -o yaml`")]);
    }
    match args.output {
        Format::Yaml => context.print(&yaml::documents(&manifests)?)?,
        Format::Json => context.print_json(&json!({ "apiVersion": "v1", "kind": "List", "items": manifests }))?,
    }
    Ok(Outcome::yes_if(!manifests.is_empty()))
}

/// These are structs so that their fields come out in the order that people write them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest<'a> {
    api_version: &'static str,
    kind: &'static str,
    metadata: Value,
    spec: Spec<'a>,
}

#[derive(Serialize)]
struct Spec<'a> {
    description: String,
    devices: Vec<Device<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Device<'a> {
    name: &'a str,
    claim: &'static str,
    driver: &'a str,
    device_class_name: &'a str,
    count: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<&'a str, Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    capacity: BTreeMap<&'a str, Value>,
}

impl<'a> Manifest<'a> {
    fn new(class: &'a InferenceClass, description: String) -> Self {
        let devices =
            class.devices.iter().map(|ClassDevice { name, claim, driver, device_class_name, count, properties }| {
                let (attributes, capacity) = properties_json(properties);
                let claim = if *claim == ClaimKind::Dra { "DRA" } else { "Synthetic" };
                Device { name, claim, driver, device_class_name, count: *count, attributes, capacity }
            });
        Self {
            api_version: "modelplane.ai/v1alpha1",
            kind: "InferenceClass",
            metadata: json!({ "name": class.name }),
            spec: Spec { description, devices: devices.collect() },
        }
    }
}
