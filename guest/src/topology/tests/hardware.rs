//! Racks and parents from NVLink and the InfiniBand fabric.

use super::*;

const HOSTS: &str = "?/?: a1 a2 a3 b1 b2 b3 c1 c2 c3";

/// Three racks with two rails each. The racks `a` and `b` share their spines, and a core joins all.
fn fabric() -> Vec<Switch> {
    let mut switches = Vec::new();
    let mut add = |name: &str, hosts: &str, below: &[u32]| {
        let index = switches.len() as u32;
        switches.push(Switch { name: name.into(), hosts: hosts.into(), links: below.into() });
        below.iter().for_each(|&other| switches[other as usize].links.push(index));
    };
    for (rack, rail) in ["a", "b", "c"].into_iter().flat_map(|rack| [(rack, 1), (rack, 2)]) {
        add(&format!("leaf-{rack}{rail}"), &format!("{rack}1 {rack}2 {rack}3"), &[]);
    }
    for (name, leaves) in [("spine1", &[0, 2][..]), ("spine2", &[1, 3]), ("spine3", &[4]), ("spine4", &[5])] {
        add(name, "", leaves);
    }
    add("core", "", &[6, 7, 8, 9]);
    switches
}

fn joined(history: History, rows: &[&str], cliques: &[&str], switches: Vec<Switch>) -> Layout {
    let clique = |(index, nodes): (usize, &&str)| Clique { id: format!("nvl{index}"), nodes: (*nodes).into() };
    let mut question =
        LayoutInput { history, switches, cliques: cliques.iter().enumerate().map(clique).collect(), ..input(rows) };
    question.shape.nodes_per_block = Some(3);
    lay_out(question).unwrap()
}

#[test]
fn the_fabric_alone_gives_racks_and_parents_and_no_fault_in_it_moves_one() {
    let before = joined(History::Fresh, &[HOSTS], &[], fabric());
    assert_eq!(lines(&before), ["a1 a2 a3", "b1 b2 b3", "c1 c2 c3", ""]);
    let faults: [fn(&mut Vec<Switch>); 4] = [
        |switches| (switches[0].hosts, switches[1].hosts) = ("a2 a3".into(), "a1 a2 a3".into()),
        |switches| switches[0].hosts.clear(),
        |switches| switches.iter_mut().for_each(|switch| switch.links.retain(|&other| other != 6)),
        |switches| switches[10].hosts = "manager".into(),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let mut switches = fabric();
        fault(&mut switches);
        let after = joined(History::Ledger(before.ledger.clone()), &[HOSTS], &[], switches);
        assert_eq!((lines(&after), block_names(&after)), (lines(&before), block_names(&before)), "fault {index}");
    }
}

#[test]
fn racks_come_from_nvlink_and_parents_from_the_fabric_or_the_inventory() {
    let cliques = ["a1 a2 a3", "b1 b2", "c1 c2 c3"];
    let layout = joined(History::Fresh, &[HOSTS], &cliques, fabric());
    assert_eq!(
        (lines(&layout), left_out(&layout)),
        (vec!["a1 a2 a3", "b1 b2", "c1 c2 c3", ""], vec!["missing-base: b3".into()])
    );
    let layout = joined(History::Fresh, &["x/?: a1 a2 a3", "y/?: b1 b2 c1 c2 c3"], &cliques, Vec::new());
    assert_eq!(lines(&layout), ["a1 a2 a3", "", "b1 b2", "c1 c2 c3"]);
}

#[test]
fn a_node_that_two_sources_put_in_different_racks_is_named_and_not_moved() {
    let (right, mistyped) = (["p/A: a1 a2 a3", "p/B: b1 b2 b3"], ["p/A: a1 a2 a3 b1", "p/B: b2 b3"]);
    for (cliques, switches) in [(&["a1 a2 a3", "b1 b2 b3"][..], Vec::new()), (&[], fabric())] {
        let before = joined(History::Fresh, &right, cliques, switches.clone());
        assert_eq!(codes(&before.findings), [""; 0]);
        let after = joined(History::Ledger(before.ledger.clone()), &mistyped, cliques, switches.clone());
        assert_eq!((&after.ledger, codes(&after.findings)), (&before.ledger, vec!["sources-disagree"]));
        assert!(after.findings[0].message.ends_with("the rack of `b1`"));
        assert_eq!(left_out(&joined(History::Fresh, &mistyped, cliques, switches)), ["sources-disagree: b1"]);
    }
}
