//! Finding what cosign has stored for an artifact: bundles that refer to it, or its older `.sig` tag.

use berth_engine::Digest;

use super::client::Client;
use crate::Untrusted;
use crate::loader::MAX_SIGNATURE_BYTES;
use crate::trust::Signature;

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";

/// Looks until `signer` accepts a signature. If none is accepted and some place could not be read, that is an error:
/// the signature may be there.
pub async fn find(
    client: &mut Client,
    subject: &Digest,
    signer: impl Fn(&[Signature]) -> Result<Digest, Untrusted>,
) -> anyhow::Result<Result<Digest, Untrusted>> {
    let (mut referrers, mut unread) = match client.referrers(subject).await {
        Ok(referrers) => (referrers, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    // The others are tried too, since some clients list a bundle without its type.
    referrers.sort_by_key(|referrer| !referrer.artifact_type.starts_with(BUNDLE_TYPE));
    let places = referrers.into_iter().map(|referrer| referrer.digest).filter(|digest| digest.starts_with("sha256:"));
    let mut verdict = Untrusted::Unsigned;
    for place in [format!("sha256-{}.sig", subject.hex())].into_iter().chain(places) {
        match signatures_at(client, &place).await.map(|found| signer(&found)) {
            Ok(Ok(key)) => return Ok(Ok(key)),
            Ok(Err(Untrusted::Unsigned)) => {}
            Ok(Err(untrusted)) => verdict = untrusted,
            Err(error) => unread = unread.or(Some(error)),
        }
    }
    unread.map_or(Ok(Err(verdict)), |error| Err(error.context("cannot read its signatures")))
}

async fn signatures_at(client: &mut Client, version: &str) -> anyhow::Result<Vec<Signature>> {
    let mut signatures = Vec::new();
    let layers = client.manifest(version).await?.into_iter().flat_map(|(manifest, _)| manifest.layers);
    for layer in layers.filter(|layer| layer.size <= MAX_SIGNATURE_BYTES) {
        let signature = layer.annotations.get(SIGNATURE_ANNOTATION);
        if signature.is_none() && !layer.media_type.starts_with(BUNDLE_TYPE) {
            continue;
        }
        match (client.blob(&layer, MAX_SIGNATURE_BYTES).await?, signature) {
            (Some(payload), Some(signature)) => signatures.extend(Signature::of_image(payload, signature)),
            (Some(bundle), None) => signatures.extend(Signature::parse(&bundle)),
            (None, _) => {}
        }
    }
    Ok(signatures)
}
