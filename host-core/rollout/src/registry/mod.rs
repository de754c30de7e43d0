//! Policies in an OCI registry, in the standard layout for Wasm artifacts.

mod artifact;
mod client;
mod content;
mod signatures;

use std::time::Duration;

use anyhow::{Context, bail};
use berth_engine::{Digest, Module};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use serde_json::json;

pub use self::artifact::Artifact;
use self::client::Client;
use self::content::{Descriptor, MANIFEST_TYPE};
use crate::loader::MAX_MODULE_BYTES;
use crate::{Trust, Untrusted};

const LAYER_TYPE: &str = "application/wasm";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Pulled {
    pub bytes: Vec<u8>,
    /// The same artifact by its digest.
    pub pinned: Artifact,
    /// The key that signed it. None where no key is set.
    pub signer: Option<Result<Digest, Untrusted>>,
}

/// Fetches a module, unless it is the one in `held`, and looks for a signature by one of the trusted keys.
pub(super) fn pull(artifact: &Artifact, held: Option<&Module>, trust: &Trust) -> anyhow::Result<Pulled> {
    with_client(artifact, "pull", async |client| {
        let (manifest, digest) =
            client.manifest(&artifact.version()).await?.context("the registry does not have it")?;
        let mut layers = manifest.layers;
        // An index lists a manifest for each platform.
        for listed in manifest.manifests.iter().filter(|listed| listed.may_be_wasm()) {
            layers.extend(client.manifest(&listed.digest).await?.into_iter().flat_map(|(inner, _)| inner.layers));
        }
        layers.retain(|layer| layer.media_type == LAYER_TYPE);
        layers.dedup_by(|one, other| one.digest == other.digest);
        let [layer] = &layers[..] else { bail!("it has {} layers of type {LAYER_TYPE}, not one", layers.len()) };
        let bytes = match held.filter(|module| module.digest().to_string() == layer.digest) {
            Some(module) => module.bytes().into(),
            None => client.blob(layer, MAX_MODULE_BYTES).await?.context("the registry does not have its module")?,
        };
        let signer = match trust.keys[..] {
            [] => None,
            _ => Some(signatures::find(client, &digest, |found| trust.signer(&bytes, &digest, found)).await?),
        };
        Ok(Pulled { bytes, pinned: artifact.at(digest), signer })
    })
}

/// Uploads a module, and returns the artifact by its digest, which is what to sign.
pub fn push(artifact: &Artifact, module: &Module) -> anyhow::Result<Artifact> {
    // A fixed time gives one module one digest, so its signatures hold when it is pushed again.
    let config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [module.digest()],
        "component": {"exports": module.interfaces(), "imports": []},
    });
    let pushed = with_client(artifact, "pull,push", async |client| {
        let config = upload(client, CONFIG_TYPE, config.to_string().as_bytes()).await?;
        let mut layer = upload(client, LAYER_TYPE, module.bytes()).await?;
        layer.annotations.insert("org.opencontainers.image.title".into(), "policy.wasm".into());
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": [layer]});
        let request = client.request(Method::PUT, &format!("manifests/{}", artifact.version()))?;
        let request = request.header(CONTENT_TYPE, MANIFEST_TYPE).body(manifest.to_string());
        client.send(request).await?.context("the registry has no such repository")?;
        Ok(artifact.at(Digest::of(manifest.to_string().as_bytes())))
    });
    pushed.with_context(|| format!("cannot push to `{artifact}`"))
}

async fn upload(client: &mut Client, media_type: &str, bytes: &[u8]) -> anyhow::Result<Descriptor> {
    let digest = Digest::of(bytes).to_string();
    let start = client.request(Method::POST, "blobs/uploads/")?.header("content-length", 0);
    let started = client.send(start).await?.context("the registry has no such repository")?;
    let location = started.headers().get(LOCATION).context("the registry gave no place to upload to")?;
    let request = client.request(Method::PUT, started.url().join(location.to_str()?)?.as_str())?;
    let request = request.query(&[("digest", &digest)]).header(CONTENT_TYPE, "application/octet-stream");
    client.send(request.body(bytes.to_vec())).await?.context("the registry dropped the upload")?;
    Ok(Descriptor { media_type: media_type.into(), digest, size: bytes.len() as u64, ..Descriptor::default() })
}

/// Blocks on a thread of its own, so that it does not matter whether the caller has an async runtime.
fn with_client<T: Send>(
    artifact: &Artifact,
    actions: &str,
    work: impl AsyncFnOnce(&mut Client) -> anyhow::Result<T> + Send,
) -> anyhow::Result<T> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut client = Client::new(artifact, actions)?;
        runtime.block_on(async { tokio::time::timeout(TIMEOUT, work(&mut client)).await.context("it took too long")? })
    };
    std::thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|_| bail!("the registry client panicked"))
}
