//! Finds the claims that a pod will have.

use std::rc::Rc;

use serde_json::Value;

use super::{Allocated, Stop, Wanted};
use crate::allocation::claim::Admitted;
use crate::allocation::fleet::{Claim, Pod, unreadable};
use crate::allocation::read::{ClaimSource, Field, Origin, PodSpec, admit_claim, read};
use crate::allocation::{Fleet, Verdict};
use crate::objects::Object;
use crate::types::{Finding, Subject};
use crate::words;

const ADMIN_LABEL: &str = "resource.kubernetes.io/admin-access";

/// A pod's claims.
#[derive(Default)]
pub(super) struct Claims {
    pub wanted: Vec<Rc<Wanted>>,
    pub allocated: Vec<Allocated>,
    /// The claims and templates that were looked at.
    pub uses: Vec<Subject>,
}

impl Claims {
    /// Adds the claims of `spec.resourceClaims`. `pod` is None for one that does not exist yet.
    pub fn add_all(&mut self, fleet: &Fleet, namespace: &str, spec: &PodSpec, pod: Option<&Pod>) -> Result<(), Stop> {
        let item = pod.map(|pod| &fleet.objects.items[pod.item]);
        let statuses =
            item.map(|item| fleet.objects.field(item, "status", "resourceClaimStatuses")).unwrap_or_default();
        let uid = item.map(|item| fleet.objects.field(item, "metadata", "uid")).unwrap_or_default();
        for (index, claim) in spec.claims.iter().enumerate() {
            let made = statuses.as_array().into_iter().flatten().find(|status| status["name"] == *claim.name);
            let (kind, name, field) = match (&claim.source, made.map(|status| status["resourceClaimName"].as_str())) {
                (ClaimSource::Claim(name), _) => ("ResourceClaim", name.as_str(), "resourceClaimName"),
                (_, Some(Some(name))) => ("ResourceClaim", name, "resourceClaimTemplateName"),
                // No claim was needed.
                (_, Some(None)) => continue,
                (ClaimSource::Template(name), None) => ("ResourceClaimTemplate", &**name, "resourceClaimTemplateName"),
            };
            let path = format!("spec.resourceClaims[{index}].{field}");
            let position =
                fleet.position(kind, namespace, name).ok_or_else(|| missing(fleet, kind, namespace, name, &path))?;
            let claim_position = (kind == "ResourceClaim").then_some(position);
            let object = &fleet.objects.items[claim_position.map_or(position, |claim| fleet.claims[claim].item)];
            if claim_position.is_some() && self.uses.contains(&object.subject) {
                continue;
            }
            self.uses.push(object.subject.clone());
            if made.is_some()
                && matches!(claim.source, ClaimSource::Template(_))
                && has_other_owner(fleet, object, &uid)
            {
                let message = format!("the claim `{name}` was made for another pod");
                return Err(Stop::waits(Finding::error("foreign-claim", message).at(path).with_help("delete the pod")));
            }
            match claim_position {
                Some(position) => self.add_claim(fleet, position, &claim.name, claim.containers, pod)?,
                None => self.add_spec(fleet, object, &claim.name, claim.containers)?,
            }
        }
        Ok(())
    }

    pub fn add_claim(
        &mut self,
        fleet: &Fleet,
        position: usize,
        name: &str,
        containers: usize,
        pod: Option<&Pod>,
    ) -> Result<(), Stop> {
        let claim = &fleet.claims[position];
        if claim.allocation.is_some() {
            self.allocated.push(Allocated::usable(fleet, position, name, pod)?);
            return Ok(());
        }
        refuse_deleted(claim)?;
        self.add_spec(fleet, &fleet.objects.items[claim.item], name, containers)
    }

    /// Adds a claim or a template that is still to be allocated.
    pub fn add_spec(&mut self, fleet: &Fleet, object: &Object, name: &str, containers: usize) -> Result<(), Stop> {
        let Object { subject, stored, api_version, .. } = object;
        let is_flat = api_version.ends_with("/v1beta1");
        let origin = Origin { compiler: &fleet.compiler, fleet: Some(fleet), subject, is_stored: *stored, is_flat };
        let of_claim = |spec: &Field| origin.devices(&spec.fields(["devices"])[0]);
        let read = read(&fleet.objects.spec(object), "spec", |spec| match subject.kind.as_str() {
            "ResourceClaim" => of_claim(spec),
            _ => of_claim(spec.fields(["spec", "metadata"])[0].required()),
        });
        let mut admitted = admit_claim(origin, read).map_err(|errors| match stored {
            true => Stop::new(Verdict::Undetermined, errors.into_iter().map(unreadable).collect()),
            false => Stop::new(Verdict::Rejected, errors),
        })?;
        if !stored {
            check_admin_access(fleet, subject, &mut admitted)?;
        }
        self.wanted.push(Rc::new(Wanted { name: name.into(), subject: subject.clone(), admitted, containers }));
        Ok(())
    }
}

fn missing(fleet: &Fleet, kind: &str, namespace: &str, name: &str, path: &str) -> Stop {
    if fleet.is_unlisted(kind) {
        return Stop::new(Verdict::Undetermined, vec![super::unlisted(kind).at(path)]);
    }
    let all = || fleet.objects.of_kind(kind).map(|(_, item)| &item.subject);
    let neighbours = all().filter(|it| it.namespace_or_default() == namespace).map(|it| it.name.as_str());
    let help = match (words::nearest(name, neighbours), all().find(|subject| subject.name == name)) {
        (_, Some(other)) => {
            format!("there is one in `{}`, but a pod uses only its own namespace's", other.namespace_or_default())
        }
        (Some(near), _) => format!("did you mean `{near}`?"),
        _ if all().next().is_some() => "create it".into(),
        _ => format!(
            "create it; if this is a dump that left it out, add `kubectl get {}s -A -o yaml`",
            kind.to_lowercase()
        ),
    };
    let code = if kind == "ResourceClaim" { "missing-claim" } else { "missing-template" };
    Stop::waits(Finding::error(code, format!("there is no {kind} `{name}` in `{namespace}`")).at(path).with_help(help))
}

/// Without the uids, as in a hand-written file, it cannot be told.
fn has_other_owner(fleet: &Fleet, claim: &Object, uid: &Value) -> bool {
    let owners = fleet.objects.field(claim, "metadata", "ownerReferences");
    let owner = owners.as_array().into_iter().flatten().find(|owner| owner["controller"] == true);
    uid.is_string() && owner.map_or(claim.stored, |owner| owner["kind"] != "PodGroup" && owner["uid"] != *uid)
}

fn check_admin_access(fleet: &Fleet, subject: &Subject, admitted: &mut Admitted) -> Result<(), Stop> {
    let Some(request) = admitted.requests.iter().flatten().find(|request| request.admin_access) else { return Ok(()) };
    let (namespace, path) = (subject.namespace_or_default(), format!("{}.adminAccess", request.path));
    let message = format!("admin access needs the label `{ADMIN_LABEL}=true` on the namespace `{namespace}`");
    match fleet.objects.of_kind("Namespace").find(|(_, item)| item.subject.name == namespace) {
        Some((_, item)) if fleet.objects.field(item, "metadata.labels", ADMIN_LABEL) == "true" => {}
        Some(_) => {
            let error = Finding::error("admin-access", message).about(subject.clone()).at(path);
            return Err(Stop::new(Verdict::Rejected, vec![error]));
        }
        None if fleet.is_unlisted("Namespace") => admitted.doubts.push(super::unlisted("Namespace")),
        None => {
            let note = Finding::note("admin-access", format!("{message}, which is not in the input"));
            admitted.warnings.push(note.about(subject.clone()).at(path));
        }
    }
    Ok(())
}

pub(super) fn refuse_deleted(claim: &Claim) -> Result<(), Stop> {
    if !claim.is_deleted {
        return Ok(());
    }
    let message = format!("the claim `{}` is being deleted, so no new pod can use it", claim.subject.name);
    let error = Finding::error("claim-deleted", message).about(claim.subject.clone()).at("metadata.deletionTimestamp");
    Err(Stop::waits(error.with_help("it goes once its pods and finalizers have gone; create it again then")))
}
