//! The journal, and what `replay` and `policy diff` make of it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use berth_decider::Decider;
use berth_decider::journal::Journal;
use berth_engine::Policy;

use crate::support::policies::{self, built, faulty};
use crate::support::rollout::{STANDARD, features_of};
use crate::support::{Scratch, berth};

const LINES: &str = "journal/000001/decisions.journal";

fn recorder(folder: &str, size_limit: u64) -> Decider {
    let decider = Decider::new(Some(Journal::open(Path::new(folder), size_limit).unwrap()));
    decider.swap(Policy::new(policies::compiler().load(STANDARD, || ()).unwrap(), "{}"));
    decider
}

#[test]
fn a_diff_shows_just_the_decisions_that_change() {
    let scratch = Scratch::new();
    let journal = scratch.path("journal");
    let decider = recorder(&journal, u64::MAX);
    for number in 1..50 {
        decider.decide(&features_of(&format!("{}{number}", if number % 20 == 0 { "marked" } else { "n" }))).unwrap();
    }
    drop(decider);
    let racks = scratch.write("racks.csv", "node,parent,base\nn1,d1,r1\nn2,marked,r1\n");
    let sizes = ["--nodes-per-block", "1", "--blocks-per-domain", "2"];
    berth(&[&["layout", &racks, "--journal", &journal], &sizes[..]].concat()).exits(0);
    let recorded = scratch.read(LINES);
    berth(&["replay", &journal]).exits(0).prints("50 of 50 decisions");

    let candidate = faulty();
    let diff = |settings, rest: &[&str]| {
        berth(&[&["policy", "diff", "--candidate", &candidate, "--candidate-settings", settings], rest].concat())
    };
    let report = diff("{fault: meddle, when: marked}", &[&journal, "-o", "json"]).exits(1).json();
    let differences = report["differences"].as_array().unwrap().iter();
    let found: Vec<_> =
        differences.map(|it| format!("{} {} {}", it["number"], it["decision"], it["changes"][0]["impact"])).collect();
    assert_eq!(found, [r#"20 "features" "harmless""#, r#"40 "features" "harmless""#, r#"50 "layout" "moves-block""#]);
    diff("{}", &[&journal]).exits(0).prints("differs in 0 of 50");
    diff("{fault: trap}", &[&journal]).exits(3).prints("the policy trapped");
    diff("{fault: meddle}", &[&[racks.as_str()], &sizes[..]].concat()).exits(1).prints("a daemon would refuse it");
    let trapping = ["--policy", &candidate, "--policy-settings", "{fault: trap}", "examples/fleet"];
    diff("{fault: trap}", &trapping).exits(3).prints("the policy trapped");
    assert_eq!(scratch.read(LINES), recorded);
}

#[test]
fn a_diff_on_files_names_the_replica_that_goes_elsewhere() {
    let diff = |candidate: &str| berth(&["policy", "diff", "--candidate", candidate, "cli/scaffold/fleet.yaml"]);
    diff(&built("policies/pack")).exits(1).prints("chat").prints("east");
    diff("builtin").exits(0);
    berth(&["policy", "diff", "--candidate", "builtin", "deploy/chart/Chart.yaml"])
        .exits(2)
        .reports("nothing to decide");
}

#[test]
fn a_journal_holds_each_inventory_once_and_no_secret() {
    let scratch = Scratch::new();
    let journal = scratch.path("journal");
    let deployment = |name: &str| {
        let container = "{name: engine, image: vllm, env: [{name: TOKEN, value: hunter2}]}";
        let selector = "{devices: [{name: gpu, selectors: [{cel: 'true'}]}]}";
        let member = format!("{{nodeSelector: {selector}, template: {{spec: {{containers: [{container}]}}}}}}");
        let spec = format!("{{template: {{spec: {{engines: [{{name: main, members: [{member}]}}]}}}}}}");
        scratch.write("more.yaml", format!("kind: ModelDeployment\nmetadata: {{name: {name}}}\nspec: {spec}"))
    };
    for name in ["first", "second"] {
        berth(&["place", "cli/scaffold/fleet.yaml", &deployment(name), "--journal", &journal]).exits(0);
    }
    let lines = scratch.read(LINES);
    assert_eq!(
        (lines.matches("46068Mi").count(), lines.contains("second"), lines.contains("hunter2")),
        (1, true, false)
    );

    assert_eq!(fs::metadata(scratch.path("journal/000001")).unwrap().mode() & 0o777, 0o700);

    // A line that a crash cut short costs that line alone.
    scratch.write(LINES, &lines[..lines.len() - 9]);
    berth(&["place", "cli/scaffold/fleet.yaml", "--journal", &journal]).exits(0);
    berth(&["replay", &journal]).exits(0).prints("2 of 2");
    berth(&["replay", &journal, "--policy", &built("policies/pack")]).exits(1).prints("the answer differs");
    berth(&["replay", &journal, "--policy-settings", "{unknown: 1}"]).exits(1).prints("0 of 2");

    scratch.write(LINES, lines.replacen("{\"format\":2}", "{\"format\":3}", 1));
    berth(&["replay", &journal]).exits(2).reports("has format 3");
    berth(&["place", "cli/scaffold/fleet.yaml", "--journal", &journal]).exits(2).reports("has format 3");
    scratch.write(LINES, lines.replacen("\"part\"", "\"prat\"", 1));
    berth(&["replay", &journal]).exits(2).reports("decisions.journal:2: this line of the journal is damaged");
}

#[test]
fn a_journal_stays_within_its_size_and_keeps_the_latest() {
    let scratch = Scratch::new();
    let (journal, limit) = (scratch.path("journal"), 3 * STANDARD.len() as u64);
    let decider = recorder(&journal, limit);
    assert!(Journal::open(Path::new(&journal), limit).is_err());
    let size = || {
        let segments =
            fs::read_dir(&journal).unwrap().flat_map(|segment| fs::read_dir(segment.unwrap().path()).unwrap());
        segments.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    for number in 0..60 {
        decider.decide(&features_of(&format!("n{number}-{}", "x".repeat(100_000)))).unwrap();
        assert!(size() <= limit);
    }
    assert!(!fs::exists(scratch.path(LINES)).unwrap());
    let newest = fs::read_dir(&journal).unwrap().map(|segment| segment.unwrap().path()).max().unwrap();
    assert!(fs::read_to_string(newest.join("decisions.journal")).unwrap().contains("n59-"));
    berth(&["replay", newest.to_str().unwrap()]).exits(0);
}
