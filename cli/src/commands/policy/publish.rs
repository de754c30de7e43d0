//! `berth policy push`, `pull` and `inspect`.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Context as _;
use berth_input::report::printable;
use berth_rollout::registry::{self, Artifact};
use berth_rollout::{Fetched, PolicySource, Spec};
use serde_json::json;

use crate::commands::Format;
use crate::context::Context;
use crate::loading::loader;

#[derive(clap::Args)]
pub struct PushArgs {
    /// The component
    #[arg(value_name = "FILE")]
    module: PolicySource,
    /// Where it goes, as oci://REGISTRY/NAME:TAG
    artifact: Artifact,
}

#[derive(clap::Args)]
pub struct PullArgs {
    /// oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@sha256:...
    artifact: Artifact,
    /// Where to write the component
    #[arg(short, long, value_name = "FILE", default_value = "policy.wasm")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct InspectArgs {
    /// `builtin`, a file or a registry's artifact [default: that of --policy]
    #[arg(value_name = "SOURCE")]
    module: Option<PolicySource>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn load(source: &PolicySource, context: &Context) -> anyhow::Result<Fetched> {
    loader()?.module(source, &context.policy.trust()?, None)
}

/// Prints the artifact by its digest and without a scheme, as cosign takes it.
pub fn push(args: &PushArgs, context: &Context) -> anyhow::Result<()> {
    let pushed = registry::push(&args.artifact, &load(&args.module, context)?.module)?;
    Ok(context.print(&format!("{}\n", pushed.reference()))?)
}

pub fn pull(args: &PullArgs, context: &Context) -> anyhow::Result<()> {
    let module = load(&PolicySource::Registry(args.artifact.clone()), context)?.module;
    berth_files::replace(&args.output, module.bytes())
        .with_context(|| format!("cannot write `{}`", args.output.display()))?;
    Ok(context.print(&format!("{}\n", module.digest()))?)
}

pub fn inspect(args: &InspectArgs, context: &Context) -> anyhow::Result<()> {
    let source = args.module.clone().or_else(|| context.policy.source.clone()).unwrap_or_default();
    let Fetched { module, source: exact, .. } = load(&source, context)?;
    let verified = source != PolicySource::Builtin && !context.policy.trust()?.keys.is_empty();
    // Without settings given, a policy that needs some is still worth inspecting.
    let revision = match context.policy.policy_settings {
        Some(_) => context.load(&Spec { source: exact.clone(), ..context.policy.spec()? })?.revision(),
        None => module.digest().clone(),
    };
    let (source, digest, bytes, interfaces) =
        (exact.to_string(), module.digest(), module.bytes().len(), module.interfaces());
    if let Format::Json = args.output {
        return context.print_json(&json!({
            "source": source,
            "digest": digest,
            "revision": revision,
            "bytes": bytes,
            "interfaces": interfaces,
            "verified": verified,
        }));
    }
    let signature = if verified { "verified" } else { "not checked" };
    let (source, interfaces) = (printable(&source), interfaces.join("\n            "));
    let size = format!("{} KiB", bytes.div_ceil(1024));
    let lines: [(_, &dyn Display); 6] = [
        ("source", &source),
        ("digest", digest),
        ("revision", &revision),
        ("size", &size),
        ("signature", &signature),
        ("interfaces", &interfaces),
    ];
    Ok(context.print(&lines.map(|(name, value)| format!("{name:12}{value}\n")).concat())?)
}
