//! `berth replay`: a journal's decisions, made again.

use std::path::PathBuf;

use anyhow::Context as _;
use berth_checks::{Change, Failure, Impact};
use berth_decider::journal::{self, Entry};
use berth_engine::types::Finding;
use berth_engine::{Module, Policy};
use berth_input::report::printable;
use berth_rollout::{Loader, PolicySource, Settings, Trust};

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
    let (mut total, mut differing, mut earlier) = (0, 0, 0);
    journal::read(&args.journal, |entry| {
        (total, earlier) = (total + 1, earlier + usize::from(entry.module.is_none()));
        let policy = deciders.of(&entry)?;
        let difference = if entry.module.is_some() {
            let again = entry.case.answer(&policy).map_err(|failure| failure.to_string());
            (again != entry.outcome).then(|| again.err().unwrap_or_else(|| "the answer differs".into()))
        } else {
            let changes = changes_since(&entry, &policy);
            changes.map_or_else(|failure| Some(failure.to_string()), |it| Some(it.first()?.description.clone()))
        };
        if let Some(how) = difference {
            differing += 1;
            context.print(&format!("{}: {}\n", title(total, entry.case.name(), &entry.time), printable(&how)))?;
        }
        Ok(())
    })?;
    if earlier > 0 {
        let policy = context.policy.source.clone().unwrap_or_default();
        let message =
            format!("{earlier} were made by a 0.1 module, so `{policy}` took its place and only results count");
        context.report([Finding::note("earlier-contract", message)]);
    }
    let how = if earlier == 0 { ", byte for byte" } else { "" };
    context.print(&format!("{} of {total} decisions came out the same{how}\n", total - differing))?;
    Ok(Outcome::yes_if(differing == 0))
}

/// What `policy` would do differently from what the journal recorded.
pub fn changes_since(entry: &Entry, policy: &Policy) -> Result<Vec<Change>, Failure> {
    match &entry.outcome {
        Ok(recorded) => entry.case.compare_with_recorded(recorded, policy),
        Err(before) => match entry.case.answer(policy) {
            Ok(_) => {
                Ok(vec![Change::new(Impact::Harmless, format!("there is an answer where there was none: {before}"))])
            }
            Err(Failure::Refused(_)) => Ok(Vec::new()),
            Err(fault) => Err(fault),
        },
    }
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
        let module = match (&self.given, &entry.module) {
            (Some(given), _) => given.clone(),
            (None, Some((digest, _))) if let Some(last) = self.last.take_if(|last| last.digest() == digest) => last,
            (None, Some((digest, file))) => {
                let pinned = Trust { digest: Some(digest.clone()), keys: Vec::new() };
                let loaded = self.loader.module(&PolicySource::File(file.clone()), &pinned, None);
                loaded.context("the journal's copy of the policy is unusable; `--policy` names another")?.module
            }
            (None, None) => self.loader.module(&PolicySource::Builtin, &Trust::default(), self.last.as_ref())?.module,
        };
        Ok(Policy::new(self.last.insert(module).clone(), self.settings.as_ref().unwrap_or(&entry.settings)))
    }
}
