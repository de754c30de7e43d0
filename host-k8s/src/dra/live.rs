//! Reading the objects behind an inventory from the current cluster. Nothing here writes.

use anyhow::{Context, bail};
use berth_input::Document;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta};
use kube::{Client, Error};

use super::GROUP;

const PAGE: u32 = 500;
const KINDS: [(&str, &str); 5] = [
    (GROUP, "DeviceClass"),
    (GROUP, "ResourceSlice"),
    (GROUP, "ResourceClaim"),
    (GROUP, "ResourceClaimTemplate"),
    ("", "Node"),
];

/// The device classes, slices, claims, templates and nodes of a cluster.
pub async fn list_cluster(client: &Client) -> anyhow::Result<Vec<Document>> {
    let lists =
        KINDS.map(|(group, kind)| list(client, ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))));
    Ok(futures::future::try_join_all(lists).await?.concat())
}

/// Objects stay untyped, since a typed one would drop the fields of a newer Kubernetes without a word.
async fn list(client: &Client, resource: ApiResource) -> anyhow::Result<Vec<Document>> {
    let api = Api::<DynamicObject>::all_with(client.clone(), &resource);
    let ApiResource { api_version, kind, plural, .. } = resource;
    let mut documents = Vec::new();
    let mut page = ListParams::default().limit(PAGE);
    loop {
        let list = match api.list(&page).await {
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
            None => return Ok(documents),
        }
    }
}
