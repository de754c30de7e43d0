//! The ledger from one run to the next, and `berth ledger`.

use berth_layout::LedgerFile;

use crate::support::{Ran, Scratch, berth, command, root, run};

const FLEET: &str = "a[1-2],d1,r1,1\nb[1-2],d1,r2,2\nd[1-2],d1,r4,4\ne[1-2],d2,r1,1\n";

/// A ledger with N=2 and R=4.
struct Site(Scratch);

impl Site {
    fn new(rows: &str) -> Self {
        let site = Self(Scratch::new());
        site.layout_with(rows, &["--nodes-per-block=2", "--blocks-per-domain=4"]).exits(0);
        site
    }

    fn layout_with(&self, rows: &str, flags: &[&str]) -> Ran {
        let inventory = self.0.write("racks.csv", format!("node,parent,base,position\n{rows}"));
        berth(&[&["layout", &inventory, "--ledger", &self.0.path("ledger")], flags].concat())
    }

    #[track_caller]
    fn layout(&self, rows: &str) -> String {
        self.layout_with(rows, &[]).exits(0).stdout
    }

    fn ledger(&self, args: &[&str]) -> Ran {
        berth(&[&["ledger"], args, &["--ledger", &self.0.path("ledger")]].concat())
    }
}

fn without(rows: &str, text: &str) -> String {
    rows.split_inclusive('\n').filter(|row| !row.contains(text)).collect()
}

#[test]
fn blocks_keep_their_places() {
    let site = Site::new(FLEET);
    let before = site.layout(FLEET);
    assert_eq!((before.lines().count(), before.lines().last()), (9, Some("BlockSizes=2,8")));
    let after = site.layout(&format!("z[1-2],d0,r1,\nc[1-2],d1,r3,3\n{FLEET}"));
    let new_parent = "BlockName=domain_d0_b01 Nodes=z[1-2]\nBlockName=domain_d0_b02\nBlockName=domain_d0_b03\n\
                      BlockName=domain_d0_b04\nBlockSizes";
    assert_eq!(after, before.replace("d1_b03\n", "d1_b03 Nodes=c[1-2]\n").replace("BlockSizes", new_parent));
}

#[test]
fn a_run_that_fails_or_changes_nothing_leaves_the_ledger_as_it_was() {
    let site = Site::new(FLEET);
    let (before, grown) = (site.0.read("ledger"), format!("{FLEET}f1,d3,r1,\n"));
    site.layout(&String::from_iter(FLEET.split_inclusive('\n').rev()));
    site.layout_with(&grown, &["--dry-run"]).exits(0).prints("domain_d3_b01");
    site.layout_with(&format!("{grown}n[2-1],d3,r2,\n"), &[]).exits(2);
    site.layout_with("", &[]).exits(2).reports("the inventory has no node");
    site.layout_with(&grown, &["--blocks-per-domain=8"]).exits(2).reports("--reshape");
    site.layout_with(&grown, &["--nodes-per-block=3"]).exits(2).reports("--reshape");
    site.layout_with(&grown, &["--blocks-per-domain=3", "--pad"]).exits(2).reports("--reshape");
    let faulty = crate::support::policies::faulty();
    site.layout_with(&grown, &["--policy", &faulty, "--policy-settings", r#"{"fault":"trap"}"#]).exits(3);
    assert_eq!(site.0.read("ledger"), before);
}

#[test]
fn confirmed_sizes_keep_the_order_and_the_positions_that_fit() {
    let site = Site::new("a1,d2,r1,4\nb1,d2,r2,2\n");
    let rows = "a1,d2,r1,\nb1,d2,r2,\nc1,d1,r1,\n";
    let conf = site.layout_with(rows, &["--blocks-per-domain=2", "--reshape"]).exits(0).stdout;
    assert!(conf.starts_with("BlockName=domain_d2_b01 Nodes=a1\nBlockName=domain_d2_b02 Nodes=b1\n"), "{conf}");
    assert_eq!(site.layout(rows), conf);
}

#[test]
fn a_damaged_or_newer_ledger_is_refused_and_kept() {
    let site = Site::new(FLEET);
    let good = site.0.read("ledger");
    for (text, message) in [
        (String::new(), "is damaged"),
        (good[..good.len() / 2].into(), "is damaged"),
        (good.replace("domain_d1_b02", "domain_d1_b01"), "two blocks are named"),
        (good.replace(r#""version": 2"#, r#""version": 3"#), "has format version 3"),
    ] {
        site.0.write("ledger", &text);
        site.layout_with(FLEET, &[]).exits(2).reports(message);
        site.ledger(&["release", "d2"]).exits(2).reports(message);
        assert_eq!(site.0.read("ledger"), text);
    }
}

#[test]
fn a_released_place_is_free_and_no_line_shifts() {
    let site = Site::new(FLEET);
    let rows = without(FLEET, "r2") + "x[1-2],d1,r9,2\n";
    site.layout_with(&rows, &[]).exits(1).reports("berth ledger replace d1/r2 d1/r9");
    site.ledger(&["release", "r1"]).exits(2).reports("as in `d1/r1` or `d2/r1`");
    site.ledger(&["release", "d1/r22"]).exits(2).reports("did you mean `d1/r2`?");
    site.ledger(&["release", "d1/r2"]).exits(0);
    assert!(site.layout(&rows).contains("domain_d1_b02 Nodes=x[1-2]\n"));

    let before = site.layout(&without(FLEET, "d1"));
    site.ledger(&["release", "d1"]).exits(0);
    site.ledger(&["show"]).exits(0).prints("(released)");
    assert_eq!(site.layout(&without(FLEET, "d1")), before);
    let after = site.layout(&(without(FLEET, "d1") + "y1,d7,r1,\n"));
    assert_eq!(after, before.replace("d1_b01", "d1_b01 Nodes=y1").replace("_d1_", "_d7_"));
}

#[test]
fn a_replacement_takes_the_place_and_the_name() {
    let site = Site::new(FLEET);
    let (before, rows) = (site.layout(FLEET), without(FLEET, "r4") + "x[1-2],d1,r9,\n");
    assert!(site.layout(&rows).contains("domain_d1_b03 Nodes=x[1-2]\n"));
    site.ledger(&["replace", "r4", "d2/r9"]).exits(2).reports("in another parent");
    site.ledger(&["replace", "r4", "r9"]).exits(0);
    site.ledger(&["replace", "d2", "d5"]).exits(0);
    assert_eq!(site.layout(&rows.replace("d2", "d5")), before.replace("d[1-2]", "x[1-2]"));
}

#[test]
fn a_lost_ledger_is_rebuilt_from_either_file() {
    for file in ["topology.conf", "topology.yaml"] {
        let site = Site::new("z1,d9,r1,3\ny1,d8,r1,\n");
        let (rows, format) = ("z1,d9,r1,\na1,d1,r1,\n", ["-o", &file["topology.".len()..]]);
        let before = site.layout_with(rows, &format).exits(0).stdout;
        let rebuild = ["rebuild", &site.0.path("racks.csv"), "--topology-file", &site.0.write(file, &before)];
        site.ledger(&rebuild).exits(2).reports("the ledger exists");
        std::fs::remove_file(site.0.path("ledger")).unwrap();
        site.ledger(&rebuild).exits(0);
        assert_eq!(site.layout_with(rows, &format).exits(0).stdout, before);
        assert_eq!(site.layout(&format!("{rows}y1,d8,r1,\n")).lines().next(), Some("BlockName=domain_d8_b01 Nodes=y1"));
    }
}

#[test]
fn writers_take_turns() {
    let site = Site::new(FLEET);
    let path = site.0.path("ledger");
    std::thread::scope(|scope| {
        for parent in 3..7 {
            let (inventory, path) = (format!("node,parent,base\nn{parent},d{parent},r\n"), &path);
            scope.spawn(move || run(command().args(["layout", "-", "--ledger", path]), &inventory).exits(0));
        }
    });
    assert_eq!(LedgerFile::read(path.as_ref()).unwrap().unwrap().ledger.domains.len(), 6);
}

/// The fixture is frozen: a release that cannot read it cannot read its users' ledgers.
#[test]
fn the_first_format_still_opens() {
    let site = Site(Scratch::new());
    site.0.write("ledger", std::fs::read(root().join("cli/tests/frozen/ledger-1.json")).unwrap());
    let shown = site.ledger(&["show", "-o", "json"]).exits(0).json();
    let states: Vec<_> = shown["blocks"].as_array().unwrap().iter().map(|block| &block["state"]).collect();
    assert_eq!(states, ["available", "waiting", "unavailable", "padding", "free", "free", "free", "padding"]);
    let conf = site.layout("c1,hall a,r3,\n");
    assert!(conf.contains("BlockName=domain_hall-a-0f1e2d3c_b03 Nodes=c1\n") && conf.ends_with("BlockSizes=2,8\n"));
}

#[test]
fn the_second_format_still_opens() {
    let shown = berth(&["ledger", "show", "--ledger", "cli/tests/frozen/ledger-2.json", "-o", "json"]).exits(0).json();
    assert_eq!(
        (&shown["blocks"][4]["name"], &shown["blocks"][4]["levels"]["hall"]["id"]),
        (&"domain_R2_b01".into(), &"H2".into())
    );
}

#[test]
fn the_history_says_what_changed_and_by_which_command() {
    let site = Site::new(FLEET);
    site.layout(&without(FLEET, "r4"));
    site.ledger(&["release", "r4"]).exits(0);
    let history = site.ledger(&["history", "-o", "json"]).exits(0).json()["history"].take();
    assert_eq!(history[1]["changes"], serde_json::json!(["`d[1-2]` left `domain_d1_b04`"]));
    assert!(history[1]["by"].as_str().unwrap().ends_with("racks.csv"));
    site.ledger(&["history"]).exits(0).prints("revision 3, by berth ledger release\n  released `r4`");
}

#[test]
fn a_reshape_is_previewed_exactly() {
    let refused = Site::new(FLEET).layout_with(FLEET, &["--blocks-per-domain=8"]).exits(2);
    assert!(!refused.stderr.contains("goes"), "{}", refused.stderr);
    refused.reports("`domain_d2_b01` (line 5) moves to line 9").reports("`domain_d1_b05` (line 5) is new");
}

#[test]
fn released_lines_at_the_end_go() {
    let site = Site::new(FLEET);
    site.ledger(&["release", "d2"]).exits(0).reports("are gone");
    assert_eq!(site.layout(&without(FLEET, "d2")).lines().count(), 5);
}

#[test]
fn slurm_names_outlast_a_dump_without_pods() {
    use crate::support::topology::{node, worker};
    let scratch = Scratch::new();
    let layout = |objects: Vec<_>| {
        let flags =
            ["layout", "-", "--nodes-per-block=1", "--blocks-per-domain=1", "--ledger", &scratch.path("ledger")];
        run(command().args(flags), &crate::support::dra::list(objects)).exits(0).prints("Nodes=w0\n")
    };
    layout(vec![node("n1", "d", "r"), worker("w0", "n1")]);
    layout(vec![node("n1", "d", "r")]);
}

#[test]
fn a_name_that_a_parent_shares_with_racks_means_the_parent() {
    let site = Site::new("a,1,1,\nb,1,2,\nc,2,1,\nd,2,2,\n");
    site.ledger(&["replace", "2", "9"]).exits(0).reports("`9` now has the place of `2`, `2`");
    site.ledger(&["replace", "1/1", "1/"]).exits(2).reports("the new id is empty");
}

#[test]
fn a_new_ledger_and_a_filtered_inventory_are_pointed_out() {
    let site = Site(Scratch::new());
    site.layout_with(FLEET, &["--nodes-per-block=2", "--blocks-per-domain=4"]).reports("starts a new one");
    site.layout_with("a[1-2],d1,r1,1\n", &[]).exits(0).reports("6 of 8 nodes would be dropped at once");
}

#[test]
fn a_renamed_parent_gets_its_place_back_as_the_warning_says() {
    let (site, renamed) = (Site::new(FLEET), FLEET.replace("d1", "east"));
    let before = site.layout(FLEET);
    site.layout_with(&renamed, &[]).reports("`berth ledger release east` and `berth ledger replace d1 east`");
    site.ledger(&["release", "east"]).exits(0);
    site.ledger(&["replace", "d1", "east"]).exits(0);
    assert!(site.layout(&renamed).starts_with(before.split("BlockSizes").next().unwrap()));
}
