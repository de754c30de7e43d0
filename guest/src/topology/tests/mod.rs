//! The layout's rules, one by one.

mod churn;
mod hardware;
mod levels;

use std::collections::BTreeSet;

use super::*;

fn lay_out(input: LayoutInput) -> Result<Layout, Refusal> {
    super::lay_out(&crate::Standard {}, input)
}

/// Groups written as `hall/parent/rack@position=name: ready nodes | nodes not ready`, with `?` for a missing id.
fn input(rows: &[&str]) -> LayoutInput {
    let group = |row: &&str| {
        let (ids, nodes) = row.split_once(':').unwrap();
        let (ids, name) = ids.split_once('=').unwrap_or((ids, ""));
        let (ids, position) = ids.split_once('@').unwrap_or((ids, ""));
        let mut ids = ids.rsplit('/');
        let (base, parent) = (ids.next().unwrap(), ids.next().unwrap());
        let (ready, not_ready) = nodes.split_once('|').unwrap_or((nodes, ""));
        let id = |id: &str| (id != "?").then(|| id.into());
        let (position, ready, not_ready) = (position.into(), ready.into(), not_ready.into());
        let (levels, name) = (ids.map(String::from).collect(), name.into());
        Group { parent: id(parent), base: id(base), levels, name, position, ready, not_ready }
    };
    let (nodes_per_block, blocks_per_domain) = (Some(2), Some(2));
    LayoutInput {
        shape: Shape {
            nodes_per_block,
            blocks_per_domain,
            levels: Vec::new(),
            tree: false,
            keep_names: false,
            pad: false,
            position_pattern: None,
            reshape: false,
        },
        history: History::Fresh,
        groups: rows.iter().map(group).collect(),
        cliques: Vec::new(),
        switches: Vec::new(),
        aliases: None,
        parent_source: "label `p`".into(),
        base_source: "label `b`".into(),
        now: 0,
        grace: 0,
    }
}

fn seed(sizes: &[u32], lines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Seed {
    let blocks =
        lines.into_iter().map(|(name, nodes)| SeedBlock { name: name.into(), nodes: nodes.into(), above: Vec::new() });
    Seed { form: SeedForm::Blocks, block_sizes: sizes.into(), blocks: blocks.collect() }
}

fn level(name: &str, holds: u32) -> LevelShape {
    LevelShape { name: name.into(), source: name.into(), holds: Some(holds) }
}

fn block_names(layout: &Layout) -> Vec<&str> {
    blocks(layout).map(|block| block.name.as_str()).collect()
}

fn first(rows: &[&str]) -> Layout {
    lay_out(input(rows)).unwrap()
}

fn following(layout: &Layout, rows: &[&str]) -> LayoutInput {
    LayoutInput { history: History::Ledger(layout.ledger.clone()), ..input(rows) }
}

fn then(layout: &Layout, rows: &[&str]) -> Layout {
    lay_out(following(layout, rows)).unwrap()
}

/// With a grace period of 300 seconds.
fn at(now: u64, layout: &Layout, rows: &[&str]) -> Layout {
    lay_out(LayoutInput { now, grace: 300, ..following(layout, rows) }).unwrap()
}

fn blocks(layout: &Layout) -> impl Iterator<Item = &Block> {
    layout.ledger.domains.iter().flat_map(|domain| &domain.blocks)
}

/// The nodes on each line.
fn lines(layout: &Layout) -> Vec<&str> {
    let racks = blocks(layout).map(|block| block.rack.as_ref().filter(|rack| rack.state != RackState::Unavailable));
    racks.map(|rack| rack.map_or("", |rack| &rack.members)).collect()
}

fn left_out(layout: &Layout) -> Vec<String> {
    layout.left_out.iter().map(|LeftOut { code, nodes }| format!("{code}: {nodes}")).collect()
}

fn codes(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.code.as_str()).collect()
}

#[test]
fn things_seen_together_go_in_natural_order_after_those_given_a_position() {
    let layout = first(&["d10/r10: a", "d10/r9: b", "d2/r1: c", "d2/r2@1: d"]);
    assert_eq!(lines(&layout), ["d", "c", "b", "a"]);
}

#[test]
fn a_rack_that_cannot_be_placed_is_left_out_and_the_rest_is_laid_out() {
    let rows = ["a/1: a", "a/2: b", "a/3: c", "b/1@2: d", "b/2@2: e", "b/3@3: f", "b/4@x: g", "b/5@1: h", "b/5@2: i"];
    let layout = first(&rows);
    assert_eq!(lines(&layout), ["a", "b", "", "d"]);
    let reasons = ["invalid-position: g h i", "parent-full: c", "position-out-of-range: f", "position-taken: e"];
    assert_eq!(left_out(&layout), reasons);
}

#[test]
fn a_node_counts_once_in_one_rack_and_not_at_all_in_two() {
    let layout = first(&["d/1: a a b c x", "d/1: a", "d/2: x y", "?/1: b", "d/2: ALL"]);
    assert_eq!(lines(&layout), ["a b c", "y"]);
    assert_eq!(left_out(&layout), ["two-racks: x", "unsafe-name: ALL"]);
    assert_eq!(codes(&layout.findings).last(), Some(&"oversized-rack"));
}

#[test]
fn a_placed_rack_ignores_a_new_position() {
    let layout = then(&first(&["d/r: a"]), &["d/r@2: a"]);
    assert_eq!((lines(&layout), codes(&layout.findings)), (vec!["a", ""], vec!["position-kept"]));
}

#[test]
fn a_position_can_be_captured_from_the_id() {
    let mut question = input(&["d/rack-02: a", "d/spare: b"]);
    question.shape.position_pattern = Some(r"-(\d+)$".into());
    let layout = lay_out(question.clone()).unwrap();
    assert_eq!((lines(&layout), codes(&layout.findings)), (vec!["b", "a"], vec!["pattern-mismatch"]));
    question.shape.position_pattern = Some(r"\d+".into());
    assert_eq!(codes(&lay_out(question).unwrap_err()), ["invalid-pattern"]);
}

#[test]
fn a_blinking_label_changes_nothing_however_long() {
    let before = first(&["d/1: a b", "d/2: c d"]);
    let blinking = at(1000, &before, &["d/1: a b", "d/?: c", "?/?: d"]);
    assert_eq!((&blinking.ledger, left_out(&blinking).len()), (&before.ledger, 0));
}

#[test]
fn a_rack_is_away_only_when_no_node_is_ready_and_the_grace_period_is_over() {
    let before = first(&["d/1: a b", "d/2: c d"]);
    assert_eq!(at(0, &before, &["d/1: a | b", "d/2: c d"]).ledger, before.ledger);
    let rows = ["d/1: | b", "d/2: c d"];
    let waiting = at(1000, &before, &rows);
    assert_eq!((lines(&waiting), waiting.expires), (vec!["a b", "c d"], Some(1300)));
    assert_eq!(at(1299, &waiting, &rows).ledger, waiting.ledger);
    let away = at(1300, &waiting, &rows);
    assert_eq!((lines(&away), away.expires), (vec!["", "c d"], None));
    assert_eq!(at(1301, &away, &["d/1: a b", "d/2: c d"]).ledger, before.ledger);
}

#[test]
fn a_vanished_rack_is_known_by_most_of_its_nodes() {
    let away = then(&first(&["d/1: a b c", "d/2: x"]), &["d/2: x"]);
    let returned = then(&away, &["d/9: a b z", "d/2: x"]);
    assert_eq!(lines(&returned), ["a b z", "x"]);
    assert!(codes(&returned.findings).contains(&"rack-returned"));
    assert_eq!(left_out(&then(&away, &["d/9: a y z", "d/2: x"])), ["parent-full: a y z"]);
}

#[test]
fn a_new_id_that_reaches_the_nodes_one_by_one_keeps_the_block() {
    let begun = at(0, &first(&["d/old: a b c"]), &["d/new: a", "d/old: b c"]);
    assert_eq!(lines(&begun), ["a b c", ""]);
    let done = at(60, &at(30, &begun, &["d/new: a b", "d/old: c"]), &["d/new: a b c"]);
    assert_eq!(done.ledger, first(&["d/new: a b c"]).ledger);
    assert_eq!(lines(&at(300, &begun, &["d/new: a", "d/old: b c"])), ["b c", "a"]);
}

#[test]
fn unsafe_ids_get_safe_names_that_never_collide() {
    let long = "x".repeat(200);
    let hashed = names::unit_name("a b", |_| false);
    let ids = ["a b", "a+b", "a-b", "#1", "é", "-a", &hashed, &format!("{long}1"), &format!("{long}2")];
    let rows: Vec<_> = ids.iter().enumerate().map(|(index, id)| format!("{id}/r: n{index}")).collect();
    let layout = first(&Vec::from_iter(rows.iter().map(String::as_str)));
    let names: BTreeSet<_> = blocks(&layout).map(|block| &block.name).collect();
    assert_eq!(names.len(), 2 * ids.len());
    assert!(names.iter().all(|name| name.len() <= 63 && crate::names::is_node_name(name)), "{names:?}");
}

#[test]
fn a_slurm_name_outlives_its_pod_until_another_node_takes_it() {
    let step = |history, pods: &[(&str, &str)]| {
        let alias = |&(node, names): &(&str, &str)| Alias { node: node.into(), slurm_names: names.into() };
        let aliases = Some(pods.iter().map(alias).collect());
        lay_out(LayoutInput { history, aliases, ..input(&["d/1: a", "d/2: b"]) }).unwrap()
    };
    let before = step(History::Fresh, &[("a", "w0")]);
    assert_eq!(left_out(&before), ["no-slurm-name: b"]);
    let ledger = || History::Ledger(before.ledger.clone());
    assert_eq!(step(ledger(), &[]).ledger, before.ledger);
    assert_eq!(left_out(&step(ledger(), &[("b", "w0")])), ["no-slurm-name: a"]);
    assert_eq!(left_out(&step(ledger(), &[("a", "w0"), ("b", "w0")])), ["shared-slurm-name: a b"]);
}

#[test]
fn a_file_whose_runs_mix_parents_gives_only_its_order() {
    let seed = seed(&[2, 4], ["", "z", "c", "a", "b", ""].map(|nodes| ("theirs", nodes)));
    let rows = ["d1/1: a", "d2/1: b", "d2/2: c", "d3/1: z"];
    let layout = lay_out(LayoutInput { history: History::Seed(seed), ..input(&rows) }).unwrap();
    assert_eq!(lines(&layout), ["", "z", "c", "b", "a", ""]);
}

#[test]
fn too_many_blocks_are_refused_whatever_the_history() {
    let rows: Vec<_> = (0..9).map(|parent| format!("d{parent}/r: n{parent}")).collect();
    let rows: Vec<_> = rows.iter().map(String::as_str).collect();
    let seed = seed(&[2, 4], (0..9).map(|node| ("theirs", format!("n{node}"))));
    for history in [History::Fresh, History::Ledger(first(&rows).ledger), History::Seed(seed)] {
        let mut question = LayoutInput { history, ..input(&rows) };
        question.shape = Shape { blocks_per_domain: Some(1 << 15), reshape: true, ..question.shape };
        assert_eq!(codes(&lay_out(question).err().unwrap_or_default()), ["too-many-blocks"]);
    }
}

#[test]
fn a_block_too_large_for_slurm_is_refused_in_one_level_too() {
    let mut question = input(&["?/r: a"]);
    question.shape = Shape { nodes_per_block: Some(1 << 31), blocks_per_domain: None, ..question.shape };
    assert_eq!(codes(&lay_out(question).unwrap_err()), ["invalid-size"]);
}

#[test]
fn a_new_parent_that_looks_like_an_old_one_is_pointed_out() {
    let before = first(&["a/r1: n1 n2", "b/r1: n3 n4"]);
    let renamed = then(&before, &["a/r1: n1 n2", "bee/r1: n3 n4"]);
    assert_eq!(codes(&renamed.findings), ["parent-renamed", "rack-unavailable"]);
    assert!(renamed.findings[0].help.as_ref().unwrap().contains("`berth ledger replace b bee`"));
    assert!(renamed.findings[1].message.starts_with("rack `b/r1` has no node left"));
    assert_eq!(codes(&then(&before, &["a/r1: n1 n2", "b/r1: n3 n4", "B/r1: n5"]).findings), ["ids-alike"]);
    assert_eq!(codes(&first(&["a/r1: n1", "A/r1: n2"]).findings), ["ids-alike"]);
    assert_eq!(codes(&then(&before, &["a/r1: n1 n2", "b/r1: n3 n4", "c/r1: n5"]).findings), [""; 0]);
}

#[test]
fn a_rack_without_a_place_is_shown_the_one_that_it_may_replace() {
    let replaced = then(&first(&["a/r1: n1", "a/r2: n2"]), &["a/r1: n1", "a/r9: n9"]);
    assert!(replaced.findings[0].help.as_ref().unwrap().ends_with("`berth ledger replace a/r2 a/r9`"));
}

#[test]
fn what_only_stands_for_a_missing_id_makes_no_rack_and_no_parent() {
    let mut question =
        input(&["a/r: n1", "-/-: n2", "TBD/r: n3", "a/00000000-0000-0000-0000-000000000000.0: n4", "a/x: n5"]);
    question.groups[4].base = Some("N/A".into());
    let layout = lay_out(question).unwrap();
    assert_eq!(
        (lines(&layout), left_out(&layout)),
        (vec!["n1", ""], vec!["empty-base: n4 n5".into(), "empty-parent: n2 n3".into()])
    );
    assert_eq!(codes(&lay_out(input(&["a/r@11: n1"])).unwrap_err()), ["position-out-of-range", "no-blocks"]);
}

#[test]
fn the_inventory_names_a_block_once() {
    let before = first(&["a/1=nvl-1: n1", "a/2=nvl-1: n2", "b/1=no good: n3", "b/2: n4"]);
    assert_eq!(block_names(&before), ["nvl-1", "domain_a_b02", "domain_b_b01", "domain_b_b02"]);
    assert_eq!(left_out(&before), ["invalid-block-name: n2 n3"]);
    let after = then(&before, &["a/1=other: n1", "a/2=nvl-2: n2", "b/2: n4"]);
    assert_eq!((&block_names(&after)[..2], codes(&after.findings)), (&["nvl-1", "nvl-2"][..], vec!["name-kept"]));
}

#[test]
fn kept_names_and_sizes_change_no_line_that_is_right() {
    let theirs = [("a1", "n1"), ("a2", "n2"), ("a3", "n3"), ("spare", ""), ("b1", "n5"), ("b2", "gone")];
    let rows = ["A/1: n1", "A/2: n2", "A/3: n3", "B/1: n5"];
    let mut question = LayoutInput { history: History::Seed(seed(&[2, 4, 8], theirs)), ..input(&rows) };
    question.shape = Shape { nodes_per_block: None, blocks_per_domain: None, keep_names: true, ..question.shape };
    let layout = lay_out(question.clone()).unwrap();
    assert_eq!(block_names(&layout), ["a1", "a2", "a3", "spare", "b1", "b2", "domain_B_b03", "domain_B_b04"]);
    assert_eq!((&layout.ledger.block_sizes[..], layout.ledger.blocks_per_domain), (&[2, 4, 8][..], Some(4)));
    question.history = History::Ledger(layout.ledger.clone());
    assert_eq!(lay_out(question).unwrap().ledger, layout.ledger);
}
