//! The nodes whose `Gres` was changed with `scontrol`.

use std::collections::BTreeMap;

use super::SlurmConf;
use crate::nodes::Node;

/// Each running value that `slurm.conf` lacks, with its nodes. Berth does not put these back: until a node has
/// registered again, the new slurmctld does not know its devices.
pub(crate) fn changed_gres<'a>(file: &SlurmConf, nodes: &'a BTreeMap<String, Node>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let (records, mut changed) = (file.nodes(), BTreeMap::<_, Vec<_>>::new());
    for node in nodes.values().filter(|node| !node.is(&["INVALID_REG"])) {
        let Some(record) = records.get(&node.name) else { continue };
        if totals(&node.gres) != totals(record.get("gres").unwrap_or_default()) {
            changed.entry(node.gres.as_str()).or_default().push(node.name.as_str());
        }
    }
    changed
}

/// How many there are of each kind. A slurmd adds types and sockets to what the file says, as in `gpu:h100:4(S:0,1)`.
fn totals(gres: &str) -> BTreeMap<String, u64> {
    let plain: String = gres.split(['(', ')']).step_by(2).collect();
    let mut totals = BTreeMap::<_, u64>::new();
    for item in plain.to_lowercase().split_terminator(',') {
        let mut fields = item.split(':');
        let total = totals.entry(fields.next().unwrap_or_default().to_owned()).or_default();
        *total = total.saturating_add(fields.next_back().and_then(count).unwrap_or(1));
    }
    totals.retain(|_, total| *total > 0);
    totals
}

fn count(text: &str) -> Option<u64> {
    let (digits, power) = (1..)
        .zip("kmgtp".chars())
        .find_map(|(power, unit)| Some((text.strip_suffix(unit)?, power)))
        .unwrap_or((text, 0));
    Some(digits.parse::<u64>().ok()?.saturating_mul(1024_u64.pow(power)))
}

#[cfg(test)]
mod tests {
    use super::totals;

    #[test]
    fn what_a_slurmd_adds_is_no_change() {
        for (written, live) in [
            ("gpu:4", "gpu:h100:3(S:0,1),gpu:a100(S:1)"),
            ("GPU,shard:2048", "gpu:1(S:0),shard:h100:2K(S:0)"),
            ("bandwidth:lustre:no_consume:4G", "bandwidth:lustre:no_consume:4096M"),
            ("gpu:0", "(null)"),
        ] {
            assert_eq!(totals(written), totals(live), "{written}");
        }
        assert_ne!(totals("gpu:4"), totals("gpu:h100:3(S:0)"));
        assert_ne!(totals("gpu:4,lic:1"), totals("gpu:4"));
    }
}
