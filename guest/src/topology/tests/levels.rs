//! Levels above the parents, and trees.

use super::*;

fn in_halls(history: History, rows: &[&str]) -> LayoutInput {
    let mut question = LayoutInput { history, ..input(rows) };
    question.shape.levels = vec![level("hall", 2)];
    question
}

fn ledger(layout: &Layout) -> History {
    History::Ledger(layout.ledger.clone())
}

#[test]
fn each_hall_is_padded_and_a_later_parent_takes_its_reserved_lines() {
    let before = lay_out(in_halls(History::Fresh, &["H2/b/1: n2", "H1/a/1: n1"])).unwrap();
    assert_eq!(before.ledger.block_sizes, [2, 4, 8]);
    assert_eq!(lines(&before), ["n1", "", "", "", "n2", "", "", ""]);
    let after =
        lay_out(in_halls(ledger(&before), &["H2/b/1: n2", "H1/a/1: n1", "H1/c/1: n3", "H1/d/1: n4", "?/e/1: n5"]))
            .unwrap();
    assert_eq!((lines(&after)[2], block_names(&after)), ("n3", block_names(&before)));
    assert_eq!(after.ledger.domains[1].name, "c");
    assert_eq!(left_out(&after), ["level-full: n4", "missing-level: n5"]);
}

#[test]
fn an_id_that_two_halls_share_is_two_parents() {
    let layout = lay_out(in_halls(History::Fresh, &["H1/SU1/1: n1", "H2/SU1/1: n2"])).unwrap();
    assert_eq!([0, 4].map(|line| block_names(&layout)[line]), ["domain_H1-SU1_b01", "domain_H2-SU1_b01"]);
}

#[test]
fn a_new_level_is_a_reshape_that_keeps_names_and_positions() {
    let rows = ["H1/a/1: n1", "H2/b/1@2: n2", "H1/c/1: n3"];
    let mut question = in_halls(ledger(&first(&rows)), &rows);
    assert_eq!(codes(&lay_out(question.clone()).unwrap_err()), ["reshape"]);
    question.shape.reshape = true;
    let layout = lay_out(question).unwrap();
    assert_eq!(lines(&layout), ["n1", "", "n3", "", "", "n2", "", ""]);
    assert_eq!(block_names(&layout)[5], "domain_b_b02");
}

#[test]
fn a_size_above_the_parents_is_kept_whole() {
    let theirs = seed(&[2, 4, 8], [("w", "n1"), ("x", "n2"), ("y", "n3"), ("z", "n4")]);
    let rows = ["a/1: n1", "a/2: n2", "b/1: n3", "b/2: n4", "c/1: n5"];
    let layout = lay_out(LayoutInput { history: History::Seed(theirs), ..input(&rows) }).unwrap();
    assert_eq!((&layout.ledger.block_sizes[..], lines(&layout).len()), (&[2, 4, 8][..], 8));
}

#[test]
fn a_tree_has_no_sizes_and_keeps_its_switches() {
    let tree = |history, rows: &[&str]| {
        let mut question = in_halls(history, rows);
        question.shape.tree = true;
        lay_out(question).unwrap()
    };
    let before = tree(History::Fresh, &["H/b/1: n1 n2 n3", "H/b/2: n4", "H/b/3: n5"]);
    assert_eq!((before.ledger.block_sizes.len(), &before.ledger.root, codes(&before.findings).len()), (0, &None, 0));
    let after = tree(ledger(&before), &["H/b/0: n6", "H/b/3: n5", "H/a/1: n7", "H/a/?: n8"]).ledger;
    assert_eq!(after.domains[0].blocks[3].name, "domain_b_b04");
    let switches = after.domains.iter().map(|it| &it.switch).chain([&after.levels[0].units[0].switch, &after.root]);
    assert_eq!(Vec::from_iter(switches.flatten()), ["domain-b", "domain-a", "hall-H", "root"]);
    assert_eq!(after.spare, Some(SpareLeaf { name: "unplaced".into(), nodes: "n8".into() }));
}

#[test]
fn an_adopted_tree_can_keep_its_switches() {
    let mut theirs = Seed { form: SeedForm::Tree, ..seed(&[], [("leaf9", "n2"), ("leaf1", "n1")]) };
    theirs.blocks.iter_mut().for_each(|leaf| leaf.above = vec![format!("over-{}", leaf.name), "top".into()]);
    let mut question = LayoutInput { history: History::Seed(theirs), ..input(&["a/1: n1", "b/1: n2"]) };
    (question.shape.tree, question.shape.keep_names) = (true, true);
    let layout = lay_out(question).unwrap();
    assert_eq!((block_names(&layout), layout.ledger.root.as_deref()), (vec!["leaf9", "leaf1"], Some("top")));
    assert_eq!(layout.ledger.domains[0].switch.as_deref(), Some("over-leaf9"));
}
