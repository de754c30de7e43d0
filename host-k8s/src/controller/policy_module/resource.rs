//! The PolicyModule resource, and what one asks of the rollout.

use anyhow::{Context, anyhow, ensure};
use berth_engine::Digest;
use berth_rollout::{Approvals, PolicySource, Settings, Spec, Status, Trust};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const DIGEST_PATTERN: &str = "^sha256:[0-9a-f]{64}$";

/// The policy that the controller runs. The oldest PolicyModule of each mode counts.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "berth.dev",
    version = "v1alpha1",
    kind = "PolicyModule",
    doc = "Sets the WebAssembly policy that makes Berth's decisions.",
    category = "berth",
    status = "PolicyModuleStatus",
    derive = "PartialEq",
    printcolumn = r#"{"name": "Mode", "type": "string", "jsonPath": ".spec.mode"}"#,
    printcolumn = r#"{"name": "State", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Active", "type": "string", "jsonPath": ".status.active.revision"}"#,
    printcolumn = r#"{"name": "Source", "type": "string", "jsonPath": ".spec.source", "priority": 1}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct PolicyModuleSpec {
    /// `builtin`, a path in the controller's pod, `oci://REGISTRY/NAME:TAG` or `oci://REGISTRY/NAME@sha256:...`.
    #[serde(default = "builtin")]
    #[schemars(length(min = 1))]
    pub source: String,
    /// The policy's settings, which it validates. The built-in policy takes rules in CEL: `refuse`, `prefer`, `features` and `blockName`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_mapping")]
    pub settings: Map<String, Value>,
    /// `Enforce` applies the policy's answers. `Shadow` only compares them with the active policy's.
    #[serde(default)]
    pub mode: Mode,
    /// Take only the module with this SHA-256.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DIGEST_PATTERN))]
    pub digest: Option<String>,
    /// Take only a module that cosign signed with one of these keys, each in PEM.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub public_keys: Vec<String>,
    /// The revision that may become active although it takes away nodes, features or replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DIGEST_PATTERN))]
    pub approved: Option<String>,
    /// The revision that gives way to the previous policy, and is not taken up again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DIGEST_PATTERN))]
    pub rolled_back: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Enforce,
    Shadow,
}

/// Which policy is active, and what became of the one on offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyModuleStatus {
    #[serde(flatten)]
    pub rollout: Status,
    /// `Ready` is true while the policy on offer runs in the mode asked for.
    #[serde(default)]
    pub conditions: Vec<Condition>,
}

fn builtin() -> String {
    PolicySource::Builtin.to_string()
}

fn any_mapping(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

impl PolicyModuleSpec {
    /// What the controller's `flags` trust can be narrowed from here, and never widened.
    pub(super) fn policy(&self, flags: &Spec) -> anyhow::Result<Spec> {
        let keys = self
            .public_keys
            .iter()
            .enumerate()
            .map(|(index, pem)| pem.parse().map_err(|error| anyhow!("spec.publicKeys[{index}]: {error}")));
        let mut keys = keys.collect::<anyhow::Result<Vec<_>>>()?;
        let source = self.source.parse().map_err(anyhow::Error::msg).context("spec.source")?;
        if !flags.trust.keys.is_empty() {
            let started = "the controller was started with `--policy-key`";
            let are_known = keys.iter().all(|key| flags.trust.keys.contains(key));
            ensure!(are_known, "spec.publicKeys: {started}, and takes no other key");
            ensure!(
                source != PolicySource::Builtin,
                "spec.source: {started}, and the built-in policy has no signature"
            );
            keys = if keys.is_empty() { flags.trust.keys.clone() } else { keys };
        }
        let mut digest = digest(&self.digest);
        // A shadow is there to try another module, and is never applied.
        if let Some(pinned) = flags.trust.digest.as_ref().filter(|_| self.mode == Mode::Enforce) {
            let own = digest.get_or_insert_with(|| pinned.clone());
            ensure!(own == pinned, "spec.digest: the controller was started with `--policy-digest {pinned}`");
        }
        Ok(Spec { source, settings: Settings::Given(self.settings.clone()), trust: Trust { digest, keys } })
    }

    pub(super) fn approvals(&self) -> Approvals {
        Approvals { approved: digest(&self.approved), rolled_back: digest(&self.rolled_back) }
    }
}

/// The schema has checked the text.
fn digest(text: &Option<String>) -> Option<Digest> {
    text.as_ref()?.parse().ok()
}
