//! How much of each of Slurm's nodes is in use, from what `scontrol show nodes` prints.

use std::collections::BTreeMap;

use berth_engine::capacity::NodeUse;
use berth_engine::types::Finding;
use berth_input::Input;
use berth_input::report::Problem;
use berth_topology::features::is_node_listing;
use serde_json::Value;

use crate::listing::is_json_listing;

/// The states and flags of a node on which a job can start. Any other, such as `DRAIN` or `RESERVED`, closes it.
const OPEN: [&str; 10] = [
    "IDLE",
    "MIXED",
    "ALLOCATED",
    "COMPLETING",
    "PLANNED",
    "CLOUD",
    "DYNAMIC_NORM",
    "DYNAMIC_FUTURE",
    "POWERED_DOWN",
    "POWERING_UP",
];
const BUSY: [&str; 4] = ["MIXED", "ALLOCATED", "COMPLETING", "PLANNED"];
/// The fields that are read, as the text and the JSON call them.
const FIELDS: [(&str, &str); 6] = [
    ("NodeName", "name"),
    ("State", "state"),
    ("Partitions", "partitions"),
    ("Gres", "gres"),
    ("GresUsed", "gres_used"),
    ("AllocTRES", "tres_used"),
];

type Record = BTreeMap<&'static str, String>;

/// Every node that the files list, by name and in no unit yet. None if no file is such a list.
pub fn read(input: &Input) -> Result<Option<Vec<NodeUse>>, Problem> {
    let mut listings: Vec<_> =
        input.texts.iter().filter(|it| is_node_listing(&it.text)).map(|it| of_text(&it.text)).collect();
    for document in input.documents.iter().filter(|document| is_json_listing(document)) {
        listings.push(document.parse::<Value>()?["nodes"].as_array().into_iter().flatten().map(of_json).collect());
    }
    let nodes = listings.iter().flatten().map(|record| node(record).map(|node| (node.name.clone(), node)));
    let nodes = nodes.collect::<Result<BTreeMap<_, _>, _>>()?;
    Ok((!listings.is_empty()).then(|| nodes.into_values().collect()))
}

fn of_text(text: &str) -> Vec<Record> {
    let mut records = Vec::<Record>::new();
    for line in text.lines().map(str::trim) {
        records.extend(line.starts_with("NodeName=").then(Record::new));
        // What follows these is free text.
        let words = line
            .split_whitespace()
            .take_while(|it| !["Reason=", "Comment=", "Extra="].iter().any(|end| it.starts_with(end)));
        for (key, value) in words.filter_map(|word| word.split_once('=')) {
            if let (Some(record), Some((field, _))) = (records.last_mut(), FIELDS.iter().find(|field| field.0 == key)) {
                record.entry(field).or_insert_with(|| value.into());
            }
        }
    }
    records
}

fn of_json(node: &Value) -> Record {
    let text = |value: &Value| match value {
        Value::Array(items) => Some(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")),
        value => value.as_str().map(String::from),
    };
    FIELDS.iter().filter_map(|&(field, key)| Some((field, text(node.get(key)?)?))).collect()
}

fn node(record: &Record) -> Result<NodeUse, Problem> {
    let field = |name: &str| record.get(name).map_or("", String::as_str);
    let state = record.get("State").ok_or_else(|| {
        Finding::error("missing-field", format!("Slurm's node `{}` has no `State`", field("NodeName")))
            .with_help("give the whole output of `scontrol show nodes`, or of `scontrol --json show nodes`")
    })?;
    let state = state.to_uppercase();
    let mut flags = state.split(['+', ',']).map(|flag| flag.trim_end_matches(['~', '#']));
    let (devices, busy) =
        (gpus(field("Gres")).unwrap_or(0), flags.clone().any(|it| BUSY.contains(&it.trim_end_matches('*'))));
    let tracked = field("AllocTRES").split(',').find_map(|item| item.strip_prefix("gres/gpu=")?.parse().ok());
    // Without `scontrol -d`, and unless accounting tracks GPUs, a busy node does not say how many of them are.
    let used = if state.starts_with("ALLOCATED") { None } else { gpus(field("GresUsed")).or(tracked) };
    Ok(NodeUse {
        name: field("NodeName").into(),
        pool: field("Partitions").into(),
        units: Vec::new(),
        devices,
        free: if busy { devices.saturating_sub(used.unwrap_or(devices)) } else { devices },
        usable: flags.all(|flag| OPEN.contains(&flag)),
        busy,
    })
}

/// The GPUs in a list such as `gpu:h100:4(S:0-1),nic:2`.
fn gpus(gres: &str) -> Option<u32> {
    let counts = gres.split(',').filter(|item| item.starts_with("gpu:")).filter_map(|item| {
        let item = item.replace("(null)", "");
        item.split('(').next()?.rsplit(':').next()?.parse::<u32>().ok()
    });
    counts.reduce(u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_free_only_as_far_as_slurm_says() {
        let cases = [
            ("Gres=gpu:h100:4(S:0-1) State=IDLE+CLOUD Comment=was State=DOWN", (4, 4, true, false)),
            ("Gres=gpu:4 GresUsed=gpu:(null):1(IDX:0,2) State=MIXED", (4, 3, true, true)),
            ("Gres=gpu:a:2,gpu:b:2 State=MIXED AllocTRES=cpu=2,gres/gpu=3", (4, 1, true, true)),
            ("Gres=gpu:4 State=MIXED AllocTRES=cpu=2", (4, 0, true, true)),
            ("Gres=(null) State=IDLE+DRAIN", (0, 0, false, false)),
            ("Gres=(null) State=IDLE*", (0, 0, false, false)),
        ];
        for (fields, expected) in cases {
            let node = node(&of_text(&format!("NodeName=n1\n   {fields}\n"))[0]).unwrap();
            assert_eq!((node.devices, node.free, node.usable, node.busy), expected, "{fields}");
        }
        assert!(node(&of_text("NodeName=n1\n   Gres=gpu:4\n")[0]).is_err());
    }
}
