//! Inventories as sites have them: sheets, workbooks, the hardware's output, platforms' labels and their own files.

use serde_json::json;

use crate::support::dra::{list, node};
use crate::support::{Ran, Scratch, berth, command, root, run};

const ASSETS: [&str; 6] = [
    "--column=node=Hostname",
    "--column=base=Rack",
    "--column=parent=Row/SU",
    "--column=position=",
    "--where",
    "Model=GB200 compute tray",
];
const FOUR_BY_FOUR: [&str; 2] = ["--nodes-per-block=4", "--blocks-per-domain=4"];

fn case(name: &str) -> String {
    format!("cli/tests/cases/{name}")
}

fn layout(file: &str, flags: &[&[&str]]) -> Ran {
    berth(&[&["layout", &case(&format!("inventory/{file}"))], &flags.concat()[..]].concat())
}

/// The nodes on each line, and the sizes.
fn lines(conf: &str) -> String {
    Vec::from_iter(conf.lines().filter(|line| !line.starts_with('#')).map(|line| match line.split_once(" Nodes=") {
        Some((_, nodes)) => nodes,
        None => line.strip_prefix("BlockSizes=").unwrap_or("-"),
    }))
    .join(" ")
}

#[test]
fn an_asset_sheet_and_its_workbook_are_read_as_they_are() {
    let expected = "gb[001-004] gb[005-008] gb[009-012] gb[013-016] gb[017-020] gb[021-024] - - 4,16";
    for file in ["assets.csv", "assets.xlsx"] {
        assert_eq!(lines(&layout(file, &[&ASSETS, &FOUR_BY_FOUR]).exits(0).stdout), expected);
        layout(file, &[&FOUR_BY_FOUR])
            .exits(2)
            .reports("there are `Hostname`, `FQDN`, `Rack`")
            .reports("`--column node=HEADER`");
        layout(file, &[&ASSETS[..4], &FOUR_BY_FOUR, &["--where=Model=GB300"]]).exits(2).reports("`Model=DGX H100`");
        layout(file, &[&ASSETS[..3], &ASSETS[4..], &FOUR_BY_FOUR]).exits(2).reports("`--column position=`");
    }
    let joined = layout("smi-pdsh.txt", &[&[&case("inventory/assets.csv")], &ASSETS, &FOUR_BY_FOUR]);
    assert_eq!(lines(&joined.exits(0).stdout), expected);
}

#[test]
fn merged_cells_are_filled_and_a_sheet_is_never_guessed() {
    let sizes = ["--nodes-per-block=2", "--blocks-per-domain=2"];
    layout("merged.xlsx", &[&sizes]).exits(2).reports("`Racks`, `Retired` with `--sheet`");
    let json = layout("merged.xlsx", &[&sizes, &["--sheet=Racks", "-o", "json"]]).exits(0).json();
    assert_eq!((&json["blocks"][1]["base"], &json["blocks"][1]["nodes"]), (&json!("101"), &json!(["n1", "n2"])));
    layout("merged.xlsx", &[&sizes, &["--sheet=Retired"]]).exits(2).reports("merged.xlsx#Retired:3");
    let bytes = std::fs::read(root().join(case("inventory/merged.xlsx"))).unwrap();
    berth(&["layout", &Scratch::new().write("cut.xlsx", &bytes[..900])]).exits(2).reports("cannot read");
}

#[test]
fn nvidia_smi_gives_racks_and_a_sheet_that_disagrees_is_named() {
    let alone = layout("smi-pdsh.txt", &[&["--nodes-per-block=4"]]).exits(0).stdout;
    assert_eq!(lines(&alone), "gb[001-004] gb[005-008] gb[009-012] gb[013-016] gb[017-020] gb[021-024] 4");
    let scratch = Scratch::new();
    let parents = scratch.write("parents.csv", "node,parent\ngb[001-008],a\ngb[009-012],b\n");
    let joined = layout("smi-pdsh.txt", &[&[&parents, "--nodes-per-block=4", "--blocks-per-domain=2"]]).exits(0).stdout;
    assert_eq!(lines(&joined), "gb[001-004] gb[005-008] gb[009-012] - 4,8");
    let mistyped = scratch.write("racks.csv", "node,base\ngb[001-005],A01\ngb[006-008],A02\n");
    layout("smi-pdsh.txt", &[&[&mistyped, "--nodes-per-block=4"]])
        .exits(1)
        .reports("disagree about the rack of `gb005`");
    let known = scratch.write("nodes.txt", "NodeName=gb001\n   AvailableFeatures=\n   ActiveFeatures=\n");
    assert_eq!(lines(&layout("smi-pdsh.txt", &[&[&known, "--nodes-per-block=4"]]).exits(0).stdout), "gb001 4");
}

#[test]
fn a_fabric_gives_blocks_and_a_tree() {
    let scratch = Scratch::new();
    let fabric = scratch.write("fabric.out", crate::support::topology::fabric(3, 2, 2));
    let blocks = berth(&["layout", &fabric, "--nodes-per-block=2", "--blocks-per-domain=2"]).exits(0).stdout;
    assert_eq!(lines(&blocks), "n[0-1] n[2-3] n[4-5] - 2,4");
    let tree = berth(&["layout", &fabric, "--plugin=tree"]).exits(0);
    tree.prints("SwitchName=domain_spine0-0_b02 Nodes=n[2-3]\n")
        .prints("SwitchName=root Switches=domain-spine0-0,domain-spine1-0\n");
}

#[test]
fn cells_that_only_look_like_ids_make_no_block() {
    let two = ["--nodes-per-block=2", "--blocks-per-domain=2"];
    assert_eq!(
        lines(&layout("na.csv", &[&two]).exits(1).reports("no id in the column `parent`").stdout),
        "n[1-2] - 2,4"
    );
    layout("zero-clique.csv", &[&["--nodes-per-block=4"]]).exits(2).reports("left out 8 nodes with no id");
    layout("alike.csv", &[&two]).exits(2).reports(r"`hall-a\u{200b}` looks like `hall-a`");
    layout("to.csv", &[&two]).exits(2).reports("`to` does not look like a node");
    assert_eq!(layout("no-node-placed.csv", &[&two]).exits(2).reports("no node has a place").stdout, "");
    assert_eq!(
        lines(&layout("no-node-placed.csv", &[&two, &["--column=position="]]).exits(0).stdout),
        "gb[001-002] - 2,4"
    );
}

#[test]
fn a_dump_or_a_listing_that_is_cut_off_is_refused() {
    let dump = std::fs::read_to_string(root().join(case("slurm/catch-all-block/nodes.yaml")))
        .unwrap()
        .replace("kind: List\n", "");
    run(command().args(["layout", "-", "--nodes-per-block=2"]), &dump).exits(2).reports("cut off");
    let listing = "NodeName=n01\n   AvailableFeatures=a,hand-set\n   ActiveFeatures=a,hand";
    run(command().args(["features", "-", &case("slurm/racks.csv")]), listing).exits(2).reports("cut off");
}

#[test]
fn a_platforms_labels_are_recognised_and_the_choice_is_kept() {
    let (scratch, sizes) = (Scratch::new(), ["--nodes-per-block=4", "--blocks-per-domain=2"]);
    let ledger = ["--ledger", &scratch.path("ledger")];
    let first = layout("topograph-gcp.json", &[&sizes, &ledger]).exits(0).reports("labels of Topograph").stdout;
    assert_eq!(lines(&first), "n[01-04] n[05-08] n[09-12] n[13-16] 4,8");
    let obvious =
        layout("topograph-gcp.json", &[&["--nodes-per-block=4", "--base-label=accelerator.topograph.run/domain"]]);
    assert_eq!(lines(&obvious.exits(0).stdout), "n[01-04] n[05-08] n[09-12] n[13-16] 4");

    let text = std::fs::read_to_string(root().join(case("inventory/topograph-gcp.json"))).unwrap();
    let two = text.replace(r#""labels": {"#, r#""labels": {"nvidia.com/gpu.clique": "c", "#);
    assert_eq!(run(command().args(["layout", "-"]).args(ledger), &two).exits(0).stdout, first);
    run(command().args(["layout", "-"]).args(sizes), &two).exits(2).reports("`--base-label nvidia.com/gpu.clique`");
    run(command().args(["layout", "-"]).args(sizes), &list([node("n1", json!({}))])).exits(2).reports("`--base-label`");
}

#[test]
fn two_slurms_in_one_namespace_are_not_mixed() {
    use crate::support::topology::{node, worker};
    let pod = |name, cluster: &str| {
        let mut pod = worker(name, "n1");
        pod["metadata"]["labels"]["slinky.slurm.net/cluster"] = cluster.into();
        pod
    };
    let dump = list([node("n1", "d", "r"), pod("a-0", "a"), pod("b-0", "b")]);
    let layout = |flags: &[&str]| {
        run(command().args(["layout", "-", "--nodes-per-block=1", "--blocks-per-domain=1"]).args(flags), &dump)
    };
    layout(&[]).exits(2).reports("`slurm/a`, `slurm/b`");
    layout(&["--slinky-cluster=b"]).exits(0).prints("Nodes=b-0\n");
}

#[test]
fn a_level_is_padded_labelled_and_remembered() {
    let scratch = Scratch::new();
    let (ledger, shape) =
        (["--ledger", &scratch.path("ledger")], ["--nodes-per-block=4", "--blocks-per-domain=2", "--level=hall=2"]);
    let first = layout("three.csv", &[&shape, &ledger]).exits(0).stdout;
    assert_eq!(lines(&first), "gb[001-004] gb[005-008] gb[017-020] gb[021-024] gb[009-012] gb[013-016] - - 4,8,16");
    assert_eq!(layout("three.csv", &[&ledger]).exits(0).stdout, first);
    layout("three.csv", &[&ledger, &["-o", "labels"]]).exits(0).prints("domain=R2 topology.berth.dev/hall=H2\n");
    layout("three.csv", &[&ledger, &["--level=hall=4"]]).exits(2).reports("--reshape");
    berth(&[&["ledger", "release", "H2"], &ledger[..]].concat()).exits(0).reports("are gone");
}

/// Rebuilds a ledger from a site's file, and gives the layout that follows.
fn adopted(inventory: &str, file: &str, flags: &[&str]) -> String {
    let (scratch, inventory) = (Scratch::new(), case(inventory));
    let ledger = ["--ledger", &scratch.path("ledger")];
    berth(&[&["ledger", "rebuild", &inventory, "--topology-file", &case(file)], &ledger[..], flags].concat()).exits(0);
    berth(&[&["layout", &inventory], &ledger[..], flags].concat()).exits(0).stdout
}

#[test]
fn a_topology_given_as_the_inventory_points_to_adoption() {
    let scratch = Scratch::new();
    for file in [case("inventory/hand.conf"), scratch.write("tree.conf", "switchname=s1 Nodes=n[1,3]\n")] {
        berth(&["layout", &file]).exits(2).reports("is a Slurm topology").reports("`berth ledger rebuild`");
    }
}

#[test]
fn a_sites_own_file_keeps_its_order_its_sizes_and_on_request_its_names() {
    for file in ["spaces.conf", "continued.conf", "include.conf"] {
        assert_eq!(
            lines(&adopted("slurm/racks.csv", &format!("slurm/{file}"), &[])),
            "n[09-12] n[13-16] n[01-04] n[05-08] 4,8"
        );
    }
    assert_eq!(
        lines(&adopted("slurm/racks.csv", "slurm/three-sizes.conf", &[])),
        "n[09-12] n[13-16] n[01-04] n[05-08] 4,8,16"
    );
    for file in ["sizes-quoted.yaml", "sizes-scalar.yaml"] {
        let flags = ["--topology-name=t", "--blocks-per-domain=2"];
        assert_eq!(
            lines(&adopted("slurm/racks.csv", &format!("slurm/{file}"), &flags)),
            "n[01-04] n[05-08] n[09-12] n[13-16] 4,8"
        );
    }
    let theirs = std::fs::read_to_string(root().join(case("inventory/hand.conf"))).unwrap();
    let kept = adopted("inventory/assets.csv", "inventory/hand.conf", &[&ASSETS[..], &["--keep-names"]].concat());
    let padded = theirs.replace("BlockSizes", "BlockName=domain_SU2_b03\nBlockName=domain_SU2_b04\nBlockSizes");
    assert!(padded.ends_with(&kept), "{kept}");
    let named = run(command().args(["layout", "-", "--nodes-per-block=1"]), "node,base,name\nn1,r1,nvl-1\n");
    named.exits(0).prints("BlockName=nvl-1 Nodes=n1\n");
}
