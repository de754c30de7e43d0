//! `berth replay`: a journal's decisions, made again.

use std::path::PathBuf;

use anyhow::Context as _;
use berth_decider::journal::{self, Entry};
use berth_engine::{Module, Policy};
use berth_input::report::printable;
use berth_rollout::{Loader, Settings, Source, Trust};

use crate::context::{Context, Outcome};
use crate::loading::loader;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `--journal` wrote, or one segment of it. Each decision is put to the module and the settings that made it, unless `--policy` or `--policy-settings` names others
    #[arg(id = "folder", value_name = "JOURNAL")]
    journal: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let mut deciders = RecordedPolicies::new(context)?;
    let (mut total, mut differing) = (0, 0);
    journal::read(&args.journal, |entry| {
        total += 1;
        let again = entry.case.answer(&deciders.of(&entry)?).map_err(|failure| failure.to_string());
        if again != entry.outcome {
            differing += 1;
            let how = again.err().unwrap_or_else(|| "the answer differs".into());
            context.print(&format!("{}: {}\n", title(total, entry.case.name(), &entry.time), printable(&how)))?;
        }
        Ok(())
    })?;
    context.print(&format!("{} of {total} decisions came out the same, byte for byte\n", total - differing))?;
    Ok(Outcome::yes_if(differing == 0))
}

pub fn title(number: usize, kind: &str, time: &str) -> String {
    format!("decision {number} ({kind}, {})", printable(time))
}

/// Gives each of a journal's decisions its policy.
pub struct RecordedPolicies {
    loader: Loader,
    /// The module that `--policy` names, in place of the recorded ones.
    given: Option<Module>,
    /// Those of `--policy-settings`, in place of the recorded ones.
    settings: Option<String>,
    last: Option<Module>,
}

impl RecordedPolicies {
    pub fn new(context: &Context) -> anyhow::Result<Self> {
        let (loader, trust) = (loader()?, context.policy.trust()?);
        let given = context.policy.source.as_ref().map(|source| loader.module(source, &trust, None)).transpose()?;
        let settings = context.policy.policy_settings.as_deref().map(|it| Settings::from_argument(it)?.text());
        Ok(Self { loader, given: given.map(|fetched| fetched.module), settings: settings.transpose()?, last: None })
    }

    pub fn of(&mut self, entry: &Entry) -> anyhow::Result<Policy> {
        let known = self.given.clone().or_else(|| self.last.take().filter(|last| *last.digest() == entry.module));
        let module = match known {
            Some(module) => module,
            None => {
                let pinned = Trust { digest: Some(entry.module.clone()), keys: Vec::new() };
                let loaded = self.loader.module(&Source::File(entry.module_file.clone()), &pinned, None);
                loaded.context("the journal's copy of the policy is unusable; `--policy` names another")?.module
            }
        };
        Ok(Policy::new(self.last.insert(module).clone(), self.settings.as_ref().unwrap_or(&entry.settings)))
    }
}
