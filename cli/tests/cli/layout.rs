//! `berth layout`, from an inventory to each output.

use std::process::Command;

use serde_json::json;

use crate::support::dra::{list, node as node_with};
use crate::support::topology::{BASE, PARENT, node, worker};
use crate::support::{Ran, berth, command, policies, root, run};

const TWO_BY_TWO: &str = "--nodes-per-block 2 --blocks-per-domain 2";

fn layout(inventory: &str, flags: &str) -> Ran {
    run(command().args(["layout", "-"]).args(flags.split_whitespace()), inventory)
}

fn csv(rows: &str) -> String {
    format!("node,parent,base,position\n{rows}")
}

#[test]
fn a_missing_rack_leaves_its_line_empty() {
    let rows = [1, 2, 3, 4, 6].map(|rack| format!("gpu[{:03}-{:03}],east,k{rack},{rack}\n", rack * 9 - 8, rack * 9));
    let ran = layout(&csv(&rows.concat()), "--nodes-per-block 9 --blocks-per-domain 8").exits(0);
    let lines = "BlockName=domain_east_b04 Nodes=gpu[028-036]\nBlockName=domain_east_b05\n\
                 BlockName=domain_east_b06 Nodes=gpu[046-054]\nBlockName=domain_east_b07\n\
                 BlockName=domain_east_b08\nBlockSizes=9,72\n";
    ran.prints(lines).reports("with no ledger, the order of parents can change");
}

#[test]
fn hostlists_agree_with_a_real_slurm() {
    let mut score = Command::new(root().join("scripts/lab/score"));
    score.arg(env!("CARGO_BIN_EXE_berth")).arg(root().join("cli/tests/cases/hostlist.jsonl"));
    run(&mut score, "").exits(0).prints("150 of 150 agree");
}

#[test]
fn every_output_shows_the_same_layout() {
    let print = |format| {
        layout(&csv("n[1-2],d,<r&\x1b>,2\nn3,e,r,\n"), &format!("{TWO_BY_TWO} --block-label rack -o {format}"))
    };
    print("yaml").exits(0).prints("- block: domain_d_b01\n      - block: domain_d_b02\n        nodes: n[1-2]\n");
    print("labels").prints("n2 rack=domain_d_b02 topology.berth.dev/domain=d\nn3 rack=domain_e_b01 ");
    let json = print("json").json();
    assert_eq!((&json["blockSizes"], &json["blocks"][1]["nodes"]), (&json!([2, 4]), &json!(["n1", "n2"])));
    assert_eq!(json["labels"]["n3"], json!({"rack": "domain_e_b01", "topology.berth.dev/domain": "e"}));
    print("map").prints("3 nodes in 2 of 4 blocks").prints("███████░░░░░░░").prints("<r&\\u{1b}>");
    print("svg").prints("&lt;r&amp;\\u{1b}&gt;").prints("<title>domain_e_b02</title>");
}

#[test]
fn each_node_left_out_has_its_own_reason() {
    let nodes = [node("n1", "d", "r"), node_with("n2", json!({BASE: "r"})), node("n3", "d", ""), node("n4", "d", "r")];
    let ran = layout(&list(nodes.into_iter().chain([worker("w0", "n1")])), TWO_BY_TWO).exits(1);
    ran.prints("BlockName=domain_d_b01 Nodes=w0\n")
        .reports(&format!("with no label `{PARENT}`: `n2`"))
        .reports(&format!("with no id in the label `{BASE}`: `n3`"))
        .reports("labelled `app.kubernetes.io/name=slurmd`: `n4`");
}

#[test]
fn thousands_left_out_are_counted_and_all_listed_in_json() {
    let ran = layout(&csv("n1,d,r,\nx[1-5000],d,,\n"), &format!("{TWO_BY_TWO} -o json")).exits(1);
    assert_eq!(ran.json()["leftOut"].as_array().unwrap().len(), 5000);
    ran.reports("left out 5000 nodes").reports("`x8` and 4992 more").reports("standard input:3");
}

#[test]
fn other_label_keys_give_the_same_blocks() {
    let under = |parent: &str, base: &str| {
        let nodes = [("n1", "p1", "r2"), ("n2", "p1", "r1"), ("n3", "p2", "r1")];
        let nodes = nodes.map(|(name, p, b)| node_with(name, json!({parent: p, base: b})));
        layout(&list(nodes), &format!("{TWO_BY_TWO} --parent-label {parent} --base-label {base}")).exits(0).stdout
    };
    let gke = under("cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock");
    assert_eq!(under("example.com/pod", "example.com/rack"), gke);
    assert!(gke.contains("BlockName=domain_p1_b02 Nodes=n1\n"));
}

#[test]
fn ids_stay_text_and_positions_are_numbers() {
    let sheet = "Racks\n\nNode ; Parent;BASE;Position\nn1;007;a;2.0\nn2;7;a;1,0\nn3;1e3;a;1.00E+00\n";
    let ran = layout(sheet, TWO_BY_TWO).exits(0);
    ran.prints("domain_007_b02 Nodes=n1\n").prints("domain_7_b01 Nodes=n2\n").prints("domain_1e3_b01 Nodes=n3\n");
    let yaml = format!("kind: Node\nmetadata:\n  name: n1\n  labels: {{{PARENT}: 007, {BASE}: 1.10, at: 2.0}}\n");
    let json = layout(&yaml, &format!("{TWO_BY_TWO} --position-label at -o json")).exits(0).json();
    assert_eq!((&json["blocks"][1]["name"], &json["blocks"][1]["base"]), (&json!("domain_007_b02"), &json!("1.10")));
}

#[test]
fn bad_rows_are_named_with_their_line() {
    for (row, message) in [
        ("n[3-1],d,r,", "`3-1` is neither a number nor a rising range"),
        ("n[0-9999][0-9999],d,r,", "more than 1048576 names"),
        ("n#1,d,r,", "`n#1` cannot be the name of a Slurm node"),
        ("n2,d,r,1.5", "`1.5` is not a position"),
        (",d,r,", "this row names no node"),
    ] {
        layout(&csv(&format!("n1,d,r,\n{row}\n")), TWO_BY_TWO).exits(2).reports(message).reports("standard input:3");
    }
}

#[test]
fn sizes_are_never_guessed_and_never_fatal_to_slurm() {
    let inventory = csv("n[1-9],d,r,\n");
    layout(&inventory, "").exits(2).reports("the largest rack here has 9 nodes");
    layout(&inventory, "--nodes-per-block 9").exits(2).reports("--blocks-per-domain");
    layout(&inventory, "--nodes-per-block 0 --blocks-per-domain 2").exits(2).reports("at least 1 node");
    layout(&inventory, "--nodes-per-block 4000000000 --blocks-per-domain 2")
        .exits(2)
        .reports("more than Slurm can count");
    layout(&inventory, "--nodes-per-block 9 --blocks-per-domain 3").exits(2).reports("--pad");
    let padded = layout(&inventory, "--nodes-per-block 9 --blocks-per-domain 3 --pad").exits(0);
    padded.prints("domain_d_b04\nBlockSizes=9,36\n").reports("jobs of 28 to 36 nodes need `--segment`");
}

#[test]
fn racks_alone_make_one_level() {
    let print =
        |format| layout("node,base\nn3,r10\nn[1-2],r9\n", &format!("--nodes-per-block 2 -o {format}")).exits(0).stdout;
    assert_eq!(print("conf"), "BlockName=block_01 Nodes=n[1-2]\nBlockName=block_02 Nodes=n3\nBlockSizes=2\n");
    assert!(print("labels").ends_with("\nn3 topology.berth.dev/block=block_02\n"));
}

#[test]
fn a_topology_that_would_stop_slurm_is_never_printed() {
    let unlabelled = list(["n1", "n2", "n3", "n4"].map(|name| node_with(name, json!({}))));
    assert_eq!(layout(&unlabelled, TWO_BY_TWO).exits(2).reports("no node has a place").stdout, "");
    for (fault, reason) in
        [("illegal-sizes", "54 is not 18 times a power of two"), ("repeated-block", "two blocks are named")]
    {
        let flags = format!(r#"{TWO_BY_TWO} --policy {} --policy-settings {{"fault":"{fault}"}}"#, policies::faulty());
        assert_eq!(layout(&csv("n1,d,r,\n"), &flags).exits(3).reports(reason).stdout, "");
    }
}

#[test]
fn the_picture_in_the_docs_is_of_the_example() {
    let ran = berth(&["layout", "examples/racks.csv", "--nodes-per-block=18", "--blocks-per-domain=4", "-o", "svg"]);
    assert_eq!(ran.exits(0).stdout, std::fs::read_to_string(root().join("docs/blocks.svg")).unwrap());
}

#[test]
fn a_spreadsheet_s_habits_are_named() {
    layout("Hall;Rack;Hosts\nA;r1;n1\n", TWO_BY_TWO).exits(2).reports("`base` (the rack)");
    layout(&csv("n1,d,r,\nTotal,1,1,\n"), TWO_BY_TWO).exits(2).reports("`Total` does not look like a node");
    let rows = csv("gpu01-04,d,r1,\nmy-gpu05-my-gpu08,d,r2,\nr01-03,e,r1,\nr01-04,e,r1,\n");
    let findings = layout(&rows, &format!("{TWO_BY_TWO} -o json")).exits(0).json()["findings"].take();
    let doubts = findings.as_array().unwrap().iter().filter(|finding| finding["code"] == "not-a-range");
    let helps: Vec<_> = doubts.map(|finding| finding["help"].as_str().unwrap()).collect();
    assert_eq!(helps, ["write a range as `gpu[01-04]`", "write a range as `my-gpu[05-08]`"]);
}

#[test]
fn json_keeps_what_a_terminal_would_act_on_as_escapes() {
    let ran = layout(&csv("n1,d,r\u{7f}\u{9b}\u{202e}r,\n"), &format!("{TWO_BY_TWO} -o json")).exits(0);
    assert_eq!(ran.json()["blocks"][0]["base"], "r\u{7f}\u{9b}\u{202e}r");
    assert!(ran.stdout.is_ascii());
}
