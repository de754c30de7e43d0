//! What was set on running nodes, which a reconfigure takes away and Berth puts back.

use std::collections::BTreeMap;

use anyhow::Result;
use berth_topology::hostlist;

use super::moves::has_foreign_override;
use super::preflight::Site;
use crate::daemon::pass::PassContext;
use crate::daemon::state::{HandSet, HandSetValue, State};
use crate::nodes::Node;
use crate::setting::Setting;
use crate::slurm_conf::{Record, SlurmConf};

/// Saves it before a reconfigure, so that it outlasts a crash.
pub(super) async fn note(site: &Site, pass: &mut PassContext<'_>) -> Result<()> {
    let (records, mut equal) =
        (site.file.as_ref().map(SlurmConf::nodes).unwrap_or_default(), BTreeMap::<_, Vec<&str>>::new());
    for node in pass.cluster.nodes.values() {
        for value in at_risk(node, records.get(&node.name), pass.store.get()) {
            equal.entry(value).or_default().push(&node.name);
        }
    }
    let values = equal.into_iter().map(|((setting, reset), nodes)| HandSetValue {
        nodes: hostlist::compress(nodes),
        setting,
        reset,
    });
    let values = values.collect();
    let started = pass.cluster.controller().await?.started;
    pass.store.update(|state| state.hand_set = Some(HandSet { started, values }))
}

/// Each setting that a reconfigure may change, with what it would make of it if that is known.
fn at_risk(node: &Node, record: Option<&Record>, state: &State) -> Vec<(Setting, Option<Setting>)> {
    if node.is_dynamic() {
        let (now, reset) = (Setting::features(node.features()), Setting::features([&node.available, &node.available]));
        return Vec::from_iter((now != reset).then_some((now, Some(reset))));
    }
    let written = |keys: &[&str], default: &str| {
        record.map(|it| keys.iter().find_map(|key| it.get(key)).unwrap_or(default).to_owned())
    };
    let features =
        written(&["features", "feature"], "").map(|list| Vec::from_iter(list.split_terminator(',').map(String::from)));
    // A line may give a list of addresses, one for each of its nodes.
    let address = |keys| written(keys, &node.name).filter(|it| *it == node.name);
    let mut values = vec![
        (Setting::features(node.features()), features.map(|list| Setting::features([&list, &list]))),
        (Setting::Weight(node.weight), written(&["weight"], "1").and_then(|it| it.parse().ok()).map(Setting::Weight)),
    ];
    if node.address != node.name && !node.is(&["CLOUD"]) {
        values.push((
            Setting::Address(node.address.clone()),
            address(&["nodeaddr", "nodehostname"]).map(Setting::Address),
        ));
    }
    if node.hostname != node.name && !node.is(&["CLOUD"]) {
        values.push((Setting::Hostname(node.hostname.clone()), address(&["nodehostname"]).map(Setting::Hostname)));
    }
    values.extend((node.cpu_binding != 0).then_some((Setting::CpuBind(node.cpu_binding), None)));
    if has_foreign_override(node, state) {
        values.push((Setting::Topology(node.topology.clone()), written(&["topology"], "").map(Setting::Topology)));
    }
    values.retain(|(now, reset)| Some(now) != reset.as_ref());
    values
}

/// Notes the commands that a real run would need.
pub(super) async fn preview(pass: &mut PassContext<'_>) -> Result<()> {
    let values = pass.store.get().hand_set.clone().map(|noted| noted.values).unwrap_or_default();
    for HandSetValue { nodes, setting, .. } in values.iter().filter(|value| value.reset.is_some()) {
        pass.set(&Vec::from_iter(hostlist::expand(nodes)?.iter().map(String::as_str)), setting).await?;
    }
    Ok(())
}

/// Unless the reconfigure was `just_now`, a value that someone has set since then stays.
pub(super) async fn put_back(just_now: bool, pass: &mut PassContext<'_>) -> Result<()> {
    let Some(noted) = pass.store.get().hand_set.clone() else { return Ok(()) };
    let has_restarted = just_now || pass.cluster.controller().await?.started != noted.started;
    for HandSetValue { nodes, setting, reset } in noted.values.iter().filter(|_| has_restarted) {
        let is_lost = |name: &String| {
            let now = pass.cluster.nodes.get(name).map(|node| setting.of(node));
            now.is_some_and(|now| now != *setting && (just_now || reset.as_ref().is_none_or(|reset| now == *reset)))
        };
        let lost: Vec<_> = hostlist::expand(nodes)?.into_iter().filter(is_lost).collect();
        let names: Vec<_> = lost.iter().map(String::as_str).collect();
        if names.is_empty() {
            continue;
        }
        if let Setting::Topology(_) = setting {
            pass.set(&names, &Setting::Topology(String::new())).await?;
        }
        pass.set(&names, setting).await?;
        pass.report.restored.extend(lost);
    }
    pass.cluster.read(&pass.report.restored.iter().cloned().collect()).await?;
    pass.store.update(|state| state.hand_set = None)
}
