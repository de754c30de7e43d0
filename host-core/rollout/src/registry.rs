//! Policies in an OCI registry, in the standard layout for Wasm artifacts.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use berth_engine::{Digest, Module};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OciDescriptor, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;

use super::loader::{MAX_MODULE_BYTES, MAX_SIGNATURE_BYTES, too_large};
use super::trust::Signature;

const LAYER_TYPE: &str = "application/wasm";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const MAX_SIGNATURES: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(120);

/// A tag or a digest in a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    reference: Reference,
    plain_http: bool,
}

impl FromStr for Artifact {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("oci", text));
        // Docker would take a name without a registry to mean Docker Hub, and a mistyped path must not end up there.
        let names_registry =
            rest.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']) || host == "localhost");
        match rest.parse() {
            Ok(reference) if names_registry && matches!(scheme, "oci" | "oci+http") => {
                Ok(Self { reference, plain_http: scheme == "oci+http" })
            }
            _ => Err(format!("`{text}` is not `oci://REGISTRY/NAME:TAG` or `oci://REGISTRY/NAME@sha256:...`")),
        }
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "oci{}://{}", if self.plain_http { "+http" } else { "" }, self.reference)
    }
}

impl Artifact {
    /// Its name without a scheme, as other registry tools take it.
    pub fn reference(&self) -> String {
        self.reference.whole()
    }

    fn at(&self, manifest: &str) -> Self {
        Self { reference: self.reference.clone_with_digest(manifest.into()), plain_http: self.plain_http }
    }

    fn is_on_loopback(&self) -> bool {
        let registry = self.reference.registry();
        let host = registry.rsplit_once(':').map_or(registry, |(host, _port)| host);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }
}

pub(super) struct Pulled {
    pub bytes: Vec<u8>,
    /// The same artifact by its digest.
    pub pinned: Artifact,
    /// What its signatures sign.
    pub manifest: Digest,
    pub signatures: Vec<Signature>,
}

/// Fetches a module, unless it is the one in `held`, and with `signed` its signatures too.
pub(super) fn pull(artifact: &Artifact, held: Option<&Module>, signed: bool) -> anyhow::Result<Pulled> {
    with_registry(artifact, async |registry| {
        let (manifest, digest) = registry.manifest(&artifact.reference).await?;
        let layers: Vec<_> = manifest.layers.iter().filter(|layer| layer.media_type == LAYER_TYPE).collect();
        let [layer] = layers[..] else { bail!("it has {} layers of type {LAYER_TYPE}, not one", layers.len()) };
        let bytes = match held.filter(|module| module.digest().to_string() == layer.digest) {
            Some(module) => module.bytes().into(),
            None => registry.blob(layer, MAX_MODULE_BYTES).await?,
        };
        let (pinned, manifest) = (artifact.at(&digest), digest.parse().map_err(anyhow::Error::msg)?);
        let signatures = if signed { registry.signatures(&pinned, &manifest).await } else { Vec::new() };
        Ok(Pulled { bytes, pinned, manifest, signatures })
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
    let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
    let title = [("org.opencontainers.image.title".into(), "policy.wasm".into())];
    let layers = [ImageLayer::new(module.bytes().to_vec(), LAYER_TYPE.into(), Some(title.into()))];
    let mut manifest = OciImageManifest::build(&layers, &config, None);
    manifest.media_type = Some(oci_client::manifest::OCI_IMAGE_MEDIA_TYPE.into());
    let pushed = with_registry(artifact, async |Registry { client, auth, .. }| {
        client.push(&artifact.reference, &layers, config, &auth, Some(manifest)).await?;
        Ok(artifact.at(&client.fetch_manifest_digest(&artifact.reference, &auth).await?))
    });
    pushed.with_context(|| format!("cannot push to `{artifact}`"))
}

/// Blocks on a thread of its own, so that it does not matter whether the caller has an async runtime.
fn with_registry<T: Send>(
    artifact: &Artifact,
    work: impl AsyncFnOnce(Registry) -> anyhow::Result<T> + Send,
) -> anyhow::Result<T> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let registry = Registry::connect(artifact)?;
        runtime.block_on(async { tokio::time::timeout(TIMEOUT, work(registry)).await.context("it took too long")? })
    };
    std::thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|_| bail!("the registry client panicked"))
}

struct Registry {
    client: Client,
    auth: RegistryAuth,
    repository: Reference,
}

impl Registry {
    fn connect(artifact: &Artifact) -> anyhow::Result<Self> {
        berth_service::install_tls();
        let plain = artifact.plain_http || artifact.is_on_loopback();
        let config = ClientConfig {
            protocol: if plain { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(Duration::from_secs(10)),
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let auth = credentials(artifact.reference.registry())?;
        Ok(Self { client: config.try_into()?, auth, repository: artifact.reference.clone() })
    }

    async fn manifest(&self, reference: &Reference) -> anyhow::Result<(OciImageManifest, String)> {
        match self.client.pull_manifest(reference, &self.auth).await? {
            (OciManifest::Image(manifest), digest) => Ok((manifest, digest)),
            (OciManifest::ImageIndex(_), _) => bail!("it is an index of images, not a Wasm artifact"),
        }
    }

    async fn blob(&self, layer: &OciDescriptor, limit: u64) -> anyhow::Result<Vec<u8>> {
        let size = u64::try_from(layer.size)?;
        ensure!(size <= limit, too_large(limit));
        // A buffer that cannot grow holds the registry to the size that it named, and the client checks the digest.
        let mut bytes = vec![0; size as usize];
        let here = OciDescriptor { urls: None, ..layer.clone() };
        self.client.pull_blob(&self.repository, &here, std::io::Cursor::new(&mut bytes[..])).await?;
        Ok(bytes)
    }

    /// What cosign has stored for an artifact: bundles that refer to it, or its older `.sig` tag. One that cannot be
    /// fetched is as good as absent.
    async fn signatures(&self, artifact: &Artifact, digest: &Digest) -> Vec<Signature> {
        let referrers = self.client.pull_referrers(&artifact.reference, None).await;
        let referrers = referrers.into_iter().flat_map(|index| index.manifests).take(MAX_SIGNATURES);
        let (registry, repository) = (self.repository.registry().into(), self.repository.repository().into());
        let tag = Reference::with_tag(registry, repository, format!("sha256-{}.sig", digest.hex()));
        let mut signatures = Vec::new();
        for reference in referrers.map(|referrer| artifact.at(&referrer.digest).reference).chain([tag]) {
            let layers = self.manifest(&reference).await.into_iter().flat_map(|(manifest, _)| manifest.layers);
            for layer in layers.take(MAX_SIGNATURES) {
                signatures.extend(self.signatures_in(&layer).await.unwrap_or_default());
            }
        }
        signatures
    }

    async fn signatures_in(&self, layer: &OciDescriptor) -> Option<Vec<Signature>> {
        let blob = async || self.blob(layer, MAX_SIGNATURE_BYTES).await.ok();
        if layer.media_type.starts_with(BUNDLE_TYPE) {
            return Some(Signature::parse(&blob().await?));
        }
        let signature = layer.annotations.as_ref()?.get(SIGNATURE_ANNOTATION)?;
        Some(Vec::from_iter(Signature::of_image(blob().await?, signature)))
    }
}

/// What `docker login` stored for the registry, in `$DOCKER_CONFIG` or `~/.docker`, or its credential helper has.
fn credentials(registry: &str) -> anyhow::Result<RegistryAuth> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured};
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        // Registries that hand out identity tokens take one as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token))
        }
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. }) => {
            Ok(RegistryAuth::Anonymous)
        }
        Err(error) => bail!("the Docker credentials for `{registry}` are unusable: {error}"),
    }
}
