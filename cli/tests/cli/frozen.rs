//! What earlier releases stored still works. The files in `tests/frozen` never change.

use std::fs;

use berth_engine::Digest;
use berth_rollout::{Approvals, State, Store};
use serde_json::{Value, json};

use crate::support::rollout::{Host, STANDARD};
use crate::support::{Scratch, berth, root};

const JOURNAL_1: &str = "cli/tests/frozen/journal-1";

fn frozen(name: &str) -> String {
    fs::read_to_string(root().join("cli/tests/frozen").join(name)).unwrap()
}

#[test]
fn each_decision_of_journal_1_has_the_same_result_today() {
    assert_eq!(berth(&["replay", JOURNAL_1]).exits(0).stdout, "7 of 7 decisions came out the same\n");
    let rules = json!({"refuse": [{"when": "pool.name == 'h200'"}], "features": ["'new'"]}).to_string();
    let report = berth(&["policy", "diff", "--candidate-settings", &rules, JOURNAL_1, "-o", "json"]).exits(1).json();
    let differences = report["differences"].as_array().unwrap().iter();
    let found = Vec::from_iter(differences.map(|it| format!("{} {}", it["decision"], it["changes"][0]["impact"])));
    assert_eq!(found, [r#""placement" "takes-away""#, r#""features" "harmless""#]);
}

#[test]
fn journal_1_is_continued_in_a_new_segment() {
    let (scratch, old) = (Scratch::new(), frozen("journal-1/000001/decisions.journal"));
    scratch.write("000001/decisions.journal", &old);
    berth(&["features", "examples/features", "--journal", &scratch.path("")]).exits(0);
    assert_eq!(scratch.read("000001/decisions.journal"), old);
    berth(&["replay", &scratch.path("")]).exits(0).prints("8 of 8 decisions");
}

/// A failure here means that the contract has changed, and so the journal needs a new format and a migration.
#[test]
fn journal_2_is_in_the_terms_of_today_s_contract() {
    let journal = ["cli/tests/frozen/journal-2", "--policy", "builtin"];
    berth(&[&["policy", "diff", "--candidate", "builtin"], &journal[..]].concat()).exits(0).prints("0 of 8 decisions");
}

#[test]
fn state_folder_1_opens_whole() {
    let folder = "cli/tests/frozen/state-1";
    let mut status = berth(&["policy", "status", "--state-dir", folder, "-o", "json"]).exits(0).json();
    status["format"] = 1.into();
    assert_eq!(status, frozen("state-1/policy.json").parse::<Value>().unwrap());
    let approved = status["active"]["digest"].as_str().unwrap().parse().ok();
    assert_eq!(Store::new(&root().join(folder), true).approvals().unwrap(), Approvals { approved, rolled_back: None });
}

#[test]
fn a_stored_built_in_policy_gives_way_and_a_site_s_waits_for_its_rebuild() {
    let stored: Value = frozen("state-1/policy.json").parse().unwrap();
    let start = |active: &Value, source: &str| {
        let scratch = Scratch::new();
        scratch.write("policy.json", json!({"format": 1, "active": active}).to_string());
        Host::start(source, Some(&scratch.path("")))
            .map(|mut host| (host.active(), host.step().candidate.unwrap().state))
    };
    let (site, builtin, scratch) = (&stored["active"], &stored["previous"], Scratch::new());
    let (rebuilt, active) =
        (scratch.write("rebuilt.wasm", STANDARD), (Digest::of(STANDARD).to_string(), State::Active));
    assert_eq!(start(builtin, "builtin").unwrap(), active);
    assert_eq!(start(site, &rebuilt).unwrap(), active);

    let mut other_settings = site.clone();
    other_settings["settings"] = r#"{"reservedPools":{}}"#.into();
    for refused in [start(site, "builtin"), start(&other_settings, &rebuilt), start(site, "absent.wasm")] {
        assert!(berth_rollout::needs_rebuild(&refused.unwrap_err()));
    }
}
