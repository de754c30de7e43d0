//! Slurm's files and the sheets: as people write them, and damaged.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use berth_input::Source;

use super::*;

const CONF: &str = "# c\nBlockName=a Nodes=n[1-3,07],m\nBlockName=b\nBlockSizes=4,8\n";
const YAML: &str = "- topology: x\n  flat: true\n- topology: berth\n  block:\n    block_sizes: [2]\n    blocks:\n    - {block: a, nodes: \"n[1-2]\"}\n";
const CSV: &str = "node,parent,base,position\n\"n[1-3,07]\",d,r,1.0\nm,d,s,\n";

fn file(name: &str, text: &str) -> Output {
    let keys = [("blocks.inc".to_owned(), "BlockName=no\n".to_owned())];
    Output::new(
        name.into(),
        ("berth", Plugin::Block),
        Some(text.into()),
        Folder::ConfigMap(std::sync::Arc::new(keys.into())),
    )
}

fn sample() -> Topology {
    let blocks = vec![Line::new("a", ["1", "2"]), Line::new("no", [""; 0]), Line::new("007", ["n1", "m"])];
    Topology::of_blocks(vec![2, 4], blocks)
}

fn rewritten(name: &str, text: &str) -> Output {
    file(name, &file(name, text).text_for(&sample()).unwrap().unwrap())
}

#[test]
fn what_is_written_reads_back_and_an_edit_of_it_shows() {
    for name in ["topology.conf", "topology.yaml"] {
        let written = rewritten(name, "");
        assert_eq!((written.topology().unwrap(), written.author()), (Some(&sample()), Author::Berth));
        assert!(written.is_as_berth_wrote_it());
        assert_eq!(file(name, &written.current.text.replace("n1", "n2")).author(), Author::EditedSince);
        let printed = file(name, &written.dialect.render(&sample()));
        assert_eq!((printed.text_for(&sample()).unwrap(), printed.author()), (None, Author::Other));
    }
}

#[test]
fn a_conf_is_read_as_slurm_reads_it() {
    let text =
        "blocksizes = 2,4 # two\nBLOCKNAME=a \\\n nodes=\"[1-2]\"\nInclude blocks.inc\nBlockName=007 Nodes=n1,\\\nm";
    assert_eq!(file("topology.conf", text).topology().unwrap(), Some(&sample()));
}

#[test]
fn a_line_that_is_right_already_stays_as_it_was_written() {
    let kept = "# Names are used by scripts.\nBlockName=a  Nodes=1,2 # row 3\n\n# spare\nBlockName=no\n";
    let written =
        rewritten("topology.conf", &format!("{kept}# next\nBlockName=007 Nodes=m\n# old\nBlockName=x\nBlockSizes=2,4"));
    let rest = written.current.text.split_once('\n').unwrap().1;
    assert_eq!(rest, format!("{kept}# next\nBlockName=007 Nodes=m,n1\nBlockSizes=2,4\n"));
}

#[test]
fn a_tree_reads_back_in_every_form() {
    let tree =
        Topology::tree(vec![Line::new("l2", [""; 0]), Line::new("l1", ["n1"])], vec![Line::new("top", ["l1", "l2"])]);
    for (name, text) in [("topology.conf", ""), ("topology.yaml", ""), ("topology.yaml", "[]")] {
        let output = Output::new(name.into(), ("berth", Plugin::Tree), Some(text.into()), Folder::Disk("".into()));
        let written = output.holding(output.text_for(&tree).unwrap());
        assert_eq!((written.topology().unwrap(), written.author()), (Some(&tree), Author::Berth));
    }
}

#[test]
fn yaml_sizes_may_be_quoted_or_single() {
    for (sizes, read) in [(r#"["4", "8"]"#, vec![4, 8]), ("4", vec![4])] {
        let output = file("topology.yaml", &format!("- topology: berth\n  block:\n    block_sizes: {sizes}\n"));
        assert_eq!(output.topology().unwrap().unwrap().block_sizes, read);
    }
}

#[test]
fn another_kind_of_topology_is_never_replaced() {
    for (name, text) in
        [("topology.conf", "SwitchName=s0 Nodes=n1\n"), ("topology.yaml", "- topology: berth\n  tree: {}\n")]
    {
        let error = file(name, text).text_for(&sample()).unwrap_err().to_string();
        assert!(error.contains("is a tree topology"), "{error}");
    }
}

#[test]
fn other_topologies_keep_their_text_and_stay_the_default() {
    for (before, after) in [
        ("# site\n---\n- topology: x # ours\n  cluster_default: y\n  flat: true\n  # more\n", ""),
        ("---\n# hall\n  - topology: x   # keep\r\n    tree: {switches: [{switch: s, nodes: n1}]} # é\n", "...\n"),
        ("-\n  topology: x\n  flat: &f true\n- {topology: y, flat: *f}\n", ""),
        ("[{\"topology\": \"x\",\n \"flat\": true}", " # ours\n]\n"),
    ] {
        let written = rewritten("topology.yaml", &format!("{before}{after}"));
        let text = &written.current.text;
        assert!(text.starts_with(before) && text.ends_with(after), "{text}");
        assert_eq!((written.default_name(), written.author()), ("x", Author::Berth), "{text}");
        let other = Topology::of_blocks(vec![1], vec![Line::new("b", ["n1"])]);
        let again = written.text_for(&other).unwrap().unwrap();
        assert_eq!(&rewritten("topology.yaml", &again).current.text, text);
    }
}

#[test]
fn a_lone_mapping_becomes_the_first_item_and_an_empty_list_gains_one() {
    let written = rewritten("topology.yaml", "# site\ntopology: t # ours\nflat: true\n");
    assert!(written.current.text.starts_with("# site\n- topology: t # ours\n  flat: true\n- topology: berth\n"));
    assert_eq!(rewritten("topology.yaml", "[]\n").default_name(), "berth");
}

#[test]
fn a_topology_that_another_refers_to_is_not_replaced() {
    let text = "- topology: berth\n  block: &b {blocks: [{block: b, nodes: n1}]}\n- topology: x\n  block: *b\n";
    assert!(file("topology.yaml", text).text_for(&sample()).unwrap_err().to_string().contains("keep the others"));
}

#[test]
fn a_preview_tells_lines_that_move_from_those_that_go_or_come() {
    let lines = |sizes: [u32; 2], lines: &[&str]| {
        let line = |line: &&str| Line::new(&line[..2], line[2..].split_whitespace());
        Topology::of_blocks(sizes.into(), lines.iter().map(line).collect())
    };
    let (before, after) =
        (lines([1, 2], &["a1 n1", "a2", "b1 n2", "b2"]), lines([1, 4], &["a1 n1", "a2", "a3 n3", "b1 n2", "b2"]));
    let expected = [
        "the block sizes `1,2` become `1,4`",
        "`b1` (line 3) moves to line 4",
        "the empty `b2` (line 4) moves to line 5",
        "`a3` (line 3) is new",
        "`a3` (line 3) gains `n3`",
    ];
    assert_eq!(before.preview(&after), expected);
}

#[test]
fn cells_that_only_look_right_are_refused() {
    let read = |rows: &str| {
        let source = Source::decode("racks.csv", format!("node,parent,base\n{rows}").into()).unwrap();
        Sheets::read(&[source], Selection::default()).unwrap().inventory().map_err(|problem| problem.to_string())
    };
    for (first, second, shown) in [
        ("hall-a", "hall-a\u{200b}", r"hall-a\u{200b}"),
        ("hall-a", "hall\u{2013}a", r"hall\u{2013}a"),
        ("hall a", "hall\u{a0}a", r"hall\u{a0}a"),
        ("s\u{fc}d", "su\u{308}d", r"su\u{308}d"),
        ("hall", "h\u{430}ll", r"h\u{430}ll"),
        ("SU 1", "SU  1", "SU  1"),
    ] {
        for rows in [format!("n1,{first},r1\nn2,{second},r2\n"), format!("n1,p,{first}\nn2,p,{second}\n")] {
            let error = read(&rows).unwrap_err();
            assert!(error.starts_with("racks.csv:3") && error.contains(shown), "{error}");
        }
    }
    for (cell, word) in
        [("n1 to n18", "`to`"), ("n1 thru 18", "`thru`"), ("n1..n18", "`n1..n18`"), ("n1 spare", "`spare`")]
    {
        assert!(read(&format!("{cell},p,r\n")).unwrap_err().contains(word));
    }
    read("\"login, n1 n2\",s\u{fc}d,O1\nalpha beta,s\u{e4}d,01\nn3,sud,01\nn4,sud,O1\n").unwrap();
}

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
        let wanted = Topology::of_blocks(vec![1], vec![Line::new("b", ["n1"])]);
        for (name, text) in [("topology.conf", conf), ("topology.yaml", yaml)] {
            if let Ok(Some(written)) = file(name, &text).text_for(&wanted) {
                let after = file(name, &written);
                prop_assert_eq!(after.topology().ok().flatten(), Some(&wanted), "{}", written);
            }
        }
    }

    #[test]
    fn an_inventory_has_only_safe_names(csv in damaged(CSV)) {
        let source = Source::decode("racks.csv", csv.into()).unwrap();
        if let Ok(inventory) = Sheets::read(&[source], Selection::default()).and_then(|sheets| sheets.inventory()) {
            let mut names = inventory.entries.iter().flat_map(|entry| &entry.names);
            prop_assert!(names.all(|name| crate::features::is_safe_node_name(name)));
        }
    }
}
