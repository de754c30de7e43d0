//! What was written with the first release still works. The files in `tests/frozen` never change.

use std::collections::BTreeSet;

use berth_decider::journal;

use crate::support::{berth, root};

const JOURNAL: &str = "cli/tests/frozen/journal-1";

#[test]
fn the_first_journal_opens_whole() {
    let mut kinds = Vec::new();
    journal::read(&root().join(JOURNAL), |entry| {
        assert!(entry.outcome.is_ok());
        kinds.push(entry.case.name());
        Ok(())
    })
    .unwrap();
    assert_eq!(BTreeSet::from_iter(&kinds).len(), 7, "{kinds:?}");
    // Wording may improve, so the answers need not be the same; but each question still has to get one.
    let replayed = berth(&["replay", JOURNAL, "--policy", "builtin"]).stdout;
    assert!(
        replayed.lines().all(|line| line.ends_with("the answer differs") || line.contains("of 7 decisions")),
        "{replayed}"
    );
}

#[test]
fn the_first_state_folder_opens_whole() {
    let folder = "cli/tests/frozen/state-1";
    let stored: serde_json::Value =
        serde_json::from_slice(&std::fs::read(root().join(folder).join("policy.json")).unwrap()).unwrap();
    let status = berth(&["policy", "status", "--state-dir", folder, "-o", "json"]).exits(0).json();
    for part in ["active", "previous", "candidate"] {
        assert!(stored[part].is_object() && status[part] == stored[part], "{status}");
    }
    assert!(berth_rollout::Store::new(&root().join(folder), true).approvals().unwrap().approved.is_some());
}
