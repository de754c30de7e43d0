//! From what the operator names to a policy that is fetched, trusted, compiled and content with its settings.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use berth_engine::types::Finding;
use berth_engine::{CONTRACT, Compiler, Digest, Module, Policy};

use super::trust::Signature;
use crate::{PolicySource, Settings, Trust, Version, registry};
use berth_checks::Failure;

pub(super) const MAX_MODULE_BYTES: u64 = 32 << 20;
pub(super) const MAX_SIGNATURE_BYTES: u64 = 1 << 20;
/// What follows a module's file name in the names of its signatures.
const SIGNATURE_SUFFIXES: [&str; 3] = [".sigstore.json", ".bundle", ".sig"];

/// The policy that an operator asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub source: PolicySource,
    pub settings: Settings,
    pub trust: Trust,
}

impl Spec {
    /// The files whose change may make it another policy.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let PolicySource::File(module) = &self.source {
            files.extend(signature_files(module).chain([module.clone()]));
        }
        if let Settings::File(settings) = &self.settings {
            files.push(settings.clone());
        }
        files
    }
}

/// A policy that is fit to be tried.
#[derive(Clone)]
pub struct Candidate {
    pub policy: Policy,
    /// Where to get this very module again, as far as its source can say.
    pub source: PolicySource,
    /// The fingerprint of the key that signed the module, if one was asked for.
    pub signer: Option<Digest>,
    /// What the policy remarked on its settings.
    pub warnings: Vec<Finding>,
}

impl Candidate {
    pub fn version(&self) -> Version {
        Version {
            source: self.source.to_string(),
            digest: self.policy.digest().to_string(),
            settings: self.policy.settings().into(),
            revision: self.policy.revision().to_string(),
            contract: Some(CONTRACT.into()),
        }
    }
}

/// A module that is trusted and compiled.
pub struct Fetched {
    pub module: Module,
    /// Names it exactly, as far as its source can.
    pub source: PolicySource,
    signer: Option<Digest>,
}

impl Fetched {
    pub(super) fn with_settings(self, settings: &str) -> Candidate {
        let Self { module, source, signer } = self;
        Candidate { policy: Policy::new(module, settings), source, signer, warnings: Vec::new() }
    }
}

/// Marks an error as the source's being out of reach, which says nothing against the policy.
#[derive(Debug, thiserror::Error)]
#[error("cannot fetch the policy `{0}`")]
pub struct Unreachable(String);

pub struct Loader {
    compiler: Compiler,
    builtin: &'static [u8],
    /// Called on a cache miss. Its value lives while the compiler runs.
    while_compiling: fn() -> Box<dyn std::any::Any>,
}

impl Loader {
    pub fn new(compiler: Compiler, builtin: &'static [u8], while_compiling: fn() -> Box<dyn std::any::Any>) -> Self {
        Self { compiler, builtin, while_compiling }
    }

    /// Blocks. `held` is a module that need not be fetched or compiled again if the source still has it.
    pub fn load(&self, spec: &Spec, held: Option<&Module>) -> anyhow::Result<Candidate> {
        let settings = spec.settings.text()?;
        let candidate = self.module(&spec.source, &spec.trust, held)?.with_settings(&settings);
        let mut validated = candidate.policy.validate().map_err(Failure::from);
        if let (Err(Failure::Refused(findings)), PolicySource::Builtin) = (&mut validated, &spec.source) {
            let help = "these settings went to the built-in policy, which takes `refuse`, `prefer`, `features` and \
                `blockName`; write them as such rules, or name the policy that they are for";
            let unknown = findings.iter_mut().filter(|finding| finding.code == "invalid-settings");
            unknown.for_each(|finding| _ = finding.help.get_or_insert_with(|| help.into()));
        }
        Ok(Candidate { warnings: validated?, ..candidate })
    }

    /// The module alone. Nothing is compiled before it is trusted.
    pub fn module(&self, source: &PolicySource, trust: &Trust, held: Option<&Module>) -> anyhow::Result<Fetched> {
        let unreachable = || Unreachable(source.to_string());
        let (bytes, exact, signer) = match source {
            // It came with this program, and needs no more trust than that.
            PolicySource::Builtin => (Cow::Borrowed(self.builtin), PolicySource::Builtin, None),
            PolicySource::File(path) => {
                ensure!(
                    !path.is_dir(),
                    "`{}` is a folder; `berth policy build` makes a crate into a policy",
                    path.display()
                );
                let bytes = read_file(path, MAX_MODULE_BYTES).with_context(unreachable)?;
                let signer = (!trust.keys.is_empty()).then(|| {
                    let files = signature_files(path).filter_map(|file| read_file(&file, MAX_SIGNATURE_BYTES).ok());
                    let signatures: Vec<_> = files.flat_map(|file| Signature::parse(&file)).collect();
                    trust.signer(&bytes, &Digest::of(&bytes), &signatures)
                });
                (bytes.into(), source.clone(), signer)
            }
            PolicySource::Registry(artifact) => {
                let pulled = registry::pull(artifact, held, trust).with_context(unreachable)?;
                (pulled.bytes.into(), PolicySource::Registry(pulled.pinned), pulled.signer)
            }
        };
        let signer = signer.transpose()?;
        trust.check_digest(&bytes)?;
        let module = match held.filter(|module| module.bytes() == &*bytes) {
            Some(module) => module.clone(),
            None => self.compiler.load(&bytes, self.while_compiling)?,
        };
        Ok(Fetched { module, source: exact, signer })
    }
}

fn signature_files(module: &Path) -> impl Iterator<Item = PathBuf> {
    SIGNATURE_SUFFIXES.into_iter().map(|suffix| [module.as_os_str(), suffix.as_ref()].join("".as_ref()).into())
}

fn read_file(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, too_large(limit));
    Ok(bytes)
}

pub(super) fn too_large(limit: u64) -> String {
    format!("it is larger than the limit of {} MiB", limit >> 20)
}
