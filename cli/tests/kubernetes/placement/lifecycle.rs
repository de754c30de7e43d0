//! A ModelDeployment from its creation to its deletion.

use super::*;

#[test]
fn a_pod_is_bound_rolled_left_alone_and_cleaned_up() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 2)]);
    cluster.apply(&list(gpu_node("a-stray", "undeclared")));
    let mut controller = cluster.controller(&[]);

    cluster.apply(&deployment("chat", 2, node_selector(8, "70Gi")).to_string());
    let chat = wait_until_ready(&cluster, "chat");
    assert_eq!(chat["status"]["replicas"], json!({ "wanted": 2, "placed": 2, "bound": 2, "ready": 2 }));
    assert!(text(&chat["status"]["policy"]).starts_with("sha256:"));
    assert!(made_for(&cluster, "pods", "chat").iter().all(|pod| text(&pod["spec"]["nodeName"]).starts_with("m-")));
    let claims = made_for(&cluster, "resourceclaims", "chat");
    assert_eq!(claims.len(), 2);
    for claim in claims {
        let results = claim["status"]["allocation"]["devices"]["results"].as_array().unwrap();
        assert!(results.len() == 8 && results.iter().all(|result| result["driver"] == NVIDIA));
        assert_eq!(claim["spec"]["devices"]["requests"].as_array().unwrap().len(), 1);
    }
    assert!(cluster.kubectl(&["get", "events", "--field-selector", "reason=Placed"]).contains("modeldeployment/chat"));

    rolls_with_no_gpu_to_spare(&cluster, text(&chat["status"]["claims"][0]["template"]));

    settle(&controller);
    let writes = controller.metric(WRITES);
    cluster.kubectl(&["label", "nodes", "--all", "unrelated=change"]);
    cluster.kubectl(&["annotate", "md", "chat", "unrelated=change"]);
    settle(&controller);
    assert_eq!(controller.metric(WRITES), writes);
    controller.stop();
    let controller = cluster.controller(&[]);
    settle(&controller);
    assert_eq!(controller.metric(WRITES), 0.0);

    cluster.kubectl(&["scale", "deployments", "--all", "--replicas=0"]);
    wait_until("the edit to be undone", || made_for(&cluster, "deployments", "chat")[0]["spec"]["replicas"] == 2);
    cluster.kubectl(&["scale", "md", "chat", "--replicas=1"]);
    assert_eq!(wait_until_ready(&cluster, "chat")["status"]["replicas"]["placed"], 1);

    cluster.kubectl(&["delete", "md", "chat"]);
    wait_until("everything to go", || {
        made_for(&cluster, "deployments,resourceclaimtemplates,pods,resourceclaims", "chat").is_empty()
    });
}

fn rolls_with_no_gpu_to_spare(cluster: &Cluster, old_template: &str) {
    let containers = json!([{ "name": "main", "image": "unused" }]);
    let claims = json!([{ "name": "devices", "resourceClaimTemplateName": old_template }]);
    let spec = json!({ "containers": containers, "resourceClaims": claims, "schedulingGates": [{ "name": "example.com/held" }] });
    cluster
        .apply(&json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "own" }, "spec": spec }).to_string());

    cluster.apply(&deployment("chat", 2, node_selector(8, "75Gi")).to_string());
    wait_until("both pods to claim from a new template", || {
        start_pods(cluster);
        let pods = made_for(cluster, "pods", "chat");
        let is_new = |pod: &Value| pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] != old_template;
        pods.len() == 2 && pods.iter().all(|pod| is_new(pod) && pod["status"]["phase"] == "Running")
    });
    assert_eq!(made_for(cluster, "resourceclaimtemplates", "chat").len(), 2, "a pod still needs the old template");
    cluster.kubectl(&["delete", "pod", "own"]);
    wait_until("the old template to go", || made_for(cluster, "resourceclaimtemplates", "chat").len() == 1);
    assert!(made_for(cluster, "resourceclaimtemplates", "chat")[0].to_string().contains("75Gi"));
    wait_until_ready(cluster, "chat");
}
