//! Which pods, claims and deployments `berth explain` is about.

use std::collections::BTreeSet;

use berth_engine::objects::{Object, Objects};
use berth_engine::types::{Finding, Subject};
use berth_host_k8s::modelplane;
use berth_input::report::{Problem, nearest};
use berth_input::{Document, objects, or_default_namespace};

use super::objects::Gathered;

const DUMP_HELP: &str = "use `--live`, or give the output of \
    `kubectl get deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates,nodes,pods -A -o yaml`";

#[derive(clap::Args)]
pub struct Names {
    /// Explain only this pod, as NAME or NAMESPACE/NAME; may be repeated. With --live, pod/NAME means the same
    #[arg(long = "pod", value_name = "NAME")]
    pub pods: Vec<String>,
    /// Explain only this claim, as NAME or NAMESPACE/NAME; may be repeated
    #[arg(long = "claim", value_name = "NAME")]
    claims: Vec<String>,
}

pub struct Choice<'a> {
    /// Positions in the objects.
    pub targets: Vec<u32>,
    pub deployments: Vec<&'a Document>,
}

/// Whether a policy can explain it, and would without being asked to.
pub fn is_waiting(objects: &Objects, item: &Object) -> bool {
    let field = |parent, name| objects::field(objects, item, parent, name);
    match item.subject.kind.as_str() {
        "Pod" => {
            matches!(field("spec", "nodeName"), None | Some("\"\""))
                && field("metadata", "deletionTimestamp").is_none()
                && !matches!(field("status", "phase"), Some("\"Succeeded\"" | "\"Failed\""))
        }
        kind => kind.starts_with("ResourceClaim"),
    }
}

impl Names {
    pub fn is_empty(&self) -> bool {
        self.pods.is_empty() && self.claims.is_empty()
    }

    /// The named objects, or else those of the files, or else the cluster's. `only` is the namespace of `-n`.
    pub fn choose<'a>(
        &self,
        gathered: &'a Gathered,
        objects: &Objects,
        only: Option<&str>,
    ) -> Result<Choice<'a>, Problem> {
        let mut deployments = modelplane::deployment_documents(&gathered.all)?;
        let subjects =
            || objects.items.iter().map(|item| &item.subject).chain(deployments.iter().map(|it| &it.subject));
        let mut chosen = BTreeSet::new();
        if self.is_empty() {
            let written: BTreeSet<_> = gathered.written().iter().map(|document| key(&document.subject)).collect();
            // Beside a cluster, a hand-written pod is one to try, even if it names its node.
            let is_new =
                |item: &Object| item.subject.kind == "Pod" && !gathered.server_version.is_empty() && !item.stored;
            let waiting = objects.items.iter().filter(|item| is_waiting(objects, item) || is_new(item));
            let waiting = waiting.map(|item| &item.subject).chain(deployments.iter().map(|it| &it.subject)).map(key);
            chosen.extend(waiting.filter(|(_, namespace, _)| only.is_none_or(|only| only == *namespace)));
            if !chosen.is_disjoint(&written) {
                chosen.retain(|subject| written.contains(subject));
            }
        }
        let is_claim = |it: &&Subject| it.kind.starts_with("ResourceClaim") || it.kind == "ModelDeployment";
        for name in &self.pods {
            let pods = subjects().filter(|subject| subject.kind == "Pod").collect();
            chosen.extend(named("pod", name, pods, only, gathered)?);
        }
        for name in &self.claims {
            chosen.extend(named("claim", name, subjects().filter(is_claim).collect(), only, gathered)?);
        }
        // A cluster in which nothing waits is good news, while files with nothing to explain are a mistake.
        if chosen.is_empty()
            && gathered.server_version.is_empty()
            && !subjects().any(|it| it.kind == "Pod" || is_claim(&it))
        {
            let message = "there is no Pod, ResourceClaim, ResourceClaimTemplate or ModelDeployment to explain";
            return Err(Finding::error("", message).with_help(DUMP_HELP).into());
        }
        let targets = objects.items.iter().zip(0..).filter(|(item, _)| chosen.contains(&key(&item.subject)));
        let targets = targets.map(|(_, position)| position).collect();
        let keep: Vec<_> = deployments.iter().map(|document| chosen.contains(&key(&document.subject))).collect();
        let mut keep = keep.into_iter();
        deployments.retain(|_| keep.next() == Some(true));
        Ok(Choice { targets, deployments })
    }
}

pub type Key<'a> = (&'a str, &'a str, &'a str);

pub fn key(subject: &Subject) -> Key<'_> {
    (&subject.kind, or_default_namespace(&subject.namespace), &subject.name)
}

/// Those of `all` that `NAME` or `NAMESPACE/NAME` means. A pod of the current namespace goes before any other.
fn named<'a>(
    noun: &str,
    written: &str,
    all: Vec<&'a Subject>,
    only: Option<&str>,
    gathered: &Gathered,
) -> Result<Vec<Key<'a>>, Problem> {
    let (namespace, name) =
        written.split_once('/').map_or((only, written), |(namespace, name)| (Some(namespace), name));
    let namesakes = || all.iter().copied().map(key).filter(|it| it.2 == name);
    let within = |namespace: &str| namesakes().filter(|it| it.1 == namespace).collect::<Vec<_>>();
    let current = gathered.namespace.as_deref().filter(|_| noun == "pod").map(within).filter(|it| !it.is_empty());
    let found = namespace.map(within).or(current).unwrap_or_else(|| namesakes().collect());
    if !found.is_empty() {
        return Ok(found);
    }
    let kind = if noun == "pod" { "Pod" } else { "ResourceClaim" };
    let help = match (namesakes().next(), nearest(name, all.iter().map(|subject| subject.name.as_str()))) {
        (Some((_, namespace, _)), _) => format!("did you mean `{namespace}/{name}`?"),
        (_, Some(near)) => format!("did you mean `{near}`?"),
        _ if gathered.unlisted.iter().any(|it| it == kind) => "give its namespace with `-n`".into(),
        _ => format!("without `--{noun}`, every waiting pod and every claim is explained"),
    };
    let place = only.filter(|_| written == name).map(|namespace| format!(" in `{namespace}`")).unwrap_or_default();
    Err(Finding::error("", format!("there is no {noun} `{written}`{place}")).with_help(help).into())
}
