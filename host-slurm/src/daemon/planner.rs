//! From the inventory to the desired state, past the guards and with the ledgers saved.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use berth_decider::Decider;
use berth_engine::features::FeatureNode;
use berth_host_k8s::block_topology;
use berth_host_k8s::inventory::{Purpose, Sources};
use berth_layout::adoption;
use berth_service::Wake;
use berth_topology::features::declared;
use berth_topology::{Topology, laid_out};

use super::blanked::keep_blanked;
use super::desired::{DesiredState, DesiredTopology, Published};
use super::file::TopologyFile;
use super::own_layout::{LayoutKeeper, OwnLayout};
use super::pass::PassContext;
use super::source::{Feed, Origin, Snapshot};

/// Where the layout comes from.
pub enum Layouts {
    /// Topology is turned off.
    None,
    /// One for each of Berth's topologies in the file.
    Own(Vec<OwnLayout>),
    /// The controller's, for the BlockTopology `name`.
    Followed { client: kube::Client, name: String, topology_name: String },
}

pub(super) struct Planner {
    feed: Feed,
    sources: Sources,
    /// Each with its own inventory, if it has one.
    own: Vec<(LayoutKeeper, Option<Feed>)>,
    followed: Option<(kube::Client, String, String)>,
    file: Option<TopologyFile>,
    with_features: bool,
    /// The last state that passed the guards. It stays in force while a newer input does not.
    pub desired: Option<DesiredState>,
}

/// What a planner needs besides its layouts.
pub(super) struct Inputs<'a> {
    pub origin: &'a Origin,
    pub sources: Sources,
    pub file: Option<TopologyFile>,
    pub with_features: bool,
    pub patience: Duration,
}

impl Planner {
    pub fn start(layouts: Layouts, inputs: Inputs, decider: &Decider, wake: &Wake) -> Self {
        let Inputs { origin, sources, file, with_features, patience } = inputs;
        let keep = |layout: OwnLayout| {
            let files: Vec<PathBuf> = layout.inventory.clone();
            let feed = (!files.is_empty()).then(|| Feed::start(&Origin::Files(files), patience, wake));
            wake.watch_file(&layout.ledger);
            (LayoutKeeper::new(layout, decider.clone()), feed)
        };
        let (own, followed) = match layouts {
            Layouts::None => (Vec::new(), None),
            Layouts::Own(layouts) => (layouts.into_iter().map(keep).collect(), None),
            Layouts::Followed { client, name, topology_name } => (Vec::new(), Some((client, name, topology_name))),
        };
        Self { feed: Feed::start(origin, patience, wake), sources, own, followed, file, with_features, desired: None }
    }

    pub fn forget_answers(&mut self) {
        self.own.iter_mut().for_each(|(keeper, _)| keeper.forget_answer());
    }

    /// Takes in the inventory, unless a guard holds it back. Says whether the features that it declares have changed.
    pub async fn update(&mut self, pass: &mut PassContext<'_>) -> Result<bool> {
        let snapshot = self.feed.read(pass.store).await?;
        let declared = if self.own.is_empty() {
            self.follow(&snapshot, pass).await?
        } else {
            self.lay_out(&snapshot, pass).await?
        };
        let Some((desired, mut declared)) = self.desired.as_mut().zip(declared).filter(|_| self.with_features) else {
            return Ok(false);
        };
        let rack = desired.topologies.first().and_then(|first| first.topology.block_sizes.first().copied());
        keep_blanked(&mut declared, &desired.declared, rack.unwrap_or(0) as usize, pass);
        Ok(std::mem::replace(&mut desired.declared, declared) != desired.declared)
    }

    /// A topology that has no answer does not hold up the others. None unless every inventory is accepted.
    async fn lay_out(&mut self, snapshot: &Snapshot, pass: &mut PassContext<'_>) -> Result<Option<Vec<FeatureNode>>> {
        let file = self.file.as_ref().context("a layout needs a topology file")?;
        let purpose = if self.with_features { Purpose::Both } else { Purpose::Layout };
        let mut outcomes = Vec::new();
        for (keeper, feed) in &mut self.own {
            outcomes.push(match feed {
                Some(feed) => match feed.read(pass.store).await {
                    Ok(own) => keeper.update(&own, purpose, file, pass).await,
                    Err(error) => Err(error),
                },
                None => keeper.update(snapshot, purpose, file, pass).await,
            });
        }
        let accepted: Vec<_> = self.own.iter().filter_map(|(keeper, _)| keeper.accepted.as_ref()).collect();
        self.desired = (!accepted.is_empty()).then(|| DesiredState {
            layout: accepted.iter().flat_map(|(_, layout)| layout.clone()).collect(),
            topologies: accepted.iter().map(|(topology, _)| topology.clone()).collect(),
            ..self.desired.take().unwrap_or_default()
        });
        let declared: Option<Vec<_>> = outcomes.into_iter().collect::<Result<_>>()?;
        Ok(declared.map(|lists| lists.concat()))
    }

    /// With no layout of its own, the daemon has the controller's or none.
    async fn follow(&mut self, snapshot: &Snapshot, pass: &mut PassContext<'_>) -> Result<Option<Vec<FeatureNode>>> {
        let declared = declared(&snapshot.inventory(&self.sources, None, Purpose::Features)?);
        let Some((client, name, topology_name)) = &self.followed else {
            self.desired.get_or_insert_default();
            return Ok(Some(declared));
        };
        let (ledger, plugin) = block_topology::followed(client, name).await?;
        let mut own =
            DesiredTopology { name: topology_name.clone(), topology: Topology::of(&ledger, plugin), replaces: None };
        let mut published = None;
        if let Some(file) = &self.file {
            let output = file.read(topology_name, plugin)?;
            let is_adopted = pass.store.get().adopted == Some(output.checksum());
            let hold = adoption(&output, &own.topology, true)
                .filter(|_| !is_adopted)
                .map(|hold| hold.for_state(&pass.token_state()));
            match hold {
                Some(hold) if !pass.approvals.allows(&hold) => {
                    pass.report.hold(hold, None);
                    self.desired = None;
                    return Ok(None);
                }
                Some(_) => pass.store.update(|state| state.adopted = Some(output.checksum()))?,
                None => {}
            }
            own.replaces = Some(output.checksum());
        } else {
            // slurmctld will read the ConfigMap, which the controller may be holding back.
            let (output, time) = block_topology::published(client, name).await?;
            own.topology =
                output.topology()?.with_context(|| format!("`{}` holds no topology yet", output.current.name))?.clone();
            let files = match snapshot.slinky_controller(&self.sources) {
                Some((namespace, controller)) => {
                    block_topology::slinky_files(client, &namespace, &controller).await.ok()
                }
                None => None,
            };
            published = Some(Published { output, time, files });
        }
        let before = self.desired.take().unwrap_or_default();
        self.desired = Some(DesiredState {
            layout: laid_out(&ledger),
            topologies: vec![own],
            is_followed: true,
            published,
            ..before
        });
        Ok(Some(declared))
    }

    /// An adoption is used up once the file is Berth's, so that the same file is held if it comes back.
    pub async fn confirm_adoptions(&mut self, pass: &mut PassContext<'_>) -> Result<()> {
        pass.store.update(|state| state.adopted = None)?;
        self.desired
            .iter_mut()
            .flat_map(|desired| &mut desired.topologies)
            .for_each(|topology| topology.replaces = None);
        for (keeper, _) in &mut self.own {
            keeper.confirm_adoption().await?;
        }
        Ok(())
    }
}
