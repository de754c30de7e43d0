//! `berth discover`: InferenceClasses from real ResourceSlices, with a pool for each and its Nodes' labels.

use std::collections::BTreeMap;

use berth_engine::Discover;
use berth_engine::placement::{ClaimKind, ClassDevice, InferenceClass};
use berth_engine::survey::DiscoveredClass;
use berth_engine::types::{Finding, Kubernetes};
use berth_files::yaml;
use berth_host_k8s::dra::{self, POOL_LABEL, properties_json};
use berth_host_k8s::modelplane::LISTED;
use serde::Serialize;
use serde_json::{Value, json};

use super::explain::{Gathered, Objects, some_of};
use crate::context::{Context, Outcome};
use crate::daemon::block_on;

const CLUSTER: &str = "local";
const NODES_IN_A_COMMAND: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
    /// The commands that put each Node in its pool
    Labels,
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
    let pools = pools(&gathered, &discovery.classes)?;
    let commands = label_commands(&pools);
    // A second InferenceCluster would leave the controller not knowing which is its own.
    let wants_cluster = !pools.is_empty() && !has_other_cluster(&gathered, context)?;
    let classes = manifests.iter().map(Item::Class);
    let items: Vec<_> = classes.chain(wants_cluster.then(|| Item::Cluster(cluster(&pools)))).collect();
    match args.output {
        Format::Yaml => {
            let comments = commands.iter().filter(|_| wants_cluster).map(|command| format!("# {command}\n"));
            context.print(&(yaml::documents(&items)? + &String::from_iter(comments)))?;
        }
        Format::Json => context.print_json(&json!({ "apiVersion": "v1", "kind": "List", "items": items }))?,
        Format::Labels => context.print(&String::from_iter(commands.iter().map(|command| format!("{command}\n"))))?,
    }
    Ok(Outcome::yes_if(!manifests.is_empty()))
}

struct Pool<'a> {
    class: &'a str,
    nodes: usize,
    unlabelled: Vec<&'a str>,
}

/// A Node that has a pool's label stays in that pool. The others get the pool named as their class.
fn pools<'a>(gathered: &Gathered, classes: &'a [DiscoveredClass]) -> anyhow::Result<BTreeMap<String, Pool<'a>>> {
    let mut labels = BTreeMap::new();
    for node in gathered.all.documents.iter().filter(|it| it.subject.kind == "Node" && it.json().contains(POOL_LABEL)) {
        let label = node.parse::<Value>()?["metadata"]["labels"][POOL_LABEL].as_str().map(String::from);
        labels.extend(label.map(|label| (&node.subject.name, label)));
    }
    let mut pools = BTreeMap::new();
    for (class, node) in classes.iter().flat_map(|it| it.nodes.iter().map(|node| (&it.class.name, node))) {
        let label = labels.get(node);
        let pool =
            pools.entry(label.unwrap_or(class).clone()).or_insert(Pool { class, nodes: 0, unlabelled: Vec::new() });
        pool.nodes += 1;
        pool.unlabelled.extend(label.is_none().then_some(node.as_str()));
    }
    Ok(pools)
}

fn cluster(pools: &BTreeMap<String, Pool>) -> Value {
    let pools =
        pools.iter().map(|(name, pool)| json!({ "name": name, "className": pool.class, "nodeCount": pool.nodes }));
    json!({
        "apiVersion": "modelplane.ai/v1alpha1",
        "kind": "InferenceCluster",
        "metadata": { "name": CLUSTER },
        "spec": { "nodePools": Value::from_iter(pools) },
    })
}

/// Whether there is an InferenceCluster already, which is then left as it is.
fn has_other_cluster(gathered: &Gathered, context: &Context) -> anyhow::Result<bool> {
    let kind: Vec<_> = LISTED.into_iter().filter(|kind| kind.2 == "InferenceCluster").collect();
    let live = match gathered.server_version.is_empty() {
        true => Vec::new(),
        false => block_on(async { dra::list_others(&context.cluster.connect().await?, &kind).await })?.documents,
    };
    let known = live.iter().chain(&gathered.all.documents).find(|it| it.subject.kind == "InferenceCluster");
    context.report(known.map(|it| {
        Finding::note(
            "cluster-exists",
            format!("the InferenceCluster `{}` exists, so none is written", it.subject.name),
        )
    }));
    Ok(known.is_some())
}

/// A name that no Node could have is left out, so the commands need no quoting.
fn label_commands(pools: &BTreeMap<String, Pool>) -> Vec<String> {
    let is_name =
        |name: &&&str| !name.starts_with('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let commands = |(name, pool): (&String, &Pool)| {
        let nodes: Vec<_> = pool.unlabelled.iter().filter(is_name).copied().collect();
        Vec::from_iter(
            nodes
                .chunks(NODES_IN_A_COMMAND)
                .map(|it| format!("kubectl label nodes {} {POOL_LABEL}={name}", it.join(" "))),
        )
    };
    pools.iter().flat_map(commands).collect()
}

#[derive(Serialize)]
#[serde(untagged)]
enum Item<'a> {
    Class(&'a Manifest<'a>),
    Cluster(Value),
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
