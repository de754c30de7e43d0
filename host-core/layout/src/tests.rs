//! The parsers on damaged text: they may refuse it, and what they accept must hold together.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use berth_input::Source;
use berth_topology::{Columns, Line, Sheets, Topology};

const CONF: &str = "# c\nBlockName=a Nodes=n[1-3,07],m\nBlockName=b\nBlockSizes=4,8\n";
const YAML: &str = "- topology: x\n  flat: true\n- topology: berth\n  block:\n    block_sizes: [2]\n    blocks:\n    - {block: a, nodes: \"n[1-2]\"}\n";
const CSV: &str = "node,parent,base,position\n\"n[1-3,07]\",d,r,1.0\nm,d,s,\n";

fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let edit = (any::<prop::sample::Index>(), 0..4_usize, r#"[\[\]{}\-,=#"'&*:\\ \n\t0-9aé]{0,3}"#);
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut characters: Vec<_> = text.chars().collect();
        for (at, cut, inserted) in edits {
            let at = at.index(characters.len());
            characters.splice(at..characters.len().min(at + cut), inserted.chars());
        }
        String::from_iter(characters)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_a_file_held_its_rewrite_holds_the_topology(conf in damaged(CONF), yaml in damaged(YAML)) {
        let wanted = Topology { block_sizes: vec![1], blocks: vec![Line::new("b", ["n1"])] };
        for (name, text) in [("topology.conf", conf), ("topology.yaml", yaml)] {
            if let Ok(Some(written)) = Output::new(name.into(), "berth", text).text_for(&wanted) {
                let Output { dialect, current } = Output::new(name.into(), "berth", written);
                prop_assert_eq!(dialect.parse(&current).ok().flatten(), Some(wanted.clone()), "{}", current.text);
            }
        }
    }

    #[test]
    fn an_inventory_has_only_safe_names(csv in damaged(CSV)) {
        let source = Source::decode("racks.csv", csv.into()).unwrap();
        if let Ok(inventory) = Sheets::read(&[source], Columns::Layout).and_then(|sheets| sheets.inventory()) {
            let mut names = inventory.entries.iter().flat_map(|entry| &entry.names);
            prop_assert!(names.all(|name| berth_topology::features::is_safe_node_name(name)));
        }
    }
}
