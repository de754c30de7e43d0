//! What `berth place`, `berth explain` and `berth capacity` place on: declared pools, or a cluster as it is.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context as _, bail};
use berth_engine::topology::Ledger;
use berth_engine::types::{Finding, Kubernetes, Subject};
use berth_host_k8s::dra;
use berth_host_k8s::modelplane::{self, Declared, Dump, Histories, LISTED};
use berth_input::{Document, Input, or_default_namespace};
use berth_layout::LedgerFile;

use crate::commands::explain::Gathered;
use crate::commands::release::Release;
use crate::context::Context;
use crate::daemon::block_on;

/// Room cannot be told without these.
const NEEDED: [&str; 6] = ["Node", "Pod", "ResourceSlice", "ResourceClaim", "InferenceCluster", "ModelDeployment"];

pub struct Fleet {
    pub input: Input,
    pub ledger: Option<Ledger>,
    kubernetes: Kubernetes,
    /// With `--live`, the kinds that the user may not list.
    unlisted: Option<Vec<String>>,
    /// With `--live`, the cluster's own ModelDeployments.
    stored: Vec<Document>,
    /// The namespaces and names of the ModelDeployments in the files.
    written: BTreeSet<(String, String)>,
    namespace: Option<String>,
}

fn identity(document: &Document) -> (&str, &str, &str) {
    (&document.subject.kind, document.namespace(), &document.subject.name)
}

impl Fleet {
    pub fn new(
        gathered: &Gathered,
        release: &Release,
        ledger: Option<&Path>,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let read =
            |path: &Path| LedgerFile::read(path)?.with_context(|| format!("there is no ledger `{}`", path.display()));
        let written = gathered.written().iter().filter(|document| document.subject.kind == "ModelDeployment");
        let mut fleet = Self {
            input: Input { documents: gathered.all.documents.clone(), texts: Vec::new() },
            ledger: ledger.map(read).transpose()?.map(|stored| stored.ledger),
            kubernetes: release.kubernetes(&gathered.server_version),
            unlisted: None,
            stored: Vec::new(),
            written: written.map(|it| (it.namespace().into(), it.subject.name.clone())).collect(),
            namespace: context.cluster.namespace.clone(),
        };
        if !gathered.server_version.is_empty() {
            let listing = block_on(async { dra::list_others(&context.cluster.connect().await?, &LISTED).await })?;
            let unlisted = [&gathered.unlisted[..], &listing.unlisted].concat();
            if let Some(kind) = unlisted.iter().find(|kind| NEEDED.contains(&kind.as_str())) {
                bail!(
                    "this user may not list every {kind}, so the room is not known; \
                     the ClusterRole `berth-reader` allows it"
                );
            }
            let replaced: BTreeSet<_> = gathered.written().iter().map(identity).collect();
            fleet.stored =
                listing.documents.iter().filter(|it| it.subject.kind == "ModelDeployment").cloned().collect();
            fleet
                .input
                .documents
                .extend(listing.documents.iter().filter(|it| !replaced.contains(&identity(it))).cloned());
            fleet.unlisted = Some(unlisted);
        }
        Ok(fleet)
    }

    /// Whether a ModelDeployment is to be shown: those of the files if they have any, and else those that `-n` picks.
    pub fn is_asked_about(&self, subject: &Subject) -> bool {
        let namespace = or_default_namespace(&subject.namespace);
        match self.unlisted.is_some() && !self.written.is_empty() {
            true => self.written.contains(&(namespace.into(), subject.name.clone())),
            false => self.namespace.as_ref().is_none_or(|picked| picked == namespace),
        }
    }

    fn has(&self, kind: &str) -> bool {
        self.input.documents.iter().any(|document| document.subject.kind == kind)
    }

    /// None if the input does not show a cluster's nodes with their devices.
    pub fn dump(&self) -> anyhow::Result<Option<Dump<'_>>> {
        if self.unlisted.is_none() && !(self.has("Node") && self.has("ResourceSlice")) {
            anyhow::ensure!(
                self.ledger.is_none(),
                "`--ledger` says which rack each Node is in, so it needs the Nodes and their ResourceSlices"
            );
            return Ok(None);
        }
        let mut dump = Dump::read(&self.input, self.unlisted.as_deref())?;
        self.ledger.iter().for_each(|ledger| dump.follow(ledger));
        Ok(Some(dump))
    }

    pub fn read(&self) -> anyhow::Result<Declared> {
        let mut declared = modelplane::read(&self.input)?;
        declared.input.kubernetes = self.kubernetes.clone();
        Ok(declared)
    }

    pub fn go_live<'a>(&self, dump: &'a Dump, declared: &mut Declared) -> anyhow::Result<Histories<'a>> {
        Ok(dump.go_live(declared, &self.stored)?)
    }

    /// The question for the policy. It is about the dump's nodes if their pools and their cluster can be told.
    pub fn declare<'a>(
        &self,
        dump: Option<&'a Dump>,
        cluster: Option<&str>,
    ) -> anyhow::Result<(Declared, Histories<'a>)> {
        let mut declared = self.read()?;
        let cause = match dump {
            None if !self.has("ResourceSlice") && !self.has("Node") => None,
            None => Some("the input does not have both Nodes and ResourceSlices"),
            Some(dump) if self.unlisted.is_none() && !dump.has_pools() => {
                Some("no Node has the label `modelplane.ai/pool`")
            }
            Some(dump) if declared.keep_local(&self.input, cluster)? => {
                let histories = self.go_live(dump, &mut declared)?;
                return Ok((declared, histories));
            }
            Some(_) if self.unlisted.is_some() => {
                bail!(
                    "no one InferenceCluster stands for this cluster; `berth discover` writes one, \
                     and `--cluster` picks among several"
                )
            }
            Some(_) => Some("no one InferenceCluster stands for the Nodes' cluster"),
        };
        declared.follow_caches(&self.input)?;
        declared.findings.extend(cause.map(|cause| {
            Finding::note("as-declared", format!("pools are taken as they are declared, since {cause}")).with_help(
                "`berth discover` writes the InferenceCluster and the labels, and `--cluster` picks among several",
            )
        }));
        Ok((declared, Histories::NONE))
    }
}
