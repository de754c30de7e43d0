//! The one door for the controller's writes, where they are logged, counted and, in a dry run, left out.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime};
use kube::Api;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use kube::runtime::events::EventType;
use serde::Serialize;
use serde_json::json;

use super::{Controller, MANAGER, conditions};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The API server's limit for an Event's note.
const NOTE_BYTES: usize = 1024;
const NAME_BYTES: usize = 56;

impl Controller {
    /// Sends `request`, which is to `verb` the `object`. In a dry run it is only logged, and the result is None.
    pub async fn write<T>(
        &self,
        verb: &'static str,
        object: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> anyhow::Result<Option<T>> {
        if self.options.dry_run {
            tracing::info!(verb, object, "would write");
            return Ok(None);
        }
        self.writes.get_or_create(&[("verb", verb)]).inc();
        let failed = || format!("cannot {verb} {object}");
        let written = tokio::time::timeout(TIMEOUT, request).await.with_context(failed)?.with_context(failed)?;
        tracing::info!(verb, object, "wrote");
        Ok(Some(written))
    }

    /// Replaces the status of a custom resource. The caller has seen that it differs.
    pub async fn write_status(
        &self,
        api: &Api<DynamicObject>,
        object: &ObjectReference,
        status: &impl Serialize,
    ) -> anyhow::Result<Option<DynamicObject>> {
        // With the uid, this cannot land on a namesake made since.
        let metadata = json!({"name": object.name, "uid": object.uid});
        let body =
            json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": metadata, "status": status});
        let (name, params) = (object.name.as_deref().unwrap_or_default(), PatchParams::apply(MANAGER).force());
        let what = format!("the status of {}", describe(object));
        self.write("apply", &what, api.patch_status(name, &params, &Patch::Apply(body))).await
    }

    /// Publishes an Event for each condition whose status or reason is new. A false condition is a warning.
    pub async fn announce(&self, object: &ObjectReference, before: &[Condition], after: &[Condition]) {
        for condition in after.iter().filter(|condition| conditions::is_news(condition, before)) {
            let kind = if condition.status == "False" { EventType::Warning } else { EventType::Normal };
            self.event(object, kind, &condition.reason, &condition.message).await;
        }
    }

    /// Publishes an Event. One that is lost is not worth failing a pass for.
    pub async fn event(&self, object: &ObjectReference, kind: EventType, reason: &str, note: &str) {
        // An Event's name has the same limit as its object's, so the server makes one up from the start of that.
        let stem = object.name.as_deref().unwrap_or_default();
        let stem = stem[..stem.floor_char_boundary(NAME_BYTES)].trim_end_matches(['-', '.']);
        let event = Event {
            metadata: ObjectMeta { generate_name: Some(format!("{stem}-")), ..ObjectMeta::default() },
            event_time: Some(MicroTime(jiff::Timestamp::now())),
            type_: Some(if kind == EventType::Warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            note: Some(conditions::clipped(note, NOTE_BYTES)),
            action: Some("Reconcile".into()),
            regarding: Some(object.clone()),
            reporting_controller: Some(MANAGER.into()),
            reporting_instance: Some(MANAGER.into()),
            ..Event::default()
        };
        let events = Api::namespaced(self.client.clone(), object.namespace.as_deref().unwrap_or("default"));
        let what = format!("an Event for {}", describe(object));
        if let Err(error) = self.write("create", &what, events.create(&PostParams::default(), &event)).await {
            tracing::warn!("{error:#}");
        }
    }
}

fn describe(object: &ObjectReference) -> String {
    let namespace = object.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{} {namespace}{}", object.kind.as_deref().unwrap_or_default(), object.name.as_deref().unwrap_or_default())
}
