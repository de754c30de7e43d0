//! Digest pins and cosign's key signatures, checked with nothing but the key.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use berth_engine::Digest;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;
use spki::der::DecodePem;
use spki::{ObjectIdentifier, SubjectPublicKeyInfoOwned};

/// What `cosign sign` states. An attestation, such as a failed scan, is signed too but approves nothing.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");

/// What a module has to satisfy before it is compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    pub digest: Option<Digest>,
    /// If there are any, one of them must have signed it.
    pub keys: Vec<PublicKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Untrusted {
    #[error("the policy's digest is {found}, and {pinned} is pinned")]
    Digest { found: Digest, pinned: Digest },
    #[error("the policy has no signature, and a public key is set")]
    Unsigned,
    #[error("no signature of the policy fits a public key: it was changed after signing, or signed with another key")]
    BadSignature,
    #[error("the built-in policy has no signature, and a public key is set")]
    Builtin,
}

impl Trust {
    pub(super) fn check_digest(&self, module: &[u8]) -> Result<(), Untrusted> {
        match self.digest.clone().map(|pinned| (Digest::of(module), pinned)) {
            Some((found, pinned)) if found != pinned => Err(Untrusted::Digest { found, pinned }),
            _ => Ok(()),
        }
    }

    /// The fingerprint of the key that made one of the signatures. `subject` is what a signed statement has to name: the
    /// file's digest, or the artifact's.
    pub(super) fn signer(
        &self,
        module: &[u8],
        subject: &Digest,
        signatures: &[Signature],
    ) -> Result<Digest, Untrusted> {
        let made_by = |signature: &Signature| {
            let message = match &signature.statement {
                Some(statement) if !statement.subjects.contains(subject) => return None,
                Some(statement) => &statement.signed,
                None => module,
            };
            self.keys.iter().find(|key| key.verifies(message, &signature.bytes)).map(PublicKey::fingerprint)
        };
        let failure = if signatures.is_empty() { Untrusted::Unsigned } else { Untrusted::BadSignature };
        signatures.iter().find_map(made_by).ok_or(failure)
    }
}

/// A key in PEM, as in `cosign.pub`: ECDSA on P-256 or P-384, or RSA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    algorithm: ObjectIdentifier,
    bytes: Vec<u8>,
}

impl FromStr for PublicKey {
    type Err = String;

    fn from_str(pem: &str) -> Result<Self, String> {
        let key = SubjectPublicKeyInfoOwned::from_pem(pem.trim())
            .map_err(|_| "it is not a public key in PEM, which starts with `-----BEGIN PUBLIC KEY-----`")?;
        let key = Self { algorithm: key.algorithm.oid, bytes: key.subject_public_key.raw_bytes().into() };
        if key.schemes().is_empty() { Err("it is not an ECDSA P-256, ECDSA P-384 or RSA key".into()) } else { Ok(key) }
    }
}

impl PublicKey {
    pub(super) fn fingerprint(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    fn schemes(&self) -> Vec<&'static dyn VerificationAlgorithm> {
        match (self.algorithm, self.bytes.len()) {
            (ELLIPTIC_CURVE, 65) => vec![&signature::ECDSA_P256_SHA256_ASN1],
            (ELLIPTIC_CURVE, 97) => vec![&signature::ECDSA_P384_SHA384_ASN1, &signature::ECDSA_P384_SHA256_ASN1],
            (RSA, _) => vec![&signature::RSA_PKCS1_2048_8192_SHA256],
            _ => Vec::new(),
        }
    }

    fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        self.schemes()
            .into_iter()
            .any(|scheme| UnparsedPublicKey::new(scheme, &self.bytes).verify(message, signature).is_ok())
    }
}

/// A signature of the module's own bytes, or of a statement about it.
pub(crate) struct Signature {
    bytes: Vec<u8>,
    statement: Option<Statement>,
}

struct Statement {
    signed: Vec<u8>,
    subjects: Vec<Digest>,
}

impl Signature {
    /// The signatures in a Sigstore bundle, one of cosign's older bundles, or bare base64.
    pub fn parse(file: &[u8]) -> Vec<Self> {
        let bundle = serde_json::from_slice(file).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(file).trim()));
        let direct = [&bundle["messageSignature"]["signature"], &bundle["base64Signature"], &bundle];
        let direct = direct.into_iter().filter_map(decoded).map(|bytes| Self { bytes, statement: None });
        let envelope = &bundle["dsseEnvelope"];
        let enveloped = envelope["signatures"].as_array().into_iter().flatten();
        direct.chain(enveloped.filter_map(|signature| Self::in_envelope(envelope, signature))).collect()
    }

    fn in_envelope(envelope: &Value, signature: &Value) -> Option<Self> {
        let (kind, payload) = (envelope["payloadType"].as_str()?, decoded(&envelope["payload"])?);
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let subjects = statement["subject"].as_array().filter(|_| statement["predicateType"] == SIGN_PREDICATE)?;
        let subjects = subjects.iter().filter_map(|subject| digest(&subject["digest"]["sha256"])).collect();
        let signed = [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).into_bytes(), payload].concat();
        Some(Self { bytes: decoded(&signature["sig"])?, statement: Some(Statement { signed, subjects }) })
    }

    /// One layer under cosign's `.sig` tag.
    pub fn of_image(payload: Vec<u8>, signature: &str) -> Option<Self> {
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let subjects = vec![digest(&statement["critical"]["image"]["docker-manifest-digest"])?];
        Some(Self { bytes: decoded(&signature.into())?, statement: Some(Statement { signed: payload, subjects }) })
    }
}

fn decoded(base64: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64.as_str()?).ok()
}

fn digest(text: &Value) -> Option<Digest> {
    text.as_str()?.parse().ok()
}
