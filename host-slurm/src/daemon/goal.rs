//! From an inventory to what Slurm should hold, past the guards and with the ledger saved.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use berth_decider::Decider;
use berth_engine::features::{FeatureNode, LaidOutBlock};
use berth_engine::topology::{LayoutInput, Ledger, Shape};
use berth_engine::types::Finding;
use berth_host_k8s::block_topology;
use berth_layout::{Hold, HoldKind, LedgerFile, Output, Pass, Plan, Stop, Stored};
use berth_topology::features::declared;
use berth_topology::{Dialect, Inventory, Topology, laid_out, slots};

use super::file::TopologyFile;
use super::report::Report;
use crate::loaded::CONF_TOPOLOGY;

/// What Slurm should hold.
#[derive(Default)]
pub(super) struct Goal {
    pub declared: Vec<FeatureNode>,
    pub seats: Vec<LaidOutBlock>,
    /// None with topology turned off.
    pub blocks: Option<Blocks>,
}

pub(super) struct Blocks {
    pub topology: Topology,
    pub dialect: Dialect,
    /// When the controller wrote it to Slinky's ConfigMap, if that is where Slurm gets it.
    pub published: Option<SystemTime>,
}

impl Blocks {
    /// What Slurm calls this topology.
    pub fn slurm_name(&self) -> &str {
        match &self.dialect {
            Dialect::Conf => CONF_TOPOLOGY,
            Dialect::Yaml(name) => name,
        }
    }

    fn of(ledger: &Ledger, file: &Output) -> Self {
        Self { topology: Topology::of(ledger), dialect: file.dialect.clone(), published: None }
    }
}

/// Where the layout comes from.
pub enum Layouts {
    /// Topology is turned off.
    None,
    Own {
        shape: Shape,
        ledger: PathBuf,
        grace: Duration,
    },
    /// The controller's, for the BlockTopology of this name.
    Followed {
        client: kube::Client,
        name: String,
    },
}

/// The operator's word on changes that are otherwise held.
#[derive(Default)]
pub struct Consent {
    pub adopt: bool,
    pub token: Option<String>,
}

impl Consent {
    fn allows(&self, hold: &Hold) -> bool {
        (self.adopt && hold.kind == HoldKind::Adoption) || self.token.as_ref() == Some(&hold.token)
    }
}

pub(super) struct Planner {
    layouts: Layouts,
    file: Option<TopologyFile>,
    consent: Consent,
    dry_run: bool,
    decider: Decider,
    /// The last goal that passed the guards. It stays in force while a newer input does not.
    goal: Option<Goal>,
    decided: Option<Decided>,
}

/// The question, the ledger, and the text of the topology file.
type Asked = (LayoutInput, Option<Stored>, String);

/// The last layout decision. Most passes would only repeat it.
struct Decided {
    input: Asked,
    expires: Option<Instant>,
    is_held: bool,
    findings: Vec<Finding>,
    nodes_left_out: usize,
}

impl Planner {
    pub fn new(
        layouts: Layouts,
        file: Option<TopologyFile>,
        consent: Consent,
        dry_run: bool,
        decider: Decider,
    ) -> Self {
        Self { layouts, file, consent, dry_run, decider, goal: None, decided: None }
    }

    pub fn goal(&self) -> Option<&Goal> {
        self.goal.as_ref()
    }

    pub fn forget_answer(&mut self) {
        self.decided = None;
    }

    /// Takes in an inventory, unless a guard holds it back. Says whether the features that it declares have changed.
    pub async fn update(&mut self, inventory: &Inventory, report: &mut Report) -> Result<bool> {
        let accepted = match &self.layouts {
            Layouts::None => {
                self.goal.get_or_insert_default();
                true
            }
            Layouts::Own { shape, ledger, grace } => {
                self.lay_out(inventory.question(shape.clone()), &ledger.clone(), *grace, report).await?
            }
            Layouts::Followed { client, name } => self.follow(&client.clone(), &name.clone(), report).await?,
        };
        let Some(goal) = self.goal.as_mut().filter(|_| accepted) else { return Ok(false) };
        let before = std::mem::replace(&mut goal.declared, declared(inventory));
        Ok(before != goal.declared)
    }

    async fn lay_out(
        &mut self,
        mut question: LayoutInput,
        path: &Path,
        grace: Duration,
        report: &mut Report,
    ) -> Result<bool> {
        let lock = (!self.dry_run).then(|| LedgerFile::lock(path)).transpose()?;
        let stored = LedgerFile::read(path).inspect_err(|_| self.stop_all_writes())?;
        if stored.as_ref().is_some_and(|stored| has_pods(&stored.ledger)) {
            // With every pod gone, Slurm still does not know the nodes by their own names.
            question.aliases.get_or_insert_default();
        }
        let output = self.file.as_ref().context("a layout needs a topology file")?.read()?;
        let input = (question, stored, output.current.text.clone());
        let is_current = |last: &Decided| last.input == input && last.expires.is_none_or(|end| Instant::now() < end);
        let decided = match self.decided.take().filter(is_current) {
            Some(decided) => decided,
            None => self.decide(input, &output, grace, lock).await?,
        };
        report.findings.extend_from_slice(&decided.findings);
        report.nodes_left_out = decided.nodes_left_out;
        Ok(!self.decided.insert(decided).is_held)
    }

    /// Asks the policy through the guards, and saves the ledger before anything is aimed at.
    async fn decide(
        &mut self,
        mut input: Asked,
        output: &Output,
        grace: Duration,
        lock: Option<LedgerFile>,
    ) -> Result<Decided> {
        let (question, stored, _) = &mut input;
        let pass = Pass {
            decider: &self.decider,
            topic: "Slurm topology",
            question: question.clone(),
            stored: stored.as_ref(),
            output: Some(output),
            grace,
            allows: &|hold| self.consent.allows(hold),
        };
        let Plan { layout, save, recheck, .. } = match pass.plan().await {
            Ok(plan) => plan,
            Err(Stop::Held(hold)) => {
                return Ok(Decided { input, expires: None, is_held: true, findings: held(hold), nodes_left_out: 0 });
            }
            Err(stop) => return Err(self.stopped(stop)),
        };
        if let Some((lock, next)) = lock.zip(save) {
            lock.save(&next)?;
            *stored = Some(next);
        }
        self.aim_at(&layout.ledger, Blocks::of(&layout.ledger, output));
        Ok(Decided {
            input,
            expires: recheck.and_then(|wait| Instant::now().checked_add(wait)),
            is_held: false,
            nodes_left_out: layout.left_out.iter().flat_map(|left| left.nodes.split_ascii_whitespace()).count(),
            findings: layout.findings,
        })
    }

    async fn follow(&mut self, client: &kube::Client, name: &str, report: &mut Report) -> Result<bool> {
        let Stored { ledger, .. } = block_topology::followed(client, name).await?;
        let Some(file) = &self.file else {
            // slurmctld will read the ConfigMap, which the controller may be holding back.
            let (output, changed) = block_topology::published(client, name).await?;
            let topology = output.dialect.parse(&output.current)?;
            let topology = topology.with_context(|| format!("`{}` holds no topology yet", output.current.name))?;
            self.aim_at(&ledger, Blocks { topology, dialect: output.dialect, published: Some(changed) });
            return Ok(true);
        };
        let output = file.read()?;
        let blocks = Blocks::of(&ledger, &output);
        if let Some(hold) = output.adoption_for(&blocks.topology)?.filter(|hold| !self.consent.allows(hold)) {
            report.findings.extend(held(hold));
            self.stop_all_writes();
            return Ok(false);
        }
        self.aim_at(&ledger, blocks);
        Ok(true)
    }

    fn aim_at(&mut self, ledger: &Ledger, blocks: Blocks) {
        let goal = self.goal.get_or_insert_default();
        goal.seats = laid_out(ledger);
        goal.blocks = Some(blocks);
    }

    fn stop_all_writes(&mut self) {
        (self.goal, self.decided) = (None, None);
    }

    /// Unwraps the causes that have an exit code of their own.
    fn stopped(&mut self, stop: Stop) -> anyhow::Error {
        match stop {
            Stop::Failed(failure) => failure.into(),
            Stop::Unreadable(problem) => problem.into(),
            Stop::LedgerLost(_) => {
                self.stop_all_writes();
                stop.into()
            }
            _ => stop.into(),
        }
    }
}

fn has_pods(ledger: &Ledger) -> bool {
    slots(ledger).any(|slot| slot.rack().is_some_and(|rack| rack.aliases.is_some()))
}

fn held(hold: Hold) -> Vec<Finding> {
    let flag = if hold.kind == HoldKind::Adoption { "--adopt".into() } else { format!("--allow {}", hold.token) };
    let help = format!("nothing is changed; to go ahead, run with `{flag}`");
    let preview = hold.preview.into_iter().map(|line| Finding::note("held-change", line));
    preview.chain([Finding::error("held", hold.message).with_help(help)]).collect()
}
