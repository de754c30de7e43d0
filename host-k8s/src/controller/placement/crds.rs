//! The definitions of Modelplane's three kinds, for clusters that do not run Modelplane.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::ResourceExt;
use kube::api::{ApiResource, GroupVersionKind};
use kube::core::schema::{OptionalEnum, OptionalIntOrString, StructuralSchemaRewriter};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::status::{ClassStatus, ClusterStatus};
use crate::modelplane::status::DeploymentStatus;
use crate::modelplane::{ClassSpec, ClusterSpec, DeploymentSpec, GROUP};

const VERSION: &str = "v1alpha1";
/// Tells Berth's definitions from Modelplane's own.
const MARK: &str = "berth.dev/definition";

pub(super) struct Kind {
    pub name: &'static str,
    plural: &'static str,
    short_name: &'static str,
}

pub(super) const CLASS: Kind = Kind { name: "InferenceClass", plural: "inferenceclasses", short_name: "icl" };
pub(super) const CLUSTER: Kind = Kind { name: "InferenceCluster", plural: "inferenceclusters", short_name: "ic" };
pub(super) const DEPLOYMENT: Kind = Kind { name: "ModelDeployment", plural: "modeldeployments", short_name: "md" };

pub(in crate::controller) fn crds() -> serde_json::Result<[CustomResourceDefinition; 3]> {
    let column = |name: &str, kind: &str, path: &str| json!({ "name": name, "type": kind, "jsonPath": path });
    let condition = |kind: &str, field: &str| format!(".status.conditions[?(@.type==\"{kind}\")].{field}");
    let holds = |kind: &str| column(kind, "string", &condition(kind, "status"));
    let count = |name: &str| column(name, "integer", &format!(".status.replicas.{}", name.to_lowercase()));
    let age = column("Age", "date", ".metadata.creationTimestamp");
    let class = json!({ "additionalPrinterColumns": [holds("Valid"), holds("AsDeclared"), age] });
    let cluster = json!({ "additionalPrinterColumns": [holds("Local"), holds("Valid"), age] });
    let state = column("State", "string", &condition("Ready", "reason"));
    let scale = json!({
        "specReplicasPath": ".spec.replicas",
        "statusReplicasPath": ".status.replicas.placed",
        "labelSelectorPath": ".status.selector",
    });
    let deployment = json!({
        "additionalPrinterColumns": [count("Wanted"), count("Placed"), count("Bound"), count("Ready"), state, age],
        "subresources": { "scale": scale },
    });
    Ok([
        CLASS.definition::<ClassSpec, ClassStatus>("Cluster", class)?,
        CLUSTER.definition::<ClusterSpec, ClusterStatus>("Cluster", cluster)?,
        DEPLOYMENT.definition::<DeploymentSpec, DeploymentStatus>("Namespaced", deployment)?,
    ])
}

/// Whether a definition is one of [`crds`]. Crossplane owns the ones that it makes for Modelplane.
pub(super) fn is_ours(definition: &CustomResourceDefinition) -> bool {
    definition.labels().contains_key(MARK) && definition.owner_references().is_empty()
}

impl Kind {
    pub fn resource(&self) -> ApiResource {
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, VERSION, self.name), self.plural)
    }

    pub fn definition_name(&self) -> String {
        format!("{}.{GROUP}", self.plural)
    }

    fn definition<Spec: JsonSchema, Status: JsonSchema>(
        &self,
        scope: &str,
        mut version: Value,
    ) -> serde_json::Result<CustomResourceDefinition> {
        let (spec, status) = (schema::<Spec>(), schema::<Status>());
        version["name"] = VERSION.into();
        (version["served"], version["storage"]) = (true.into(), true.into());
        version["subresources"]["status"] = json!({});
        version["schema"]["openAPIV3Schema"] = json!({
            "type": "object",
            "description": spec["description"],
            "required": ["spec"],
            "properties": { "spec": spec, "status": status },
        });
        let names = json!({
            "kind": self.name,
            "plural": self.plural,
            "singular": self.name.to_lowercase(),
            "shortNames": [self.short_name],
            "categories": ["berth"],
        });
        serde_json::from_value(json!({
            "metadata": { "name": self.definition_name(), "labels": { MARK: "true" } },
            "spec": { "group": GROUP, "scope": scope, "names": names, "versions": [version] },
        }))
    }
}

/// A type's schema in the structural form that the API server demands.
fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let structural = settings
        .with_transform(StructuralSchemaRewriter)
        .with_transform(OptionalEnum)
        .with_transform(OptionalIntOrString);
    // The API server warns about formats that it does not know.
    let signed = RecursiveTransform(|schema: &mut Schema| {
        if let Some(format) = schema.get_mut("format").filter(|format| **format == "uint32") {
            *format = "int64".into();
        }
    });
    let mut schema = structural.with_transform(signed).into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
