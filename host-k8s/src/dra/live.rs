//! Listing a cluster's objects. Nothing here writes.

use anyhow::{Context, bail};
use berth_engine::types::Finding;
use berth_input::Document;
use berth_input::objects::{DRA, KINDS};
use futures::future::try_join_all;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta};
use kube::{Client, Error};

const PAGE: u32 = 500;
/// The versions under which releases serve DeviceTaintRules, newest first.
const RULE_VERSIONS: [&str; 3] = ["v1", "v1beta2", "v1alpha3"];
const HARDWARE: [&str; 3] = ["DeviceClass", "ResourceSlice", "Node"];
const NAMESPACED: [&str; 3] = ["Pod", "ResourceClaim", "ResourceClaimTemplate"];

/// What a user may see of a cluster.
#[derive(Default)]
pub struct Listing {
    pub documents: Vec<Document>,
    /// The kinds that the user may not list in all namespaces.
    pub unlisted: Vec<String>,
    /// Names the rights that are missing.
    pub warning: Option<Finding>,
    /// The API server's, such as `v1.34.3`.
    pub version: String,
}

/// All that bears on where a pod fits. A kind that is closed to the user is listed in `namespace` alone, or left out.
pub async fn list_cluster(client: &Client, namespace: &str) -> anyhow::Result<Listing> {
    list_kinds(client, |_| true, Some(namespace)).await
}

/// The nodes, slices and device classes.
pub async fn list_hardware(client: &Client) -> anyhow::Result<Listing> {
    list_kinds(client, |kind| HARDWARE.contains(&kind), None).await
}

/// The objects of some kinds, given as group, version and kind. One that is not served has none, and one that is closed
/// to the user is among the unlisted.
pub async fn list_others(client: &Client, kinds: &[(&str, &str, &str)]) -> anyhow::Result<Listing> {
    let mut listing = Listing::default();
    for &(group, version, kind) in kinds {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let probe = Api::<DynamicObject>::all_with(client.clone(), &resource)
            .list_metadata(&ListParams::default().limit(1))
            .await;
        if !matches!(probe, Err(Error::Api(status)) if status.code == 404) {
            match list(client, &resource, None).await? {
                Ok(documents) => listing.documents.extend(documents),
                Err(_) => listing.unlisted.push(kind.into()),
            }
        }
    }
    Ok(listing)
}

/// Without a `namespace` to fall back on, a kind that is closed to the user is an error.
async fn list_kinds(client: &Client, is_wanted: fn(&str) -> bool, namespace: Option<&str>) -> anyhow::Result<Listing> {
    let version = client.apiserver_version().await.context("cannot reach the cluster")?.git_version;
    let mut resources = Vec::new();
    for (group, kind) in KINDS.into_iter().filter(|(_, kind)| is_wanted(kind)) {
        let served = if kind == "DeviceTaintRule" { rule_version(client).await? } else { Some("v1") };
        resources.extend(served.map(|version| ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))));
    }
    let lists = try_join_all(resources.iter().map(|resource| list(client, resource, None))).await?;

    let (mut listing, mut closed, mut refusal) = (Listing { version, ..Listing::default() }, Vec::new(), None);
    for (resource, listed) in resources.iter().zip(lists) {
        let listed = match listed {
            Ok(documents) => Ok(documents),
            Err(message) => {
                refusal.get_or_insert(format!("cannot list {}: {message}", resource.plural));
                listing.unlisted.push(resource.kind.clone());
                closed.push(format!("`{}`", [&*resource.plural, &resource.group].join(".").trim_end_matches('.')));
                match namespace.filter(|_| NAMESPACED.contains(&resource.kind.as_str())) {
                    Some(namespace) => list(client, resource, Some(namespace)).await?,
                    None => Err(message),
                }
            }
        };
        listing.documents.extend(listed.unwrap_or_default());
    }
    if let Some(refusal) = refusal {
        if namespace.is_none() || listing.documents.is_empty() {
            bail!("{refusal}");
        }
        let warning =
            Finding::warning("forbidden", format!("this user may not `list` {} across the cluster", closed.join(", ")));
        listing.warning = Some(warning.with_help("the ClusterRole `berth-reader` has every right that `--live` needs"));
    }
    Ok(listing)
}

/// Every user may ask what is served, while a refusal to list does not tell whether the kind exists.
async fn rule_version(client: &Client) -> anyhow::Result<Option<&'static str>> {
    for version in RULE_VERSIONS {
        match client.list_api_group_resources(&format!("{DRA}/{version}")).await {
            Ok(served) if served.resources.iter().any(|it| it.kind == "DeviceTaintRule") => return Ok(Some(version)),
            Ok(_) => {}
            Err(Error::Api(status)) if status.code == 404 => {}
            Err(error) => return Err(error).context("cannot ask which kinds the cluster serves"),
        }
    }
    Ok(None)
}

/// The inner error is the API server's refusal. Objects stay untyped, since a typed one would drop the fields of a newer
/// Kubernetes without a word.
async fn list(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
) -> anyhow::Result<Result<Vec<Document>, String>> {
    let api = match namespace {
        Some(namespace) => Api::<DynamicObject>::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    };
    let ApiResource { api_version, kind, plural, .. } = resource;
    let mut documents = Vec::new();
    let mut page = ListParams::default().limit(PAGE);
    loop {
        let list = match api.list(&page).await {
            Err(Error::Api(status)) if status.code == 403 => return Ok(Err(status.message)),
            Err(Error::Api(status)) if status.code == 404 => {
                bail!("the cluster does not serve `{api_version}`, which came with Kubernetes 1.34")
            }
            Err(Error::Api(status)) => bail!("cannot list {plural}: {}", status.message),
            other => other.with_context(|| format!("cannot list {plural}"))?,
        };
        documents.extend(list.items.into_iter().map(|mut object| {
            object.types = Some(TypeMeta { api_version: api_version.clone(), kind: kind.clone() });
            object.metadata.managed_fields = None;
            Document::from_object(&object)
        }));
        match list.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => page = page.continue_token(&token),
            None => return Ok(Ok(documents)),
        }
    }
}
