//! CPU, memory and the like: what a node has, and what a pod requests.

use std::collections::BTreeMap;

use berth_cel::Quantity;

use super::Field;
use crate::allocation::solver::Amount;

/// Amounts by name, as the scheduler counts them: CPU in thousandths, and all else in whole units.
pub(crate) type Resources = BTreeMap<String, i64>;

/// An amount in billionths, rounded up to the scheduler's units.
pub(crate) fn units(name: &str, amount: Amount) -> i64 {
    let unit = if name == "cpu" { 1_000_000 } else { 1_000_000_000 };
    // Small enough that no sum over a node's pods overflows.
    amount.max(0).unsigned_abs().div_ceil(unit).min(1 << 56) as i64
}

pub(crate) fn read_resources(field: &Field) -> Resources {
    let amount = |(name, amount): (&str, Field)| {
        let nanos = amount.quantity()?.nanos();
        if nanos < 0 {
            amount.refuse("invalid-quantity", format!("the amount of `{name}` is negative"));
        }
        Some((name.into(), units(name, nanos)))
    };
    field.entries().filter_map(amount).collect()
}

/// An amount as people write it: `500m`, `24`, `503.5Gi`.
pub(crate) fn show_resource(name: &str, amount: i64) -> String {
    match name {
        "cpu" if amount < 1000 && amount != 0 => format!("{amount}m"),
        "cpu" => (amount as f64 / 1000.0).to_string(),
        _ if matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-") => {
            let is_decimal = amount % 1_000_000 == 0 && amount % (1 << 20) != 0;
            let like = Quantity::parse(if is_decimal { "1G" } else { "1Gi" });
            like.map(|like| like.with_nanos(Amount::from(amount) * 1_000_000_000).rounded()).unwrap_or_default()
        }
        _ => amount.to_string(),
    }
}

/// What a pod asks of its node.
#[derive(Default)]
pub(crate) struct Requests {
    /// What the scheduler counts.
    pub effective: Resources,
    /// The sum over all its containers, including those that never run at once.
    pub total: Resources,
}

impl Requests {
    /// `statuses` has what the kubelet has given each container, which counts while a resize is under way.
    pub fn read(spec: &Field, statuses: &BTreeMap<String, Resources>) -> Self {
        let (mut running, mut starting, mut total) = (Resources::new(), Resources::new(), Resources::new());
        for (list, is_init) in [("initContainers", true), ("containers", false)] {
            for container in spec.get(list).items() {
                let mut own = requested(&container.get("resources"));
                statuses.get(&container.get("name").text()).into_iter().for_each(|given| raise(&mut own, given));
                add(&mut total, &own);
                if is_init && container.get("restartPolicy").value != "Always" {
                    // It runs beside the sidecars that were started before it.
                    add(&mut own, &running);
                    raise(&mut starting, &own);
                } else {
                    add(&mut running, &own);
                }
            }
        }
        raise(&mut running, &starting);
        let whole = spec.get("resources");
        let [requests, limits, _] = whole.fields(["requests", "limits", "claims"]);
        for (name, limit) in read_resources(&limits) {
            running.entry(name).or_insert(limit);
        }
        running.extend(read_resources(&requests));
        add(&mut running, &read_resources(&spec.get("overhead")));
        running.retain(|_, amount| *amount > 0);
        running.insert("pods".into(), 1);
        Self { effective: running, total }
    }
}

/// A container's requests. A limit stands in for a request that is left out.
fn requested(resources: &Field) -> Resources {
    let [requests, limits, _] = resources.fields(["requests", "limits", "claims"]);
    let mut amounts = read_resources(&limits);
    for (name, amount) in read_resources(&requests) {
        let is_extended = name.contains('/') && !name.contains("kubernetes.io/");
        match amounts.insert(name.clone(), amount) {
            limit if is_extended && limit != Some(amount) => {
                requests.get(&name).refuse("invalid-resources", format!("`{name}` needs a limit equal to its request"));
            }
            Some(limit) if limit < amount => {
                requests.get(&name).refuse("invalid-resources", format!("the request for `{name}` is over its limit"));
            }
            _ => {}
        }
    }
    amounts
}

fn add(sum: &mut Resources, more: &Resources) {
    for (name, &amount) in more {
        let sum = sum.entry(name.clone()).or_default();
        *sum = sum.saturating_add(amount);
    }
}

pub(super) fn raise(most: &mut Resources, other: &Resources) {
    for (name, &amount) in other {
        let most = most.entry(name.clone()).or_default();
        *most = amount.max(*most);
    }
}
