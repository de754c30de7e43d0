//! What holds whatever comes and goes, at every depth.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A fleet at one moment: racks by parent and id, each with a position, a state and a reason to rename it.
fn moment() -> impl Strategy<Value = Vec<String>> {
    let racks = prop::collection::btree_map((0..7_u8, 0..6_u8), (0..12_u8, 0..8_u8, 0..6_u8), 1..14);
    let rows = racks.prop_map(|racks| {
        let row = |((parent, rack), (position, state, id)): ((u8, u8), (u8, u8, u8))| {
            let [a, b, c] = [1, 2, 3].map(|node| format!("n{parent}-{rack}-{node}"));
            let position = if (1..=5).contains(&position) { format!("@{position}") } else { String::new() };
            let ids = format!(
                "s{}/h{}/p {}/r{parent}{rack}{}{position}",
                parent / 4,
                parent % 2,
                parent % 3,
                if id == 0 { "x" } else { "" }
            );
            match state {
                0 => format!("{ids}: | {a} {b} {c}"),
                1 => format!("?/?: {a} {b} {c}"),
                2 => format!("{ids}: {a} {b} stray"),
                _ => format!("{ids}: {a} {b} {c}"),
            }
        };
        racks.into_iter().map(row).chain(["s0/h0/anchor/r: n".into()]).collect::<Vec<_>>()
    });
    rows.prop_shuffle()
}

/// `depth` counts the levels above the parents.
fn churned(history: History, rows: &[String], now: u64, grace: u64, depth: usize) -> Layout {
    let mut question = LayoutInput { history, now, grace, ..input(&Vec::from_iter(rows.iter().map(String::as_str))) };
    let levels = [level("hall", 3), level("site", 2)][..depth].into();
    question.shape =
        Shape { nodes_per_block: Some(3), blocks_per_domain: Some(3), levels, pad: true, ..question.shape };
    lay_out(question).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn under_churn_nothing_moves(moments in prop::collection::vec(moment(), 1..8), grace in prop::sample::select(&[0, 150][..]), depth in 0..3_usize) {
        let (mut history, mut names, mut places) = (History::Fresh, Vec::new(), BTreeMap::new());
        for (rows, now) in moments.iter().zip((0..).step_by(100)) {
            let layout = churned(history.clone(), rows, now, grace, depth);
            let reversed: Vec<_> = rows.iter().rev().cloned().collect();
            prop_assert_eq!(&churned(history, &reversed, now, grace, depth), &layout, "input order shows");
            history = History::Ledger(layout.ledger.clone());
            prop_assert_eq!(&churned(history.clone(), rows, now, grace, depth).ledger, &layout.ledger, "it does not settle");

            let now_named: Vec<_> = blocks(&layout).map(|block| block.name.clone()).collect();
            prop_assert!(now_named.starts_with(&names), "a block moved or was renamed");
            names = now_named;
            let mut listed = BTreeSet::new();
            for (line, block) in blocks(&layout).enumerate() {
                let domain = &layout.ledger.domains[line / 4];
                prop_assert_eq!(&block.name, &domain.blocks[line % 4].name, "parents interleave");
                let hall = domain.within.map(|hall| hall as usize);
                let site = hall.and_then(|hall| layout.ledger.levels[0].units[hall].within).map(|site| site as usize);
                prop_assert!(hall.is_none_or(|hall| hall == line / 16) && site.is_none_or(|site| site == line / 32), "levels interleave");
                let Some(rack) = &block.rack else { continue };
                prop_assert!(line % 4 < 3 && (depth == 0 || line / 4 % 4 < 3), "a rack is in the padding");
                prop_assert_eq!(*places.entry((layout.ledger.path(domain).join("/"), rack.id.clone())).or_insert(line), line, "a rack moved");
                prop_assert!(rack.members.split_whitespace().all(|node| listed.insert(node)), "a node is listed twice");
            }
            places.retain(|(_, id), line| blocks(&layout).nth(*line).unwrap().rack.as_ref().unwrap().id == *id);
            listed.extend(layout.left_out.iter().flat_map(|left_out| left_out.nodes.split(' ')));
            let mut nodes = rows.iter().flat_map(|row| row.split_once(':').unwrap().1.split([' ', '|']));
            prop_assert!(nodes.all(|node| node.is_empty() || listed.contains(node)), "a node is lost without a reason");
        }
    }

    #[test]
    fn a_ledger_is_rebuilt_from_its_own_lines(moments in prop::collection::vec(moment(), 1..5), depth in 0..3_usize) {
        let step = |history, rows: &Vec<String>| History::Ledger(churned(history, rows, 0, 0, depth).ledger);
        let rows = moments.last().unwrap();
        let layout = churned(moments.iter().fold(History::Fresh, step), rows, 0, 0, depth);
        let seed = seed(&layout.ledger.block_sizes, block_names(&layout).into_iter().zip(lines(&layout)));
        let rebuilt = churned(History::Seed(seed), rows, 0, 0, depth);
        for (line, ((old, new), nodes)) in blocks(&layout).zip(blocks(&rebuilt)).zip(lines(&layout)).enumerate() {
            prop_assert_eq!(&old.name, &new.name);
            // Nothing in a file tells the id of a hall whose nodes are all away.
            let is_unknown = depth > 0 && rebuilt.ledger.levels[0].units[line / 16].id.is_none();
            prop_assert!(nodes.is_empty() || is_unknown || new.rack.as_ref().unwrap().members == nodes);
        }
    }
}
