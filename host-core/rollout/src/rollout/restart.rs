//! Which policy a daemon starts with.

use std::path::PathBuf;

use anyhow::Context;
use berth_engine::{Digest, LoadError, Policy};

use super::{Rollout, RolloutSpec};
use crate::{
    Candidate, Offer, PolicySource, PublicKey, Spec, State, Status, Store, Trust, Unreachable, Untrusted, Version,
};

/// Whether a start failed for a module that was built for an earlier contract. A daemon then waits for a new one.
pub fn needs_rebuild(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&LoadError::Outdated)
}

impl Rollout {
    /// Makes the recorded policy active again, or with no record the wanted one. Where the recorded one cannot serve,
    /// another takes its place only by a trial, by approval, or as its rebuilt module.
    pub fn start(&mut self, wanted: &RolloutSpec) -> anyhow::Result<()> {
        self.record = match (&wanted.resume, &self.store) {
            (Some(record), _) => record.clone(),
            (None, Some(store)) => store.status()?.record,
            (None, None) => self.record.clone(),
        };
        self.verdict = None;
        let offered =
            |this: &Self| this.loader.load(wanted.enforced.as_ref().context("no valid policy is named")?, None);
        let Some(recorded) = self.record.active.clone() else {
            return self.activate(&offered(self)?);
        };
        match self.restore(&recorded, &wanted.flags) {
            Ok((restored, Ok(()))) => {
                self.keep(&restored)?;
                self.record.active = Some(restored.version());
                self.decider.swap(restored.policy);
                Ok(())
            }
            Ok((restored, Err(untrusted))) => {
                let offered =
                    offered(self).with_context(|| format!("the stored policy is not trusted: {untrusted}"))?;
                self.decider.swap_on_trial(offered.policy, restored.policy);
                Ok(())
            }
            Err(lost) => {
                let is_outdated = recorded.contract.is_none();
                let lost = if is_outdated { LoadError::Outdated.into() } else { lost };
                let offered = match offered(self) {
                    Ok(offered) => offered,
                    Err(error) if is_outdated && !needs_rebuild(&error) => {
                        return Err(lost.context(format!("{error:#}")));
                    }
                    Err(_) => return Err(lost),
                };
                let revision = offered.policy.revision();
                let is_rebuilt = is_outdated
                    && offered.source != PolicySource::Builtin
                    && offered.policy.settings() == recorded.settings;
                if is_rebuilt || self.approvals(wanted).unwrap_or_default().approved.as_ref() == Some(&revision) {
                    return self.activate(&offered);
                }
                let digest = recorded.digest;
                Err(lost.context(format!(
                    "the active policy {digest} is lost; to go on with the one on offer, approve {revision}"
                )))
            }
        }
    }

    /// The status of a daemon that could not start.
    pub(crate) fn not_started(&mut self, error: &anyhow::Error) -> Status {
        let state = if error.is::<Unreachable>() { State::SourceUnreachable } else { State::Refused };
        let candidate = Some(Offer::new(state, format!("nothing is decided: {error:#}")));
        let status = Status { record: self.record.clone(), candidate, shadow: None };
        // Any other error may be that the state folder cannot be read, and then it must not be written.
        if needs_rebuild(error) { self.save(status) } else { status }
    }

    /// The files whose change may let a start succeed.
    pub(crate) fn files(&self, wanted: &RolloutSpec) -> Vec<PathBuf> {
        wanted.enforced.iter().flat_map(Spec::files).chain(self.store.as_ref().map(Store::approvals_file)).collect()
    }

    /// A recorded policy, from memory, the state folder or its source, and whether `flags` let it decide.
    pub(super) fn restore(
        &self,
        version: &Version,
        flags: &Spec,
    ) -> anyhow::Result<(Candidate, Result<(), Untrusted>)> {
        let digest: Digest = version.digest.parse().map_err(anyhow::Error::msg)?;
        let source: PolicySource = version.source.parse().map_err(anyhow::Error::msg)?;
        let signer = self.store.as_ref().and_then(|store| store.signer(&digest));
        if let Some(module) = self.kept.iter().find(|module| *module.digest() == digest) {
            let policy = Policy::new(module.clone(), &version.settings);
            return Ok((Candidate { policy, source, signer, warnings: Vec::new() }, Ok(())));
        }
        let pinned = Trust { digest: Some(digest.clone()), keys: Vec::new() };
        let is_builtin = source == PolicySource::Builtin;
        let store = self.store.as_ref().filter(|_| version.contract.is_some() || !is_builtin);
        let stored = store
            .and_then(|store| self.loader.module(&PolicySource::File(store.module_file(&digest)), &pinned, None).ok());
        let fetched = match stored {
            Some(stored) => stored,
            // After an upgrade the built-in policy is another module, and still the one that was asked for.
            None if is_builtin => self.loader.module(&source, &Trust::default(), None)?,
            None => self.loader.module(&source, &pinned, None)?,
        };
        let mut restored = Candidate { source, signer, ..fetched.with_settings(&version.settings) };
        let trusted = self.check_trust(&mut restored, flags);
        Ok((restored, trusted))
    }

    fn check_trust(&self, restored: &mut Candidate, flags: &Spec) -> Result<(), Untrusted> {
        let (module, keys) = (restored.policy.module(), &flags.trust.keys);
        flags.trust.check_digest(module.bytes())?;
        if keys.is_empty() || keys.iter().map(PublicKey::fingerprint).any(|key| Some(key) == restored.signer) {
            return Ok(());
        }
        if restored.source == PolicySource::Builtin {
            return if flags.source == PolicySource::Builtin { Ok(()) } else { Err(Untrusted::Builtin) };
        }
        let trust = Trust { digest: Some(module.digest().clone()), keys: keys.clone() };
        let verified = self.loader.module(&restored.source, &trust, Some(module));
        let verified = verified.map_err(|error| error.downcast().unwrap_or(Untrusted::Unsigned))?;
        restored.signer = verified.with_settings("{}").signer;
        Ok(())
    }
}
