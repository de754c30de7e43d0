use serde_json::{Value, json};

use super::{Ruled, Rules};
use crate::Policy;
use crate::features::{FeatureNode, FeaturesInput, HeldFeatures, LaidOutBlock};
use crate::placement::{Candidate, Cluster, Deployment, Engine, PlacementInput, Pool, Rack, Restriction, Target};
use crate::types::{Entry, Finding};

fn read(settings: Value) -> Result<Rules, Vec<Finding>> {
    crate::settings::read(&settings.to_string())
}

fn labels(pairs: &[(&str, &str)]) -> Vec<Entry> {
    pairs.iter().map(|&(key, value)| Entry { key: key.into(), value: value.into() }).collect()
}

/// The pools `east/h200`, `east/l4` and `west/l4`, and deployments in `research` and in `apps`.
fn fleet() -> PlacementInput {
    let cluster = |name: &str, pairs| Cluster { name: name.into(), labels: labels(pairs), ..Cluster::default() };
    let pool = |cluster, name: &str| Pool { cluster, name: name.into(), ..Pool::default() };
    let deployment = |namespace: &str, pairs| Deployment {
        namespace: namespace.into(),
        name: "chat".into(),
        labels: labels(pairs),
        ..Deployment::default()
    };
    PlacementInput {
        clusters: vec![cluster("east", &[]), cluster("west", &[("cost", "-1.5")])],
        pools: vec![pool(0, "h200"), pool(0, "l4"), pool(1, "l4")],
        deployments: vec![deployment("research", &[("tier", "gold")]), deployment("apps", &[])],
        ..PlacementInput::default()
    }
}

/// What holds for each deployment on each pool, and the messages of the findings.
fn restrictions(policy: &impl Policy) -> (Vec<String>, Vec<String>) {
    let input = fleet();
    let ruled = Ruled::new(policy, &input);
    let row = |deployment| {
        let each = input.pools.iter().map(|pool| {
            let target = Target::new(deployment, &input.clusters[pool.cluster as usize], pool);
            ruled.restrict_pool(&target).map_or("open", |it| if it.evict { "evicts" } else { "closed" })
        });
        Vec::from_iter(each).join(" ")
    };
    (input.deployments.iter().map(row).collect(), ruled.findings().map(|finding| finding.message).collect())
}

#[test]
fn each_mistake_is_named_and_underlined() {
    let when = |text: &str| json!({"refuse": [{"when": "true"}, {"when": text}]});
    let nested = "node.labels.all(a, node.labels.all(b, node.labels.all(c, a + b != c))) ? 'a' : 'b'";
    for (settings, path, marked, advice) in [
        (when("pool.nmae == 'a'"), "refuse[1].when", "nmae", "did you mean `name`?"),
        (when("deploymnet.name == 'a'"), "refuse[1].when", "deploymnet", "did you mean `deployment`?"),
        (when("pool.name == h200"), "refuse[1].when", "h200", "text needs quotes"),
        (when("rack.name == 'a'"), "refuse[1].when", "rack", "`deployment`, `cluster`, `pool` and `class`"),
        (when("device.driver == 'a'"), "refuse[1].when", "device", "this rule can read"),
        (when("pool.name"), "refuse[1].when", "pool.name", "compare it"),
        (json!({"prefer": ["cluster.labels.?cost"]}), "prefer[0]", "cluster.labels.?cost", "orValue"),
        (json!({"prefer": [{"a ? 1": 2}]}), "prefer[0]", "", "single quotes"),
        (json!({"prefer": "true"}), "prefer", "", "a line of its own"),
        (json!({"features": ["rack.position"]}), "features[0]", "rack.position", "`string(...)`"),
        (json!({"features": [nested]}), "features[0]", nested, "nest fewer loops"),
        (json!({"refuse": [{"when": "true", "evicts": true}]}), "refuse[0].evicts", "", "did you mean `evict`?"),
        (json!({"refuse": [{"reason": "why"}]}), "refuse[0]", "", "when: CONDITION"),
        (json!({"refuses": []}), "refuses", "", "did you mean `refuse`?"),
    ] {
        let [problem] = &read(settings.clone()).unwrap_err()[..] else { panic!("{settings}") };
        let found = problem.excerpt.as_ref().map_or("", |it| &it.text[it.start as usize..it.end as usize]);
        assert_eq!((problem.path.as_str(), found), (path, marked), "{problem:?}");
        assert!(problem.help.as_ref().is_some_and(|help| help.contains(advice)), "{problem:?}");
    }
}

#[test]
fn the_usual_functions_are_within_the_cost() {
    let features = [
        "'row-' + node.labels.?row.orValue('none').lowerAscii().replace(' ', '-')",
        "node.labels.filter(key, key.startsWith('site/')).map(key, key.substring(5) + '=' + node.labels[key])",
        "node.name.split('-').join('_')",
        "node.labels.?row.optMap(row, 'row-' + row)",
        "node.name.matches('^gb[0-9]+$') && node.name.split('-').indexOf('a') >= 0 ? ['gb'] : []",
        "'%s-%d'.format([rack.id, rack.position])",
    ];
    read(json!({ "features": features })).unwrap();
}

#[test]
fn a_refusal_evicts_only_when_told_to_and_an_error_closes_without_evicting() {
    let kept = json!({"when": "pool.name == 'h200' && deployment.namespace != 'research'"});
    assert_eq!(restrictions(&read(json!({"refuse": [kept]})).unwrap()).0, ["open open open", "closed open open"]);

    let evicting = json!({"when": "cluster.name == 'east' && deployment.labels.tier != 'silver'", "evict": true});
    let (rows, findings) = restrictions(&read(json!({"refuse": [kept, evicting]})).unwrap());
    assert_eq!(rows, ["evicts evicts open", "closed closed open"]);
    assert_eq!(
        findings,
        ["the rule `refuse[1]` raised an error on the pool `h200`, so no new replica goes there: \
          `deployment.labels.tier` fails: the map has no key \"tier\""]
    );
}

#[test]
fn a_name_that_no_pool_has_is_pointed_out() {
    let rules = read(json!({"refuse": [{"when": "pool.name in ['l4', 'h20']"}], "prefer": ["'l40' != pool.name"]}));
    let named = |rule: &str, name: &str| format!("the rule `{rule}` names the pool `{name}`, and there is none");
    assert_eq!(restrictions(&rules.unwrap()).1, [named("refuse[0]", "h20"), named("prefer[0]", "l40")]);
}

#[test]
fn a_policy_s_own_eviction_outranks_a_rule_that_only_closes() {
    struct Own(Rules);
    impl Policy for Own {
        fn rules(&self) -> Option<&Rules> {
            Some(&self.0)
        }

        fn restrict_pool(&self, target: &Target) -> Option<Restriction> {
            (target.pool.name == "l4").then(|| Restriction { reason: "mine".into(), evict: true })
        }
    }
    let own = Own(read(json!({"refuse": [{"when": "cluster.name == 'east'"}]})).unwrap());
    assert_eq!(restrictions(&own).0, ["closed evicts evicts"; 2]);
}

#[test]
fn preferences_rank_in_order_and_a_rule_about_racks_waits_for_racks() {
    let (input, engine) = (fleet(), Engine::default());
    let candidates = Vec::from_iter(
        input
            .pools
            .iter()
            .map(|pool| Candidate::new(&input.deployments[0], &engine, &input.clusters[pool.cluster as usize], pool)),
    );
    let best = |prefer: Value| {
        let rules = read(json!({ "prefer": prefer })).unwrap();
        let ruled = Ruled::new(&rules, &input);
        let mut order = [0, 1, 2];
        order.sort_by_key(|&at| ruled.rank_pool(&candidates[at]));
        (order, ruled.explain_choice(&candidates[order[0]], &candidates[order[1]]).unwrap_or_default())
    };
    let (order, why) = best(json!(["pool.name == 'l4'", "cluster.name == 'west'"]));
    assert_eq!(order, [2, 1, 0]);
    assert_eq!(why, "`west/l4` is preferred to `east/l4` by the rule `prefer[1]`: cluster.name == 'west'");
    assert_eq!(best(json!(["double(cluster.labels.?cost.orValue('-1'))"])).0, [2, 0, 1]);
    assert_eq!(best(json!(["size(pool.name) + candidate.idle"])).0, [1, 2, 0]);
    assert_eq!(best(json!(["cluster.labels.cost == 'never'"])).0, [2, 0, 1], "an error ranks last");
    assert_eq!(best(json!(["rack.name == 'b2'"])), ([0, 1, 2], String::new()));

    let rules = read(json!({"prefer": ["rack.parents.domain == 'd2'"]})).unwrap();
    let rank = |domain, nodes_left| {
        let rack = Rack { parents: vec![("domain", domain)], nodes_left, ..Rack::default() };
        Ruled::new(&rules, &input).rank_rack(&Candidate { rack: Some(rack), ..candidates[0].clone() })
    };
    assert!(rank("d2", 9) < rank("d1", 0) && rank("d2", 1) < rank("d2", 9));
}

/// Each node is its name and its labels. All hold `k8s/row-0` and `k8s/old`, and only `n1` is in a block.
fn features(rules: Value, undeclared: bool, nodes: &[(&str, Value)]) -> (Vec<String>, Vec<String>) {
    let node = |(name, labels): &(&str, Value)| FeatureNode {
        name: name.to_string(),
        origin: None,
        declared: String::new(),
        undeclared,
        labels: labels.to_string(),
        held: Some(HeldFeatures { available: 0, active: 0 }),
    };
    let [domain, name, parent_id, rack_id] = ["d1", "b1", "D 1", "r1"].map(String::from);
    let (levels, members) = (labels(&[("hall", "h1")]), vec!["n1".into()]);
    let input = FeaturesInput {
        prefix: "k8s/".into(),
        feature_lists: vec![vec!["k8s/row-0".into(), "k8s/old".into()]],
        nodes: nodes.iter().map(node).collect(),
        layout: vec![LaidOutBlock { domain, name, position: 3, parent_id, rack_id, levels, nodes: members }],
    };
    let plan = read(json!({ "features": rules })).unwrap().plan_features(input).unwrap();
    let updates = plan.updates.iter().map(|update| format!("{} {}", update.node, update.available.join(",")));
    (updates.collect(), plan.findings.into_iter().map(|finding| finding.message).collect())
}

#[test]
fn features_come_from_labels_and_racks_and_an_error_keeps_what_the_rule_gave() {
    let rules = json!(["'row-' + node.labels.row", "[rack.id, rack.parents.hall + '.' + string(rack.position), '']"]);
    let nodes = [("n1", json!({"row": "1"})), ("n2", json!({"row": "2"})), ("n3", json!({}))];
    let (updates, findings) = features(rules, false, &nodes);
    assert_eq!(updates, ["n1 k8s/h1.3,k8s/r1,k8s/row-1", "n2 k8s/row-2", "n3 k8s/row-0"]);
    assert_eq!(
        findings,
        ["the rule `features[0]` raised an error on `n3`, so it adds and removes nothing there: \
          `node.labels.row` fails: the map has no key \"row\""]
    );
}

#[test]
fn a_sheet_without_features_is_left_alone_until_a_rule_gives_some() {
    let nodes = [("n1", json!({"row": "1"})), ("n2", json!({}))];
    assert_eq!(features(json!([]), true, &nodes).0, [""; 0]);
    assert_eq!(features(json!(["node.labels.?row"]), true, &nodes).0, ["n1 k8s/1", "n2 "]);
}
