//! From one policy to the next: trials, approvals, rollbacks and shadows.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use berth_checks::culprits;
use berth_engine::placement::{Deployment, PlacementInput};
use berth_engine::topology::{History, LayoutInput, Shape};
use berth_engine::{Digest, Policy};
use berth_input::{Input, Source};
use berth_rollout::{Offer, State};
use berth_topology::{Sheets, ledger_shape};

use crate::support::policies::{built, compiler, faulty};
use crate::support::rollout::{Host, SITE_FEATURES, STANDARD, STANDARD_FEATURES, features_of, spec};
use crate::support::{Scratch, berth, root, wait_until};

#[track_caller]
fn assert_is(offer: &Offer, state: State, reason: &str) {
    assert!(offer.state == state && offer.message.contains(reason), "{offer:?}");
}

fn layout(csv: &str, history: History) -> LayoutInput {
    let sheets = Sheets::read(&[Source::decode("racks.csv", csv.into()).unwrap()], Default::default()).unwrap();
    let shape = Shape { nodes_per_block: Some(2), blocks_per_domain: Some(2), ..ledger_shape() };
    LayoutInput { history, ..sheets.inventory().unwrap().question(shape) }
}

/// The deployments `chat` and `embed`.
fn placement() -> PlacementInput {
    let files = ["cli/scaffold/fleet.yaml", "policies/pack/cases/more.yaml"].map(|file| root().join(file));
    berth_host_k8s::modelplane::read(&Input::read(&files).unwrap()).unwrap().input
}

#[test]
fn calls_go_on_through_refusals_a_swap_and_a_rollback() {
    let (scratch, site) = (Scratch::new(), fs::read(built("policies/site")).unwrap());
    let (file, state) = (scratch.write("policy.wasm", STANDARD), scratch.path("state"));
    let mut host = Host::start(&file, Some(&state)).unwrap();
    let (v1, v2) = (Digest::of(STANDARD), Digest::of(&site));
    host.decide(features_of("n1")).unwrap();

    let (decider, seen, done) = (host.decider.clone(), Mutex::new(BTreeSet::new()), AtomicBool::new(false));
    let serves = |digest: &Digest| {
        seen.lock().unwrap().clear();
        wait_until("an answer from that module", || seen.lock().unwrap().contains(digest));
    };
    std::thread::scope(|scope| {
        let operator = scope.spawn(|| {
            let newer =
                wat::parse_str(r#"(component (instance $i) (export "berth:policy/features@0.3.0" (instance $i)))"#);
            for (module, settings, reason) in [
                (&site[..site.len() / 2], "{}", "not a valid WebAssembly component"),
                (&newer.unwrap(), "{}", "takes version 0.2.x"),
                (&site, "{reservedPools: {l4: []}}", "reserved for no namespace"),
            ] {
                scratch.write("policy.wasm", module);
                assert_is(&host.offer(&file, settings), State::Refused, reason);
                berth(&["policy", "status", "--state-dir", &state]).exits(0).prints(v1.hex()).prints(reason);
                serves(&v1);
            }
            assert_is(&host.offer(&file, "{}"), State::Active, "");
            serves(&v2);
            berth(&["policy", "rollback", "--state-dir", &state]).exits(0);
            assert_is(&host.offer(&file, "{}"), State::RolledBack, "an operator");
            serves(&v1);
            berth(&["policy", "rollback", "--state-dir", &state]).exits(2).reports("no previous policy");
        });
        while !done.swap(operator.is_finished(), Ordering::Relaxed) {
            let decided = decider.decide(&features_of("n1")).unwrap();
            let expected = if decided.digest == v1 { STANDARD_FEATURES } else { SITE_FEATURES };
            assert_eq!(decided.answer.updates[0].active, expected);
            seen.lock().unwrap().insert(decided.digest);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    });
}

#[test]
fn a_candidate_that_takes_something_away_waits_for_its_own_approval() {
    let (scratch, site) = (Scratch::new(), built("policies/site"));
    let state = scratch.path("state");
    let approve = |digest: &str| berth(&["policy", "approve", digest, "--state-dir", &state]).exits(0);
    let mut host = Host::start(&site, Some(&state)).unwrap();
    host.decide(features_of("n1")).unwrap();
    host.decide(placement()).unwrap();
    let first = host.active();

    // Approving the module does not approve whatever settings it is given later.
    approve(&first);
    let reserving = "{reservedPools: {l40s: [research]}}";
    let waiting = host.offer(&site, reserving);
    assert_is(&waiting, State::AwaitingApproval, "berth policy approve sha256:");
    assert!(waiting.changes[0].contains("chat"), "{waiting:?}");
    assert_eq!(host.active(), first);
    approve(waiting.revision.as_ref().unwrap());
    assert_is(&host.offer(&site, reserving), State::Active, "");

    let waiting = host.offer("builtin", "{}");
    assert_is(&waiting, State::AwaitingApproval, "");
    assert_eq!(waiting.changes[0], "node `n1` loses the feature `k8s/block=b1`");
    approve(&Digest::of(STANDARD).to_string());
    assert_is(&host.offer("builtin", "{}"), State::Active, "");
}

#[test]
fn a_rollback_stands_until_that_very_revision_is_approved() {
    let (scratch, site) = (Scratch::new(), built("policies/site"));
    let state = scratch.path("state");
    let order = |words: &[&str]| berth(&[&["policy"], words, &["--state-dir", &state]].concat());
    let mut host = Host::start("builtin", Some(&state)).unwrap();
    let revision = host.offer(&site, "{}").revision.unwrap();
    order(&["rollback"]).exits(0);
    order(&["approve", &Digest::of(b"another").to_string()]).exits(0);
    assert_is(&host.offer(&site, "{}"), State::RolledBack, "an operator");

    let approvals = scratch.read("state/orders.json");
    scratch.write("state/orders.json", r#"{"format": 2}"#);
    assert_is(&host.offer(&site, "{}"), State::Pending, "has format 2");
    order(&["approve", &revision]).exits(2).reports("has format 2");
    scratch.write("state/orders.json", approvals);
    order(&["approve", &revision]).exits(0);
    assert_is(&host.offer(&site, "{}"), State::Active, "");
}

#[test]
fn a_candidate_that_faults_or_moves_a_block_is_refused() {
    let csv = "node,parent,base\nn1,d1,r1\nn2,d2,r1\n";
    let mut host = Host::start("builtin", None).unwrap();
    let first = host.active();
    host.wanted.enforced = Some(spec(&faulty(), "{fault: trap}"));
    assert_is(&host.rollout.step(&host.wanted, false).candidate.unwrap(), State::Pending, "waiting for the inputs");

    host.decide(layout(csv, History::Fresh)).unwrap();
    assert_is(&host.offer(&faulty(), "{fault: trap}"), State::Refused, "fails on layout: the policy trapped");
    assert_is(&host.offer(&faulty(), "{fault: meddle}"), State::Refused, "unsafe");
    host.decide(layout(csv, History::Unrecorded)).unwrap();
    assert_is(&host.offer(&faulty(), "{fault: meddle, when: d1}"), State::Refused, "would move or rename a block");
    assert_eq!(host.active(), first);

    // Blocks that were named a moment ago keep their names, so a rule for new ones renames nothing.
    host.decide(layout(csv, History::Fresh)).unwrap();
    assert_is(&host.offer("builtin", "{blockName: rack.parentId}"), State::Active, "");
}

#[test]
fn a_policy_that_starts_to_fault_is_rolled_back_but_not_for_one_object() {
    let scratch = Scratch::new();
    let mut host = Host::start("builtin", Some(&scratch.path("state"))).unwrap();
    let (first, settings) = (host.active(), "{fault: trap, when: embed}");
    host.decide(features_of("n1")).unwrap();
    assert_is(&host.offer(&faulty(), settings), State::Active, "");

    host.decide(placement()).unwrap_err();
    assert_is(&host.offer(&faulty(), settings), State::Active, "");

    host.decide(features_of("embed")).unwrap_err();
    assert_is(&host.offer(&faulty(), settings), State::RolledBack, "failed on features: the policy trapped");
    assert_eq!(host.decide(features_of("embed")).unwrap().digest.to_string(), first);

    // It stays out after a restart, even where the input that it failed on is gone.
    let mut host = Host::start("builtin", Some(&scratch.path("state"))).unwrap();
    assert_is(&host.offer(&faulty(), settings), State::RolledBack, "");
}

#[test]
fn a_faulting_policy_does_not_let_its_successor_skip_approval() {
    let mut host = Host::with_flags(compiler(), spec(&faulty(), "{fault: trap}"), None).unwrap();
    let mut question = features_of("n1");
    question.feature_lists[0].push("k8s/r1".into());
    host.decide(question).unwrap_err();
    let waiting = host.offer("builtin", "{}");
    assert_is(&waiting, State::AwaitingApproval, "");
    assert_eq!(waiting.changes[0], "node `n1` loses the feature `k8s/r1`");
    assert_is(&host.offer("builtin", "{features: [rack.id]}"), State::Active, "");
}

#[test]
fn a_shadow_is_compared_and_never_applied() {
    let mut host = Host::start("builtin", None).unwrap();
    for (source, settings, differences, failures) in
        [(built("policies/site"), "{}", 2, 0), (faulty(), "{fault: trap}", 0, 1)]
    {
        host.wanted.shadow = Some(spec(&source, settings));
        for _ in 0..2 {
            assert_eq!(host.decide(features_of("n1")).unwrap().answer.updates[0].active, STANDARD_FEATURES);
            let shadow = host.step().shadow.unwrap();
            assert_eq!((shadow.differences, shadow.failures), (differences, failures), "{shadow:?}");
        }
    }
}

#[test]
fn a_flipped_symlink_is_followed_and_a_missing_file_is_never_replaced() {
    let (scratch, site) = (Scratch::new(), fs::read(built("policies/site")).unwrap());
    scratch.write("v1/policy.wasm", STANDARD);
    scratch.write("v2/policy.wasm", &site);
    let flip = |target| {
        std::os::unix::fs::symlink(target, scratch.path("..next")).unwrap();
        fs::rename(scratch.path("..next"), scratch.path("..data")).unwrap();
    };
    let (file, state) = (scratch.path("policy.wasm"), scratch.path("state"));
    std::os::unix::fs::symlink("..data/policy.wasm", &file).unwrap();
    assert!(Host::start(&file, Some(&state)).is_err());

    flip("v1");
    let mut host = Host::start(&file, Some(&state)).unwrap();
    host.step();
    flip("v2");
    assert_eq!(host.step().record.active.unwrap().digest, Digest::of(&site).to_string());

    flip("gone");
    let mut host = Host::start(&file, Some(&state)).unwrap();
    assert_is(&host.step().candidate.unwrap(), State::SourceUnreachable, "policy.wasm");
    assert_eq!(host.decide(features_of("n1")).unwrap().answer.updates[0].active, SITE_FEATURES);
}

#[test]
fn a_few_objects_may_be_to_blame_but_not_many_or_all() {
    let module = compiler().load(&fs::read(faulty()).unwrap(), || ()).unwrap();
    let (policy, mut question) = (Policy::new(module, r#"{"fault": "trap", "when": "poison"}"#), placement());
    let model = question.deployments[0].clone();
    let mut blamed = |poisoned: &[bool]| {
        let name = |(at, &is_bad)| format!("{}-{at}", if is_bad { "poison" } else { "sound" });
        let deployments = poisoned.iter().enumerate().map(|it| Deployment { name: name(it), ..model.clone() });
        question.deployments = deployments.collect();
        culprits(&policy, &question)
    };
    assert_eq!(blamed(&[true]), [0]);
    assert_eq!(blamed(&[true, false, false, true, true]), [0, 3, 4]);
    assert_eq!(blamed(&[true, true]), [0; 0]);
    assert_eq!(blamed(&[&[false][..], &[true; 17]].concat()), [0; 0]);
}
