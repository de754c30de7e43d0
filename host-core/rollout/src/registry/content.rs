//! Manifests, blobs and referrers, each checked against its digest.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use berth_engine::Digest;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LINK};
use reqwest::{Method, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::client::{Client, MAX_JSON_BYTES, read};
use crate::loader::too_large;

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const DOCKER_TYPES: &str =
    "application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const MAX_REFERRERS: usize = 10_000;

/// A manifest, which has layers, or an index, which lists manifests.
#[derive(Deserialize)]
pub struct Manifest {
    #[serde(default, deserialize_with = "or_empty")]
    pub layers: Vec<Descriptor>,
    #[serde(default, deserialize_with = "or_empty")]
    pub manifests: Vec<Descriptor>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing)]
    pub artifact_type: String,
    #[serde(skip_serializing)]
    pub platform: Value,
}

impl Descriptor {
    pub fn may_be_wasm(&self) -> bool {
        self.platform["architecture"].as_str().is_none_or(|name| name.is_empty() || name.starts_with("wasm"))
    }
}

/// Go writes an empty list as `null`.
fn or_empty<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Vec<Descriptor>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}

impl Client {
    /// The manifest under a tag or a digest, and its digest.
    pub async fn manifest(&mut self, version: &str) -> anyhow::Result<Option<(Manifest, Digest)>> {
        let expected = version.contains(':').then(|| parse_digest(version)).transpose()?;
        let request = self.request(Method::GET, &format!("manifests/{version}"))?;
        let request = request.header(ACCEPT, [MANIFEST_TYPE, INDEX_TYPE, DOCKER_TYPES].join(", "));
        let Some(response) = self.send(request).await? else { return Ok(None) };
        let bytes = read(response, MAX_JSON_BYTES).await.context("cannot read the manifest")?;
        let digest = Digest::of(&bytes);
        ensure!(expected.is_none_or(|expected| expected == digest), "the manifest {version} came with other contents");
        Ok(Some((serde_json::from_slice(&bytes).context("the manifest is not valid")?, digest)))
    }

    pub async fn blob(&mut self, layer: &Descriptor, limit: u64) -> anyhow::Result<Option<Vec<u8>>> {
        ensure!(layer.size <= limit, too_large(limit));
        let digest = parse_digest(&layer.digest)?;
        let Some(response) = self.send(self.request(Method::GET, &format!("blobs/{digest}"))?).await? else {
            return Ok(None);
        };
        let bytes = read(response, limit).await?;
        ensure!(Digest::of(&bytes) == digest, "the layer {digest} came with other contents");
        Ok(Some(bytes))
    }

    /// The manifests that refer to `subject`. A registry without the referrers API has them in an index under a tag.
    pub async fn referrers(&mut self, subject: &Digest) -> anyhow::Result<Vec<Descriptor>> {
        let (mut referrers, mut next) = (Vec::new(), Some(format!("referrers/{subject}")));
        while let Some(path) = next {
            let page = self.send(self.request(Method::GET, &path)?.header(ACCEPT, INDEX_TYPE)).await?;
            let is_index = |page: &Response| {
                page.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(INDEX_TYPE.as_bytes()))
            };
            let Some(page) = page.filter(is_index) else {
                let index = self.manifest(&format!("sha256-{}", subject.hex())).await?;
                referrers.extend(index.into_iter().flat_map(|(index, _)| index.manifests));
                break;
            };
            next = next_page(&page);
            referrers.extend(serde_json::from_slice::<Manifest>(&read(page, MAX_JSON_BYTES).await?)?.manifests);
            ensure!(referrers.len() <= MAX_REFERRERS, "more than {MAX_REFERRERS} artifacts refer to it");
        }
        Ok(referrers)
    }
}

fn next_page(page: &Response) -> Option<String> {
    let (link, _) = page.headers().get(LINK)?.to_str().ok()?.strip_prefix('<')?.split_once('>')?;
    page.url().join(link).ok().map(String::from)
}

fn parse_digest(text: &str) -> anyhow::Result<Digest> {
    text.parse().map_err(anyhow::Error::msg)
}
