//! What Berth cannot know about a pod.

use crate::allocation::Matcher;
use crate::allocation::fleet::Pod;
use crate::allocation::interner::Map;
use crate::allocation::matcher::unlisted;
use crate::allocation::read::doubt;
use crate::types::Finding;

impl Matcher<'_> {
    /// What casts doubt on every fit. Where it `fits_nowhere`, only what could hide one counts.
    pub(super) fn doubts(&self, fits_nowhere: bool) -> Vec<Finding> {
        let fleet = self.fleet;
        let wants_devices = self.trials.iter().any(|trial| !trial.options.is_empty());
        let may_want_devices = self.requests.iter().any(|request| request.name.contains('/'));
        let mut kinds = vec![("ResourceSlice", wants_devices), ("DeviceClass", may_want_devices)];
        let mut doubts = Vec::new();
        if !fits_nowhere {
            kinds.extend([("ResourceClaim", wants_devices), ("DeviceTaintRule", wants_devices), ("Pod", self.is_pod)]);
            doubts.extend(
                self.spec.unmodelled.iter().chain(self.allocated.iter().filter_map(|it| it.doubt.as_ref())).cloned(),
            );
        }
        if !fits_nowhere && self.requests.len() > 1 && fleet.lacks_pods() && !fleet.is_unlisted("Pod") {
            let absent =
                doubt("the input lacks the pods that are running, so what they take of each node is not known");
            doubts.push(absent.with_help("add `kubectl get pods -A -o yaml`"));
        }
        if self.is_pod && !fleet.has_nodes && (!fits_nowhere || !wants_devices) {
            let absent = doubt("the input has no Nodes, so their labels, taints and resources are not known");
            doubts.push(if fleet.is_unlisted("Node") {
                unlisted("Node")
            } else {
                absent.with_help("add `kubectl get nodes -o yaml`")
            });
        }
        doubts.extend(
            kinds.into_iter().filter(|&(kind, matters)| matters && fleet.is_unlisted(kind)).map(|it| unlisted(it.0)),
        );
        doubts
    }

    /// What casts doubt on a fit on some nodes only, and for each node a position among those. Both may be empty.
    pub(super) fn doubts_about_nodes(&self, pod: Option<&Pod>) -> (Vec<Finding>, Vec<Option<usize>>) {
        let (fleet, mut doubts, mut of_node) = (self.fleet, Vec::new(), Vec::new());
        let Some(pod) = pod.filter(|_| fleet.has_nodes) else { return (doubts, of_node) };
        let mut mark = |node: usize, doubt: usize| {
            of_node.resize(fleet.nodes.len(), None);
            of_node[node] = Some(doubt);
        };
        if let Some(request) = self.requests.iter().find(|request| request.name != "pods" && request.class.is_none()) {
            let message = format!("the Node has no `status.allocatable`, and the pod requests `{}`", request.name);
            (0..fleet.nodes.len())
                .filter(|&node| fleet.nodes[node].allocatable.is_none())
                .for_each(|node| mark(node, 0));
            doubts.push(doubt(message));
        }

        // By topology key, the values that a running pod's anti-affinity may close, each with its doubt.
        let mut closed: Vec<(&str, Map<&str, usize>)> = Vec::new();
        for other in
            fleet.pods_with_anti_affinity.iter().map(|&other| &fleet.pods[other]).filter(|it| it.item != pod.item)
        {
            let (own, namespace) = (other.subject.namespace_or_default(), pod.subject.namespace_or_default());
            let rules = other.spec.iter().flat_map(|spec| &spec.anti_affinity);
            for rule in rules.filter(|rule| rule.may_select(own, namespace, |key| pod.label(key))) {
                let Some(value) = other.node.and_then(|node| fleet.nodes[node].label(&rule.topology_key)) else {
                    continue;
                };
                let column = closed.iter().position(|(key, _)| *key == rule.topology_key).unwrap_or_else(|| {
                    let message = format!(
                        "Berth does not model the required pod anti-affinity of `{}`",
                        other.subject.full_name()
                    );
                    doubts.push(doubt(message).about(other.subject.clone()).at("spec.affinity.podAntiAffinity"));
                    closed.push((&rule.topology_key, Map::default()));
                    closed.len() - 1
                });
                let position = doubts.len() - closed.len() + column;
                closed[column].1.insert(value, position);
            }
        }
        for (key, values) in &closed {
            let nodes =
                fleet.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, *values.get(node.label(key)?)?)));
            nodes.for_each(|(node, doubt)| mark(node, doubt));
        }
        (doubts, of_node)
    }
}
