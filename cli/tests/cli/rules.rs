//! Rules in the built-in policy's settings, through the component.

use berth_rollout::State;
use serde_json::{Value, json};

use crate::support::rollout::{Host, features_of};
use crate::support::{Scratch, berth};

const FLEET: &str = "cli/scaffold/fleet.yaml";

fn clusters(settings: &str) -> Vec<Value> {
    let placed = berth(&["place", FLEET, "-o", "json", "--policy-settings", settings]).json();
    placed["deployments"][0]["replicas"].as_array().unwrap().iter().map(|replica| replica["cluster"].clone()).collect()
}

#[test]
fn rules_decide_where_replicas_go_and_are_named() {
    assert_eq!(clusters("{}"), ["east", "west"]);
    assert_eq!(clusters("{prefer: [cluster.name == 'west']}"), ["west", "west"]);
    assert_eq!(clusters("{refuse: [{when: cluster.name == 'west'}]}"), ["east", "east"]);
    let kept = "{refuse: [{when: deployment.namespace != 'research', reason: kept for research}]}";
    berth(&["place", FLEET, "--policy-settings", kept]).exits(1).prints("kept for research (rule `refuse[0]`)");
    let failing = "{refuse: [{when: deployment.labels.team != 'a'}]}";
    berth(&["place", FLEET, "--policy-settings", failing]).exits(1).reports("warning[rule-error]").reports("apps/chat");
}

#[test]
fn two_blocks_never_get_one_name_and_a_recorded_name_is_kept() {
    let scratch = Scratch::new();
    let names = |rows: &str, rule: &str| {
        let (sheet, ledger) =
            (scratch.write("racks.csv", format!("node,parent,base\n{rows}")), scratch.path("ledger.json"));
        let sizes = ["--nodes-per-block=1", "--blocks-per-domain=2", "--ledger", &ledger];
        let ran = berth(
            &[&["layout", &sheet, "--policy-settings", &json!({"blockName": rule}).to_string()], &sizes[..]].concat(),
        );
        let names = ran.stdout.lines().filter_map(|line| line.strip_prefix("BlockName=")?.split(' ').next());
        (Vec::from_iter(names).join(" "), ran.stderr)
    };
    let (first, findings) = names("n1,a,r1\nn2,b,r1\n", "'nvl-' + rack.id");
    assert_eq!(first, "nvl-r1 domain_a_b02 domain_b_b01 domain_b_b02");
    assert!(findings.contains("nvl-r1"), "{findings}");
    let (second, findings) = names("n1,a,r1\nn2,b,r1\nn3,a,2\nn4,b,x\n", "'r' + string(int(rack.id))");
    assert_eq!(second, "nvl-r1 r2 domain_b_b01 domain_b_b02");
    assert!(findings.contains("the rule `blockName` raised an error"), "{findings}");
}

#[test]
fn a_typo_is_underlined_in_its_file() {
    let scratch = Scratch::new();
    let file = scratch.write("rules.yaml", "prefer:\n- cluster.name == 'west'\nrefuse:\n- when: pool.nmae == 'h200'\n");
    let refused = berth(&["place", FLEET, "--policy-settings", &file]).exits(2);
    refused.reports("rules.yaml:4:14").reports("|              ^^^^\n").reports("did you mean `name`?");
}

#[test]
fn settings_alone_are_compared_and_tested() {
    let scratch = Scratch::new();
    let file = scratch.write("settings.yaml", "refuse:\n- when: cluster.name == 'east'\n");
    berth(&["policy", "diff", "--candidate-settings", &file, FLEET]).exits(1).prints("chat").prints("west");

    scratch.write("fleet.yaml", std::fs::read(crate::support::root().join(FLEET)).unwrap());
    let case = |cluster: &str| {
        let expected = json!({"deployments": [{"replicas": [{"cluster": cluster}, {"cluster": cluster}]}]});
        let case =
            json!({"name": "east", "command": ["place", "fleet.yaml", "-o", "json"], "expect": {"json": expected}});
        scratch.write("east.case.yaml", case.to_string());
        berth(&["policy", "test", &scratch.path("")])
    };
    case("west").exits(0).prints("5 passed, 0 failed");
    case("east").exits(1).prints("FAIL east");
    scratch.write("settings.yaml", "prefer: [pool.nmae == 'a']");
    case("west").exits(2).reports("settings.yaml:1");
}

#[test]
fn a_watched_file_goes_through_trial_approval_and_rollback() {
    let scratch = Scratch::new();
    let (state, mut host) = (scratch.path("state"), Host::start("builtin", Some(&scratch.path("state"))).unwrap());
    let save = |host: &mut Host, rules: &str| host.offer("builtin", &scratch.write("rules.yaml", rules));
    let features = |host: &Host| host.decide(features_of("n1")).unwrap().answer.updates[0].active.join(",");
    assert_eq!(features(&host), "k8s/fast");

    assert_eq!(save(&mut host, "features: ['\"row-\" + node.labels.row']").state, State::Active);
    let typo = save(&mut host, "features: ['\"row-\" + node.lables.row']");
    assert!(typo.state == State::Refused && typo.message.contains("did you mean `labels`?"), "{typo:?}");
    assert_eq!(features(&host), "k8s/fast,k8s/row-7");

    let waiting = save(&mut host, "features: [rack.id]");
    assert_eq!(waiting.state, State::AwaitingApproval);
    assert_eq!(waiting.changes[0], "node `n1` loses the feature `k8s/row-7`");
    berth(&["policy", "approve", &waiting.revision.unwrap(), "--state-dir", &state]).exits(0);
    host.step();
    assert_eq!(features(&host), "k8s/fast,k8s/r1");
    berth(&["policy", "rollback", "--state-dir", &state]).exits(0);
    host.step();
    assert_eq!(features(&host), "k8s/fast,k8s/row-7");
}
