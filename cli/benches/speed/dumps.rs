//! Large files: the memory that a YAML dump takes, and how `discover` grows with the kinds of node.

use serde_json::{Value, json};

use crate::measure::{heading, ms, process, row, scaled};
use crate::scheduler::{gpu_node, stuck_claim};
use crate::support::Scratch;
use crate::support::dra::{NVIDIA, class, gpus, list, slice};

pub fn run() {
    let scratch = Scratch::new();
    let objects = (0..scaled(5000)).flat_map(|number| {
        let [node, slice] = gpu_node(number);
        [as_a_kubelet_reports(node), slice]
    });
    let items = Value::from_iter(objects.chain([class(NVIDIA, &[]), stuck_claim("claim", "false")]));
    let mut yaml = String::new();
    write_yaml(&json!({ "apiVersion": "v1", "items": items, "kind": "List" }), 0, &mut yaml);
    let figures = process(&["explain", &scratch.write("dump.yaml", &yaml)], 1);
    let size = yaml.len() as f64 / f64::from(1 << 20);
    heading(&["YAML dump", "Time", "Peak memory", "Over the file's size"]);
    let memory = [figures.peak_megabytes, figures.peak_megabytes - size].map(|it| format!("{it:.0} MiB"));
    row(&[&[format!("{} nodes, {} MB", scaled(5000), yaml.len() / 1_000_000), ms(figures.milliseconds)], &memory[..]]
        .concat());

    println!();
    heading(&["Kinds of node", "CPU time of `discover`", "Growth"]);
    let mut first = None;
    for kinds in [500, 5000].map(scaled) {
        let slices =
            (0..kinds).map(|kind| slice(&format!("n{kind}"), NVIDIA, gpus(8, &format!("{}Mi", 80_000 + kind))));
        let file = scratch.write("kinds.json", list(slices.chain([class(NVIDIA, &[])])));
        let time = process(&["discover", &file], 0).cpu_milliseconds;
        row(&[kinds.to_string(), ms(time), format!("{:.1}x", time / *first.get_or_insert(time))]);
    }
}

/// A GPU node has a hundred labels from feature discovery, and lists its images.
fn as_a_kubelet_reports(mut node: Value) -> Value {
    for number in 0..120 {
        node["metadata"]["labels"][format!("feature.node.kubernetes.io/cpu-cpuid.FLAG{number}")] = "true".into();
    }
    let image = |number: usize| {
        let name = format!("registry.example.com/platform/inference/server-{number}");
        json!({ "names": [format!("{name}@sha256:{number:064}"), format!("{name}:v1.2.{number}")], "sizeBytes": 1_000_000_007 * number })
    };
    let condition = |(kind, status)| json!({ "type": kind, "status": status, "reason": "KubeletSaysSo", "message": "the kubelet has reported on this", "lastHeartbeatTime": "2026-01-01T00:00:00Z" });
    node["status"]["images"] = (0..50).map(image).collect();
    node["status"]["conditions"] =
        json!([("MemoryPressure", "False"), ("DiskPressure", "False"), ("Ready", "True")].map(condition));
    node
}

/// In the style of `kubectl`: no indentation for lists, and quotes only where a text would be read as something else.
fn write_yaml(value: &Value, indent: usize, text: &mut String) {
    let is_nested = |value: &Value| {
        value.as_object().is_some_and(|it| !it.is_empty()) || value.as_array().is_some_and(|it| !it.is_empty())
    };
    let margin = |text: &mut String| text.extend((!text.ends_with("- ")).then(|| " ".repeat(indent)));
    match value {
        Value::Object(fields) if is_nested(value) => fields.iter().for_each(|(name, value)| {
            margin(text);
            text.extend([name.as_str(), if is_nested(value) { ":\n" } else { ": " }]);
            write_yaml(value, if value.is_array() { indent } else { indent + 2 }, text);
        }),
        Value::Array(items) if is_nested(value) => items.iter().for_each(|item| {
            margin(text);
            text.push_str("- ");
            write_yaml(item, indent + 2, text);
        }),
        Value::String(plain) if serde_json::from_str::<Value>(&plain.to_lowercase()).is_err() => {
            text.extend([plain, "\n"])
        }
        other => text.extend([&other.to_string(), "\n"]),
    }
}
