//! Inventories for the layout's tests.

use serde_json::{Value, json};

pub const PARENT: &str = "accelerator.topograph.run/domain";
pub const BASE: &str = "accelerator.topograph.run/sub-domain";

/// A Node with the default source labels.
pub fn node(name: &str, parent: &str, base: &str) -> Value {
    super::dra::node(name, json!({PARENT: parent, BASE: base}))
}

/// A NodeSet pod that puts the Slurm node `name` on `node`.
pub fn worker(name: &str, node: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "slurm", "labels": {"app.kubernetes.io/name": "slurmd"}});
    let spec = json!({"nodeName": node, "containers": [{"name": "slurmd", "image": "slurmd"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// What `ibnetdiscover` prints of a fabric with four rails. Each rail has a spine for each parent, and a core joins those.
pub fn fabric(racks: usize, racks_per_parent: usize, hosts_per_rack: usize) -> String {
    let mut switches = std::collections::BTreeMap::<String, Vec<String>>::new();
    let mut cable = |lower: String, upper: String| {
        for (end, peer) in [(&lower, &upper), (&upper, &lower)] {
            switches.entry(end.clone()).or_default().push(format!("\"S-{peer}\"[1]\t\t# \"MF0;{peer}:MQM9701/U1\""));
        }
    };
    let leaves = (0..racks).flat_map(|rack| (0..4).map(move |rail| (rack, rail)));
    for (rack, rail) in leaves.clone() {
        let spine = format!("spine{}-{rail}", rack / racks_per_parent);
        cable(format!("leaf{rack}-{rail}"), spine.clone());
        if rack % racks_per_parent == 0 {
            cable(spine, "core".into());
        }
    }
    let mut adapters = String::new();
    for (rack, rail) in leaves {
        for host in rack * hosts_per_rack..(rack + 1) * hosts_per_rack {
            let (guid, name) = (format!("\"H-{host:014x}{rail:02x}\""), format!("# \"n{host} mlx5_{rail}\""));
            switches.get_mut(&format!("leaf{rack}-{rail}")).unwrap().push(format!("{guid}[1]({host:x}) \t\t{name}"));
            adapters += &format!(
                "vendid=0x2c9\nCa\t1 {guid}\t\t{name}\n[1]({host:x}) \t\"S-leaf{rack}-{rail}\"[1]\t\t# lid 1 lmc 0\n\n"
            );
        }
    }
    let records = switches.into_iter().map(|(name, ports)| {
        let ports = String::from_iter(ports.iter().zip(1..).map(|(peer, port)| format!("[{port}]\t{peer} lid 1 4xNDR\n")));
        format!("vendid=0x2c9\nSwitch\t65 \"S-{name}\"\t\t# \"MF0;{name}:MQM9701/U1\" enhanced port 0 lid 1 lmc 0\n{ports}\n")
    });
    String::from_iter(records) + &adapters
}
