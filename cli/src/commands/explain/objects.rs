//! Where a command's Kubernetes objects come from: files, a cluster, or both.

use std::collections::BTreeSet;
use std::path::PathBuf;

use berth_engine::objects;
use berth_host_k8s::dra::{self, Listing};
use berth_input::{Document, Input};

use crate::context::Context;
use crate::daemon::block_on;

const NAMESPACED: [&str; 4] = ["Pod", "ResourceClaim", "ResourceClaimTemplate", "ModelDeployment"];

#[derive(clap::Args)]
pub struct Objects {
    /// Files, folders or `-`, such as the output of `kubectl get deviceclasses,resourceslices,resourceclaims,nodes,pods -A -o yaml`
    #[arg(required_unless_present = "live")]
    pub(super) files: Vec<PathBuf>,
    /// Also read the current cluster, without changing it; an object in FILES takes the place of its namesake there
    #[arg(long)]
    pub live: bool,
}

pub struct Gathered {
    /// The cluster's objects, then those of the files.
    pub all: Input,
    /// Where those of the files start.
    first_written: usize,
    /// The kinds that the user may not list.
    pub unlisted: Vec<String>,
    /// Empty without `--live`.
    pub server_version: String,
    /// That of `-n`, or else with `--live` the kubeconfig's.
    pub namespace: Option<String>,
}

impl Objects {
    /// With `--live`, all that bears on where a pod fits.
    pub fn read(&self, context: &Context) -> anyhow::Result<Gathered> {
        self.gather(context, true)
    }

    /// With `--live`, only the nodes and their devices.
    pub fn read_hardware(&self, context: &Context) -> anyhow::Result<Gathered> {
        self.gather(context, false)
    }

    fn gather(&self, context: &Context, is_whole: bool) -> anyhow::Result<Gathered> {
        let Input { documents: written, texts } = context.read(&self.files)?;
        let mut written = written.clone();
        let mut namespace = context.cluster.namespace.clone();
        let mut listing = Listing::default();
        if self.live {
            context.follow_cluster();
            listing = block_on(async {
                let client = context.cluster.connect().await?;
                let namespace = namespace.get_or_insert_with(|| client.default_namespace().into());
                if is_whole { dra::list_cluster(&client, namespace).await } else { dra::list_hardware(&client).await }
            })?;
        }
        let Listing { mut documents, unlisted, warning, version } = listing;
        context.report(warning);

        // As with `kubectl apply`, an object that names no namespace is meant for the current one.
        let is_bare = |it: &&mut Document| it.subject.namespace.is_empty() && NAMESPACED.contains(&&*it.subject.kind);
        if let Some(namespace) = namespace.as_ref().filter(|namespace| *namespace != "default") {
            written.iter_mut().filter(is_bare).for_each(|document| document.subject.namespace.clone_from(namespace));
        }
        let identity = |it: &Document| (it.subject.kind.clone(), it.namespace().to_owned(), it.subject.name.clone());
        let replaced: BTreeSet<_> = written.iter().filter(|_| self.live).map(identity).collect();
        documents.retain(|document| !replaced.contains(&identity(document)));
        let first_written = documents.len();
        documents.append(&mut written);
        let all = Input { documents, texts: texts.clone() };
        Ok(Gathered { all, first_written, unlisted, server_version: version, namespace })
    }
}

impl Gathered {
    /// The objects of the files.
    pub fn written(&self) -> &[Document] {
        &self.all.documents[self.first_written..]
    }

    /// The objects for a policy. Cutting up a large cluster and loading the policy each take a while, and neither needs
    /// the other.
    pub fn objects(&self, context: &Context) -> anyhow::Result<objects::Objects> {
        std::thread::scope(|scope| {
            let reading = scope.spawn(|| berth_input::objects::read(&self.all));
            let loaded = context.decider();
            let objects = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            loaded.map(|_| objects::Objects { unlisted: self.unlisted.clone(), ..objects })
        })
    }
}
