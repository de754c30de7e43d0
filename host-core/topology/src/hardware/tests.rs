use super::*;

const A: &str = "7b968a6d-c8aa-45e1-9e07-e1e51be99000";
const ZERO: &str = "00000000-0000-0000-0000-000000000000";

fn read(text: &str) -> Result<Inventory, Problem> {
    let mut inventory = Inventory::default();
    Hardware::read(&[Source::decode("saved.txt", text.into())?])?.join(&mut inventory);
    Ok(inventory)
}

fn cliques(text: &str) -> Vec<String> {
    read(text).unwrap().cliques.iter().map(|clique| format!("{}: {}", clique.id, clique.nodes)).collect()
}

#[test]
fn nvidia_smi_is_read_however_it_was_collected() {
    let long = |prefix: &str| {
        let lines = [
            "==NVSMI LOG==",
            "GPU 0:01:00.0",
            "    Fabric",
            "        State    : Completed",
            "        Status   : Success",
        ];
        let rest = format!(
            "        CliqueId : 7\n        ClusterUUID  : {A}\n        Health\n            Status : N/A\n    Other\n        State : Off"
        );
        String::from_iter(lines.into_iter().chain(rest.lines()).map(|line| format!("{prefix}{line}\n")))
    };
    for text in [
        format!("n1: {A}, 7\nn2: Warning: Permanently added 'n2' (ED25519), a host\nn2: {A}, 7\nn1: {A}, 7"),
        format!("n[1-2]: 0, 7, {A}, Completed, Success\r\n"),
        format!("n1,n2: index, fabric.cliqueId, fabric.state, fabric.clusterUuid\nn1,n2: 3, 7, Completed, {A}\n"),
        format!("---------------\nn[1-2] (2)\n---------------\n{A}, 7\n"),
        long("n1: ") + &long("n2: "),
        format!("----------------\nn[1-2]\n----------------\n{}", long("")),
    ] {
        assert_eq!(cliques(&text), [format!("{A}.7: n1 n2")], "{text}");
    }
    assert!(read(&long("")).unwrap_err().to_string().contains("names its host"));
    assert!(read(&format!("n1: {A}, 32766\nn2: {A}, 327")).unwrap_err().to_string().contains("cut off"));
}

#[test]
fn a_fabric_that_has_failed_gives_no_domain() {
    for (rest, cause) in [
        (format!("n2: {ZERO}, 0"), "all zeros"),
        (format!("n2: {A}, 7, In Progress, N/A"), "`In Progress`"),
        (format!("n2: {A}, 7, Completed, Unknown"), "`Unknown`"),
        (format!("n2: {A}, 7\nn2: {A}, 8"), "different domains"),
        (format!("n2: {A}, 7\nn2: [N/A], [N/A]"), "gave no fabric"),
        ("n2: NVIDIA-SMI has failed".into(), "gave no fabric"),
        ("pdsh@head: n2: ssh exited with exit code 255".into(), "gave no fabric"),
    ] {
        let inventory = read(&format!("n1: {A}, 7\n{rest}\n")).unwrap();
        assert_eq!(
            (inventory.entries.len(), &*inventory.cliques[0].nodes, inventory.cliques.len()),
            (2, "n1", 1),
            "{rest}"
        );
        assert!(inventory.findings[0].message.contains(cause), "{:?}", inventory.findings);
    }
}

const FABRIC: &str = "Switch\t65 \"S-01\"\t\t# \"MF0;leaf-a:MQM9701/U1\" enhanced port 0 lid 7 lmc 0\n\
    [1]\t\"H-a1\"[1](a1) \t\t# \"n1.example.com mlx5_0\" lid 1 4xNDR\n\
    [2]\t\"H-a2\"[1](a2) \t\t# \"MT4129 ConnectX7   Mellanox Technologies\" lid 2 4xNDR\n\
    [3]\t\"H-a3\"[1](a3) \t\t# \"localhost mlx5_0\" lid 3 4xNDR\n\
    [9]\t\"S-02\"[1]\t\t# \"Quantum Mellanox Technologies\" lid 9 4xNDR\n\
    [65]\t\"H-a9\"[1](a9) \t\t# \"Mellanox Technologies Aggregation Node\" lid 4 4xNDR\n\n\
    Switch\t65 \"S-02\"\t\t# \"Quantum Mellanox Technologies\" base port 0 lid 9 lmc 0\n\
    [1]\t\"S-01\"[9]\t\t# \"MF0;leaf-a:MQM9701/U1\" lid 7 4xNDR\n";

#[test]
fn only_named_hosts_are_taken_from_a_fabric_and_joined_by_their_short_names() {
    let mut inventory =
        Inventory { entries: vec![Entry { names: vec!["N1".into()], ..Entry::default() }], ..Inventory::default() };
    Hardware::read(&[Source::decode("saved", FABRIC.into()).unwrap()]).unwrap().join(&mut inventory);
    let switches: Vec<_> = inventory.switches.iter().map(|it| (&*it.name, &*it.hosts, &*it.links)).collect();
    assert_eq!(switches, [("leaf-a", "N1", &[1][..]), ("S-02", "", &[0])]);
    assert!(inventory.findings[0].message.contains("2 adapters"));
    let mapped = read(&FABRIC.replace("Quantum Mellanox Technologies", "spine-1")).unwrap();
    assert_eq!(mapped.switches[1].name, "spine-1");
}

#[test]
fn a_fabric_that_is_cut_off_is_refused() {
    for end in FABRIC.find("[9]").unwrap() + 1..FABRIC.rfind('"').unwrap() {
        assert!(read(&FABRIC[..end]).is_err(), "{}", &FABRIC[..end]);
    }
}
