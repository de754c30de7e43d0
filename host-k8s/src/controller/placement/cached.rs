//! What is kept of each watched object.

use std::sync::{Arc, OnceLock};

use berth_engine::objects::Objects;
use berth_engine::types::Finding;
use berth_input::Document;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta, TypeMeta};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::crds::Kind;
use crate::modelplane::{Parsed, read_deployment};

/// A class, cluster or deployment.
pub(super) struct Custom<S> {
    /// Its name, labels and spec.
    pub document: Document,
    pub reference: ObjectReference,
    pub generation: Option<i64>,
    pub status: S,
    parsed: OnceLock<Result<Parsed, Box<Finding>>>,
}

impl<S: PartialEq> PartialEq for Custom<S> {
    fn eq(&self, other: &Self) -> bool {
        (self.document.json(), &self.reference, self.generation, &self.status)
            == (other.document.json(), &other.reference, other.generation, &other.status)
    }
}

impl<S: DeserializeOwned + Default> Custom<S> {
    /// One that is being deleted is left to the garbage collector.
    pub fn new(kind: &Kind, object: DynamicObject) -> Option<Self> {
        let (resource, ObjectMeta { name, namespace, labels, generation, .. }) = (kind.resource(), &object.metadata);
        let metadata = json!({ "name": name, "namespace": namespace, "labels": labels });
        object.metadata.deletion_timestamp.is_none().then(|| Self {
            document: Document::from_object(
                &json!({ "kind": kind.name, "metadata": metadata, "spec": object.data["spec"] }),
            ),
            reference: ObjectReference { resource_version: None, ..object.object_ref(&resource) },
            generation: *generation,
            status: S::deserialize(&object.data["status"]).unwrap_or_default(),
            parsed: OnceLock::new(),
        })
    }
}

impl<S> Custom<S> {
    pub fn name(&self) -> &str {
        &self.document.subject.name
    }

    pub fn uid(&self) -> &str {
        self.reference.uid.as_deref().unwrap_or_default()
    }

    /// A ModelDeployment's spec, which is read once however many passes see it.
    pub fn parsed(&self) -> &Result<Parsed, Box<Finding>> {
        self.parsed.get_or_init(|| read_deployment(&self.document).map_err(|problem| problem.finding))
    }
}

/// An object that the policy reads, with what the host reads of it.
#[derive(PartialEq)]
pub(super) struct Passed<T> {
    pub objects: Objects,
    /// The node that a pod is bound to, or whose devices a slice has.
    pub node: Option<String>,
    pub own: Option<Arc<T>>,
}

impl<T> Passed<T> {
    pub fn new(resource: &ApiResource, mut object: DynamicObject, read: fn(&Value) -> Option<T>) -> Option<Self> {
        object.types = Some(TypeMeta { api_version: resource.api_version.clone(), kind: resource.kind.clone() });
        object.metadata.managed_fields = None;
        let value = serde_json::to_value(object).ok()?;
        let objects = berth_input::objects::of(&Document::from_object(&value));
        let objects = objects.inspect_err(|problem| tracing::warn!(%problem, "an object is left out")).ok()?;
        Some(Self {
            objects,
            node: value["spec"]["nodeName"].as_str().map(Into::into),
            own: read(&value).map(Arc::new),
        })
    }
}
