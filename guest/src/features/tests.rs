use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Standard;

fn list(text: &str) -> Vec<String> {
    text.split(',').filter(|feature| !feature.is_empty()).map(String::from).collect()
}

/// Each node is its name, what it declares, and its available and active features.
fn input(nodes: &[[&str; 4]]) -> FeaturesInput {
    let node = |(index, [name, declared, ..]): (u32, &[&str; 4])| FeatureNode {
        name: name.to_string(),
        origin: None,
        declared: declared.to_string(),
        undeclared: false,
        labels: String::new(),
        held: Some(HeldFeatures { available: 2 * index, active: 2 * index + 1 }),
    };
    FeaturesInput {
        prefix: "k8s/".into(),
        feature_lists: nodes.iter().flat_map(|[.., available, active]| [list(available), list(active)]).collect(),
        nodes: (0..).zip(nodes).map(node).collect(),
        layout: Vec::new(),
    }
}

fn decide(policy: &impl Policy, input: FeaturesInput) -> (Vec<String>, Vec<String>) {
    let plan = policy.plan_features(input).unwrap();
    let line = |update: FeatureUpdate| [update.node, update.available.join(","), update.active.join(",")].join(" ");
    (plan.updates.into_iter().map(line).collect(), plan.findings.into_iter().map(|finding| finding.message).collect())
}

fn updates(nodes: &[[&str; 4]]) -> Vec<String> {
    decide(&Standard {}, input(nodes)).0
}

#[test]
fn only_the_prefix_is_replaced_and_an_inactive_feature_stays_inactive() {
    let (available, active) = ("GPU,k8s/old,mig=on,mig=off,slinky", "GPU,k8s/old,mig=on,slinky");
    assert_eq!(
        updates(&[["n1", "sw-9,sw-9, fast ,", available, active]]),
        ["n1 GPU,k8s/fast,k8s/sw-9,mig=off,mig=on,slinky GPU,k8s/fast,k8s/sw-9,mig=on,slinky"]
    );
    assert_eq!(updates(&[["n1", "", available, active]]), ["n1 GPU,mig=off,mig=on,slinky GPU,mig=on,slinky"]);
}

#[test]
fn lists_are_compared_as_sets_and_each_by_itself() {
    assert!(updates(&[["n1", "a,b", "k8s/b,x,k8s/a,k8s/a", "k8s/b,k8s/a"]]).is_empty());
    assert_eq!(updates(&[["n1", "a", "k8s/a", ""]]), ["n1 k8s/a k8s/a"]);
}

#[test]
fn a_token_with_slurm_syntax_is_skipped_and_reported_once() {
    let (updates, findings) = decide(&Standard {}, input(&[["n1", "a|b,ok", "", ""], ["n2", "a|b", "", ""]]));
    assert_eq!(updates, ["n1 k8s/ok k8s/ok"]);
    assert_eq!(findings, ["`a|b` is not a valid feature, and is skipped on `n1` and `n2`"]);
}

#[test]
fn a_policy_sees_the_rack_s_id_and_is_blamed_for_its_own_bad_feature() {
    #[derive(serde::Deserialize)]
    struct ByRack {}
    impl Policy for ByRack {
        fn extra_features(&self, _node: &str, seat: Option<&Seat>) -> Vec<String> {
            seat.iter().flat_map(|seat| [seat.parent_id.into(), seat.rack_id.into()]).collect()
        }
    }
    let [domain, name, parent_id, rack_id] = ["d", "b", "hall", "rack 1"].map(String::from);
    let layout =
        vec![LaidOutBlock { domain, name, position: 1, parent_id, rack_id, levels: Vec::new(), nodes: list("n1") }];
    let plan = ByRack {}.plan_features(FeaturesInput { layout, ..input(&[["n1", "", "", ""]]) }).unwrap();
    assert_eq!(plan.updates[0].active, ["k8s/hall"]);
    assert_eq!(plan.findings[0].subject.name, "");
    assert!(plan.findings[0].help.as_ref().unwrap().starts_with("the policy added it"));
}

#[test]
fn unknown_ambiguous_and_unsafe_nodes_are_left_alone() {
    let nodes = [["ghost", "a"], ["ALL", "a"], ["twice", "a"], ["twice", "b"], ["same", "a,b"], ["same", "b, a"]];
    let mut input = input(&nodes.map(|[name, declared]| [name, declared, "", ""]));
    input.nodes[0].held = None;
    let (updates, findings) = decide(&Standard {}, input);
    assert_eq!(updates, ["same k8s/a,k8s/b k8s/a,k8s/b"]);
    assert_eq!(
        findings,
        [
            "Slurm would not read `ALL` as one node's name",
            "`twice` is given both `a` and `b`",
            "Slurm does not know `ghost`"
        ]
    );
}

#[test]
fn an_empty_prefix_is_refused() {
    let input = FeaturesInput { prefix: String::new(), ..input(&[["n1", "", "GPU", "GPU"]]) };
    assert_eq!(Standard {}.plan_features(input).unwrap_err()[0].code, "invalid-prefix");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn features_outside_the_prefix_are_never_touched(
        held in vec(("(k8s/|K8S/|k8s|x/k8s/|)[ab &=é]{1,2}", any::<bool>()), 0..8),
        declared in "(k8s/|[ab,/ |\n]){0,12}",
    ) {
        let join = |only_active: bool| {
            let features = held.iter().filter(|(_, active)| *active || !only_active);
            features.map(|(feature, _)| feature.as_str()).collect::<Vec<_>>().join(",")
        };
        let before = [join(false), join(true)];
        let plan = Standard {}.plan_features(input(&[["n1", &declared, &before[0], &before[1]]])).unwrap();
        let after = plan.updates.first().map_or(before.clone(), |new| [new.available.join(","), new.active.join(",")]);

        // Splitting the joined text is what Slurm does, so a comma inside a feature would show.
        let foreign = |text: &String| list(text).into_iter().filter(|f| !f.starts_with("k8s/")).collect::<BTreeSet<_>>();
        prop_assert_eq!(before.each_ref().map(foreign), after.each_ref().map(foreign));
        prop_assert!(updates(&[["n1", &declared, &after[0], &after[1]]]).is_empty());
    }
}
