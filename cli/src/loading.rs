//! The flags that choose a policy, and the loader that knows the built-in one.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use berth_decider::journal::Journal;
use berth_engine::{Compiler, Digest, Embedded};
use berth_rollout::{Loader, PolicySource, Settings, Spec, Trust};
use indicatif::{ProgressBar, ProgressFinish};

use crate::component;

static STANDARD_POLICY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/standard.wasm"));
static STANDARD_MACHINE_CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/standard.compiled"));

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The policy: `builtin`, a file, or oci://REGISTRY/NAME:TAG [default: builtin]
    #[arg(id = "policy", long, global = true, env = "BERTH_POLICY", value_name = "SOURCE")]
    pub source: Option<PolicySource>,
    /// The policy's settings, such as its rules: a YAML or JSON file, or a mapping in braces
    #[arg(long, global = true, env = "BERTH_POLICY_SETTINGS", value_name = "SETTINGS")]
    pub policy_settings: Option<String>,
    /// Take only the module with this SHA-256
    #[arg(long, global = true, env = "BERTH_POLICY_DIGEST", value_name = "DIGEST")]
    policy_digest: Option<Digest>,
    /// Take only a module that cosign signed with this public key; may be repeated
    #[arg(long, global = true, env = "BERTH_POLICY_KEY", value_name = "FILE")]
    policy_key: Vec<PathBuf>,
    /// Record each decision in this folder, for `berth replay` and `berth policy diff`
    #[arg(long, global = true, env = "BERTH_JOURNAL", value_name = "FOLDER")]
    journal: Option<PathBuf>,
    /// The journal's oldest decisions go when it outgrows this
    #[arg(long, global = true, env = "BERTH_JOURNAL_MIB", value_name = "MIB", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    journal_mib: u32,
}

impl PolicyArgs {
    pub fn spec(&self) -> anyhow::Result<Spec> {
        let spec = self.other(None, self.policy_settings.as_deref())?;
        Ok(Spec { trust: self.trust()?, ..spec })
    }

    /// A second policy, such as a candidate, by default with the same source. The keys hold for it too, and the pinned digest cannot.
    pub fn other(&self, source: Option<&PolicySource>, settings: Option<&str>) -> anyhow::Result<Spec> {
        let settings = settings.map(Settings::from_argument).transpose()?.unwrap_or_default();
        let source = source.or(self.source.as_ref()).cloned().unwrap_or_default();
        Ok(Spec { source, settings, trust: Trust { digest: None, ..self.trust()? } })
    }

    pub fn trust(&self) -> anyhow::Result<Trust> {
        let keys = self.policy_key.iter().map(|path| {
            let read = || std::fs::read_to_string(path)?.parse().map_err(anyhow::Error::msg);
            read().with_context(|| format!("cannot use the key `{}`", path.display()))
        });
        Ok(Trust { digest: self.policy_digest.clone(), keys: keys.collect::<Result<_, _>>()? })
    }

    pub fn journal(&self) -> anyhow::Result<Option<Journal>> {
        self.journal.as_deref().map(|folder| Journal::open(folder, u64::from(self.journal_mib) << 20)).transpose()
    }
}

#[expect(unsafe_code, reason = "Wasmtime cannot verify compiled code")]
pub fn loader() -> anyhow::Result<Loader> {
    let compiler = Compiler::new(component::cache_folder().map(|cache| cache.join("compiled")).as_deref())?;
    let digest = env!("BERTH_STANDARD_DIGEST").parse().map_err(anyhow::Error::msg)?;
    let embedded = Embedded { component: STANDARD_POLICY, digest, machine_code: STANDARD_MACHINE_CODE };
    // SAFETY: the build script made the digest and the code from this component.
    let compiler = unsafe { compiler.with_embedded(embedded) };
    Ok(Loader::new(compiler, STANDARD_POLICY, || Box::new(compile_progress())))
}

/// A spinner, on a terminal only, that clears itself when dropped.
fn compile_progress() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.set_message("compiling the policy; later runs use the cached code");
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
