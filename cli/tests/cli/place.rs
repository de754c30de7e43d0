//! `berth place`, and ModelDeployments in `berth explain`.

use berth_checks::{Decision, Impact};
use berth_engine::placement::{EarlierReplica, Outcome, PlacementInput, Plan, PodClaim, Replica};
use berth_input::{Input, Source};
use serde_json::{Value, json};

use crate::support::dra::{list, memory_at_least};
use crate::support::modelplane::{H100, class, cluster, deployment, gang, node_selector, object, request};
use crate::support::{Ran, berth, command, run};

/// A node as it is sold: GPUs of "141Gi", and NICs that no driver publishes.
const BROCHURE: &str = r#"
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: brochure}
spec:
  provisioning: {provider: GKE}
  devices:
  - name: accelerator
    driver: gpu.nvidia.com
    count: 8
    attributes: {architecture: {string: Hopper}, cudaComputeCapability: {version: "9.0.0"}}
    capacity: {memory: {value: 141Gi}}
  - name: fabric
    claim: Synthetic
    driver: nic.nvidia.com
    count: 8
    attributes: {linkType: {string: infiniband}}
    capacity: {bandwidth: {value: 400Gi}}
---
"#;

pub fn place(input: &str, flags: &[&str]) -> Ran {
    run(command().args(["place", "-"]).args(flags), input)
}

fn read(text: &str) -> Input {
    Input::from_sources([Source::decode("input.yaml", text.into()).unwrap()]).unwrap()
}

pub fn objects(ran: &Ran) -> Vec<Value> {
    read(&ran.stdout).documents.iter().map(|document| document.parse().unwrap()).collect()
}

fn on_brochure(spec: &Value) -> String {
    format!("{BROCHURE}{}", object("ModelDeployment", "model", spec.clone()))
}

#[test]
fn the_example_fleet_is_placed() {
    let report = berth(&["place", "examples/fleet", "-o", "json"]).exits(0).json();
    let chat = &report["deployments"][0];
    assert_eq!((&chat["name"], &chat["wanted"], &chat["placed"]), (&json!("chat"), &json!(4), &json!(4)));
    assert_eq!(chat["replicas"][0], json!({ "cluster": "eu-north", "pools": ["h100"], "blocks": [] }));
    assert_eq!(chat["replicas"][1]["cluster"], "us-east");
    berth(&["place", "examples/fleet"]).exits(0).prints("3 on us-east/l4").prints("memory is 23034Mi");
}

#[test]
fn the_objects_come_templates_first_and_can_be_had_for_one_cluster() {
    let kinds = |ran: Ran| Vec::from_iter(objects(&ran).iter().map(|it| it["kind"].as_str().unwrap().to_owned()));
    let all =
        berth(&["place", "examples/fleet", "-o", "yaml"]).exits(0).reports("--cluster").reports("gets no workload");
    assert_eq!(
        kinds(all),
        [&["ResourceClaimTemplate"; 4][..], &["Deployment", "Deployment", "Service", "Deployment"]].concat()
    );
    let one = berth(&["place", "examples/fleet", "-o", "yaml", "--cluster", "eu-north"]).exits(0);
    assert_eq!(kinds(one), ["ResourceClaimTemplate", "Deployment", "Service"]);
}

#[test]
fn one_gpu_becomes_one_request_with_its_selector_verbatim() {
    let cel = format!("  {} // as written\n", memory_at_least("80Gi"));
    let spec = json!({ "nodeSelector": { "devices": [{ "name": "gpu", "selectors": [{ "cel": cel }] }] } });
    let objects = objects(&place(&on_brochure(&spec), &["-o", "yaml"]).exits(0));
    let exactly =
        json!({ "deviceClassName": "gpu.nvidia.com", "count": 1, "selectors": [{ "cel": { "expression": cel } }] });
    assert_eq!(objects[0]["spec"]["spec"]["devices"], json!({ "requests": [{ "name": "gpu", "exactly": exactly }] }));
}

#[test]
fn a_version_is_not_greater_than_itself_and_a_real_h200_is_short_of_141gi() {
    let wants = |capability: &str| {
        let attributes = r#"device.attributes["gpu.nvidia.com"]"#;
        let gpu = format!(
            r#"device.driver == "gpu.nvidia.com" && {attributes}.cudaComputeCapability.isGreaterThan(semver("{capability}")) && {}"#,
            memory_at_least("141Gi")
        );
        let nic = r#"device.capacity["nic.nvidia.com"].bandwidth.compareTo(quantity("400Gi")) >= 0"#;
        on_brochure(&json!({ "nodeSelector": { "devices": [request("gpu", 8, &gpu), request("nic", 8, nic)] } }))
    };
    place(&wants("9.0.0"), &[]).exits(1).prints("cudaComputeCapability is 9.0.0");
    place(&wants("9.0.0"), &["-o", "yaml"]).exits(1).reports("cudaComputeCapability is 9.0.0");
    let placed = place(&wants("8.9.0"), &["-o", "yaml"]).exits(0);
    assert_eq!(objects(&placed)[0]["spec"]["spec"]["devices"]["requests"].as_array().unwrap().len(), 1);
    place(&wants("8.9.0").replace("{value: 141Gi}", "{value: 143771Mi}"), &[]).exits(1).prints("613Mi short");
}

#[test]
fn a_template_is_named_by_its_content_and_names_always_fit() {
    let names = |name: &str, replicas, memory| {
        let input = list([class("h100", H100), deployment(name, replicas, node_selector(1, memory))]);
        let objects = objects(&place(&input, &["-o", "yaml"]).exits(0));
        [0, 1].map(|index| objects[index]["metadata"]["name"].as_str().unwrap().to_owned())
    };
    let [template, workload] = names("chat", 1, "1Gi");
    assert_eq!(names("chat", 2, "1Gi"), [template.clone(), workload.clone()]);
    assert!(matches!(names("chat", 1, "2Gi"), [new, same] if new != template && same == workload));
    let [a, b] = ["a", "b"].map(|end| names(&format!("{}.{end}", "long".repeat(30)), 1, "1Gi"));
    assert!(a[0] != b[0] && a[1] != b[1] && a.iter().all(|name| name.len() <= 63));
}

#[test]
fn bad_input_is_named_with_its_place_and_its_fix() {
    let gpu = "{name: gpu, selectors: [{cel: 'true'}]}";
    let cases = [
        ("replicas: 2".into(), "`nodeSelector` is required"),
        (format!("nodeSelecter: {{devices: [{gpu}]}}"), "did you mean `nodeSelector`?"),
        (format!("replica: 2, nodeSelector: {{devices: [{gpu}]}}"), "did you mean `replicas`?"),
        ("nodeSelector: {devices: [{name: gpu, cuont: 2}]}".into(), "did you mean `count`?"),
        ("nodeSelector: {devices: [{name: gpu}]}".into(), "needs at least one of `selectors`"),
        ("nodeSelector: {devices: [{name: gpu, count: 0}]}".into(), "at least 1"),
        ("nodeSelector: {devices: [{selectors: [{cel: 'true'}]}]}".into(), "the request name is missing"),
        (format!("nodeSelector: {{devices: [{gpu}, {gpu}]}}"), "`gpu` is listed twice"),
        ("nodeSelector: {devices: [{name: gpu, selectors: [{cel: device.drivr}]}]}".into(), "^^^^^"),
        (r#"nodeSelector: {cel: 'attributes["a.b/c"] == 1'}"#.into(), r#"cel: 'device.attributes["a.b"].c == 1'"#),
        (
            format!(
                "tolerations: [{{}}], template: {{spec: {{engines: [{{name: a, members: [{{nodeSelector: {{devices: [{gpu}]}}}}]}}]}}}}"
            ),
            "model, spec.tolerations[0].key",
        ),
        (format!("replicas: 4000000000, nodeSelector: {{devices: [{gpu}]}}"), "from 0 to 10000"),
        (
            format!(
                "template: {{spec: {{engines: [{{name: a, members: [{{role: Worker, nodeSelector: {{devices: [{gpu}]}}}}]}}]}}}}"
            ),
            "one `Leader`",
        ),
    ];
    let line = BROCHURE.lines().count() + 3;
    for (spec, message) in cases {
        let input = format!("{BROCHURE}kind: ModelDeployment\nmetadata: {{name: model}}\nspec: {{{spec}}}\n");
        place(&input, &[]).exits(2).reports(message).reports(&format!("input:{line}"));
    }
}

#[test]
fn a_bad_object_blocks_no_other_and_other_fields_are_ignored() {
    let mut good = deployment("good", 1, node_selector(1, "1Gi"));
    good["spec"]["template"]["spec"]["engines"][0]["phase"] = "Decode".into();
    let bad = object("ModelDeployment", "bad", json!({ "replicas": "two" }));
    let input = list([class("h100", H100), cluster("here", &[("a", "h100", 1), ("b", "h10", 1)]), bad, good]);
    let ran = place(&input, &["-o", "json"]).exits(2).reports("spec.replicas").reports("did you mean `h100`?");
    assert_eq!(ran.json()["deployments"][0]["replicas"], json!([{ "cluster": "here", "pools": ["a"], "blocks": [] }]));
}

#[test]
fn explain_gives_a_deployment_a_verdict_with_pools_for_nodes() {
    let explain = |wants: Value| {
        let pools = cluster("here", &[("big", "h100", 2), ("small", "l4", 2)]);
        run(
            command().args(["explain", "-", "-o", "json"]),
            &list([class("h100", H100), class("l4", "23034Mi"), pools, wants]),
        )
    };
    let claim = explain(deployment("chat", 1, node_selector(2, "70Gi"))).exits(0).json()["claims"][0].take();
    assert_eq!((&claim["verdict"], &claim["fits"][0]["nodes"]), (&json!("allocated"), &json!(["big"])));
    assert_eq!(claim["fits"][0]["chosen"]["gpu"], json!({ "subrequest": null, "count": 2 }));
    assert_eq!(claim["misses"][0]["nodes"], json!(["small"]));
    assert_eq!(explain(gang("wide", 2)).exits(1).json()["claims"][0]["verdict"], "unallocatable");
    let broken = deployment("broken", 1, json!({ "devices": [request("gpu", 1, "1 +")] }));
    assert_eq!(explain(broken).exits(1).json()["claims"][0]["verdict"], "rejected");
}

/// Two replicas that are wanted, and a plan that puts them on the first of two pools.
fn question_and_plan() -> (PlacementInput, Plan) {
    let pools = [cluster("x", &[("a", "h100", 1)]), cluster("y", &[("a", "h100", 1)])];
    let input =
        read(&list(pools.into_iter().chain([class("h100", H100), deployment("chat", 2, node_selector(1, "1Gi"))])));
    let question = berth_host_k8s::modelplane::read(&input).unwrap().input;
    let claim = question.deployments[0].engines[0].members[0].node_selector.clone().unwrap();
    let (claims, replica) = (
        vec![PodClaim { pools: vec![0], claim, ..PodClaim::default() }],
        Replica { pools: vec![0], ..Replica::default() },
    );
    let plan = Plan {
        outcomes: vec![Outcome { replicas: vec![replica; 2], claims, ..Outcome::default() }],
        ..Plan::default()
    };
    (question, plan)
}

#[test]
fn the_host_turns_down_a_plan_that_it_could_not_carry_out() {
    let (question, plan) = question_and_plan();
    assert_eq!(question.check(&plan), []);
    type Spoil = fn(&mut Outcome);
    let cases: [(Spoil, &str); 8] = [
        (|it| it.deployment = 1, "one outcome for each"),
        (|it| it.replicas[0].pools[0] = 2, "a pool that does not exist"),
        (|it| it.replicas.push(it.replicas[0].clone()), "more replicas than are wanted"),
        (|it| it.replicas[0].pools.push(1), "one pool for each engine"),
        (|it| it.claims[0].member = 1, "a member that does not exist"),
        (|it| it.spared.push(0), "never placed"),
        (|it| it.claims[0].claim.requests[0].exactly.as_mut().unwrap().admin_access = Some(true), "admin access"),
        (|it| it.claims.clear(), "claims devices on"),
    ];
    for (spoil, danger) in cases {
        let mut plan = plan.clone();
        spoil(&mut plan.outcomes[0]);
        assert!(question.check(&plan)[0].message.contains(danger), "{danger}");
    }
}

#[test]
fn losing_a_replica_is_a_change_that_takes_away() {
    let (question, before) = question_and_plan();
    let mut after = before.clone();
    assert_eq!(question.changes(&before, &after), []);
    after.outcomes[0].replicas.pop();
    let [loss] = &question.changes(&before, &after)[..] else { panic!("not one change") };
    assert_eq!(loss.description, "ModelDeployment chat goes from 2 on `x/a` to 1 on `x/a`");
    assert_eq!((loss.impact, question.changes(&after, &before)[0].impact), (Impact::TakesAway, Impact::Harmless));
}

#[test]
fn another_claim_takes_away_only_from_a_deployment_that_runs() {
    let (mut question, before) = question_and_plan();
    let mut after = before.clone();
    after.outcomes[0].claims[0].claim.requests[0].exactly.as_mut().unwrap().selectors.clear();
    assert_eq!(question.changes(&before, &after)[0].impact, Impact::Harmless);
    question.deployments[0].earlier.push(EarlierReplica::default());
    assert_eq!(question.changes(&before, &after)[0].impact, Impact::TakesAway);
}

#[test]
fn a_policy_sees_labels_and_the_default_namespace_which_objects_leave_out() {
    let mut chat = deployment("chat", 1, node_selector(1, "1Gi"));
    chat["metadata"]["labels"] = json!({ "tier": "gold" });
    let objects = list([class("h100", H100), chat]);
    let seen = berth_host_k8s::modelplane::read(&read(&objects)).unwrap().input.deployments.remove(0);
    assert_eq!((&*seen.namespace, &*seen.labels[0].key, &*seen.labels[0].value), ("default", "tier", "gold"));
    assert!(!run(command().args(["place", "-", "-o", "yaml"]), &objects).exits(0).stdout.contains("namespace:"));
}
