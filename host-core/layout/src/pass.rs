//! One pass from an inventory to what may be written, with every guard on the way.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use berth_checks::Failure;
use berth_checks::topology::flaws;
use berth_decider::{Decided, Decider};
use berth_engine::Digest;
use berth_engine::topology::{History, Layout, LayoutInput, Ledger, Seed, Shape};
use berth_engine::types::Severity;
use berth_input::report::Problem;
use berth_topology::{Author, Inventory, Output, Plugin, Topology, slots};

use crate::holds::{self, Hold, HoldKind};
use crate::live_nodes::{self, Departure, Liveness};
use crate::stored::{Choices, Stored};

/// What a layout starts from.
#[derive(Clone, Copy)]
pub enum Basis<'a> {
    /// No ledger is kept.
    Unrecorded,
    /// The ledger, if there is one yet.
    Ledger(Option<&'a Stored>),
    /// A topology in use, whose ledger is lost.
    Rebuild(&'a Seed),
}

impl<'a> Basis<'a> {
    fn stored(self) -> Option<&'a Stored> {
        if let Self::Ledger(stored) = self { stored } else { None }
    }

    /// The question that an inventory puts with this history.
    pub fn question(self, inventory: &Inventory, shape: Shape) -> LayoutInput {
        let mut question = inventory.question(shape);
        let mut racks = self.stored().into_iter().flat_map(|stored| slots(&stored.ledger)).filter_map(|it| it.rack());
        // With every pod gone, Slurm still does not know the nodes by their own names.
        if inventory.may_have_pods && racks.any(|rack| rack.aliases.is_some()) {
            question.aliases.get_or_insert_default();
        }
        question.history = match self {
            Self::Unrecorded => History::Unrecorded,
            Self::Ledger(None) => History::Fresh,
            Self::Ledger(Some(stored)) => History::Ledger(stored.ledger.clone()),
            Self::Rebuild(seed) => History::Seed(seed.clone()),
        };
        question
    }
}

pub struct Pass<'a> {
    pub decider: &'a Decider,
    pub topic: &'a str,
    /// The command and the source, for the ledger's history.
    pub by: &'a str,
    pub inventory: &'a Inventory,
    pub shape: Shape,
    pub basis: Basis<'a>,
    pub output: Option<&'a Output>,
    pub grace: Duration,
    /// Whether the operator has agreed to a change that is otherwise held.
    pub allows: &'a (dyn Fn(&Hold) -> bool + Sync),
}

/// What to write: first the ledger, then the output.
pub struct Plan {
    pub layout: Layout,
    pub digest: Digest,
    /// None if the stored ledger is right.
    pub save: Option<Stored>,
    /// None if the output is right.
    pub text: Option<String>,
    /// When a grace period ends.
    pub recheck: Option<Duration>,
    /// The holds that the operator has let through.
    pub allowed: Vec<Hold>,
    /// The part of the change that is left out of `layout`, since it would take live nodes from their blocks.
    pub held: Option<Hold>,
}

/// Why nothing may be written.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{}", .0.message)]
    Held(Hold),
    #[error("Berth wrote `{0}`, but its ledger is gone; restore it, or run `berth ledger rebuild`")]
    LedgerLost(String),
    #[error("the inventory has no node")]
    EmptyInventory,
    /// An output that cannot be read, or that holds another kind of topology.
    #[error(transparent)]
    Unreadable(#[from] Problem),
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error(transparent)]
    Slurm(#[from] anyhow::Error),
}

impl Stop {
    /// Unwraps the causes that have an exit code of their own.
    pub fn into_cause(self) -> anyhow::Error {
        match self {
            Self::Failed(failure) => failure.into(),
            Self::Unreadable(problem) => problem.into(),
            Self::Slurm(error) => error,
            other => other.into(),
        }
    }
}

impl Pass<'_> {
    pub async fn plan(self, slurm: &mut impl Liveness) -> Result<Plan, Stop> {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let question = Arc::new(self.question(now)?);
        let (Decided { answer: mut layout, digest }, reshape) = self.decide(&question).await?;
        let (stored, plugin) = (self.basis.stored(), if self.shape.tree { Plugin::Tree } else { Plugin::Block });
        let mut choices = stored.map(|stored| stored.choices.clone()).unwrap_or_default();
        let (mut holds, mut unlisted) = (Vec::new(), Vec::new());
        if let Some(output) = self.output {
            let before = stored.map(|stored| Topology::of(&stored.ledger, plugin));
            (holds, unlisted) =
                self.take_over(output, before.as_ref(), &Topology::of(&layout.ledger, plugin), &choices);
            let live = &slurm.live(&live_nodes::names(&unlisted)).await? - &choices.leaving;
            holds.extend(live_nodes::hold(&Vec::from_iter(
                unlisted.iter().filter(|it| live.contains(&it.node)).cloned(),
            )));
        }
        if let Some(Stored { ledger, .. }) = stored {
            let preview = || Topology::of(ledger, plugin).preview(&Topology::of(&layout.ledger, plugin));
            holds.extend(reshape.map(|message| Hold::new(HoldKind::Reshape, message, preview())));
            if *ledger != layout.ledger {
                holds.extend(holds::mass_drop(ledger, &layout.ledger, question.groups.is_empty()));
            }
        }
        let mut allowed = self.ask_operator(holds)?;

        let mut lingering = live_nodes::in_grace(&question, &layout.ledger);
        let is_previewed = allowed.iter().any(|hold| matches!(hold.kind, HoldKind::Drop | HoldKind::Reshape));
        let mut held = None;
        if let Some(stored) =
            stored.filter(|stored| !is_previewed && (stored.ledger != layout.ledger || !lingering.is_empty()))
        {
            let [before, after] = [&stored.ledger, &layout.ledger].map(|ledger| Topology::of(ledger, Plugin::Block));
            let leaving = [live_nodes::departures(&before, &after), lingering.clone()].concat();
            let live = &slurm.live(&live_nodes::names(&leaving)).await? - &choices.leaving;
            if !live.is_empty() {
                let (kept, mut waiting) = live_nodes::keep_racks(&stored.ledger, &layout.ledger, &live);
                waiting.extend(lingering.iter().filter(|departure| live.contains(&departure.node)).cloned());
                match live_nodes::hold(&waiting) {
                    Some(hold) if self.allows_part(&hold) => allowed.push(hold),
                    Some(hold) => (layout.ledger, held) = (checked(kept)?, Some(hold)),
                    None => {}
                }
            }
        }
        // An approval has to outlast a grace period, and an output that cannot be replaced at once.
        lingering.append(&mut unlisted);
        let is_approved = allowed.iter().any(|hold| hold.kind != HoldKind::Adoption);
        let lingering = live_nodes::names(&lingering);
        choices.leaving = if is_approved { lingering } else { &choices.leaving & &lingering };

        let text =
            self.output.map(|output| output.text_for(&Topology::of(&layout.ledger, plugin))).transpose()?.flatten();
        let save = self.record(&layout.ledger, choices, text.is_some(), &allowed);
        let revision = save.as_ref().or(stored).map_or(0, |stored| stored.revision);
        let held = held.map(|hold| hold.for_state(&self.state(revision)));
        // These describe the layout that is held, and not the one that is kept.
        layout.findings.retain(|finding| held.is_none() || finding.severity != Severity::Note);
        layout.findings.extend_from_slice(&self.inventory.findings);
        let recheck = layout.expires.map(|end| Duration::from_secs(end.saturating_sub(now).max(1)));
        Ok(Plan { layout, digest, save, text, recheck, allowed, held })
    }

    fn question(&self, now: u64) -> Result<LayoutInput, Stop> {
        if self.inventory.entries.is_empty() && self.basis.stored().is_none() {
            return Err(Stop::EmptyInventory);
        }
        let mut seed = None;
        match (self.basis, self.output) {
            (Basis::Ledger(None), Some(output)) if matches!(output.author(), Author::Berth | Author::EditedSince) => {
                return Err(Stop::LedgerLost(output.current.name.clone()));
            }
            (Basis::Ledger(None), Some(output)) => seed = output.topology()?.map(Topology::seed),
            (_, Some(output)) if !output.is_damaged() => _ = output.topology()?,
            _ => {}
        }
        let mut question =
            seed.as_ref().map_or(self.basis, Basis::Rebuild).question(self.inventory, self.shape.clone());
        // With no grace period, time plays no part, and the same input gives the same question. A file that is taken
        // over gets none, or racks that share one of its lines would stay in one block.
        if !self.grace.is_zero() && seed.is_none() {
            // Whole seconds would cut a grace period short by up to one.
            (question.now, question.grace) = (now, self.grace.as_secs().saturating_add(1));
        }
        Ok(question)
    }

    /// The answer, and the policy's objection if it took new sizes to get one.
    async fn decide(&self, question: &Arc<LayoutInput>) -> Result<(Decided<Layout>, Option<String>), Failure> {
        let objection = match self.decider.decide_on(self.topic, question.clone()).await {
            Err(Failure::Refused(ref findings))
                if let [only] = &findings[..]
                    && only.code == "reshape" =>
            {
                only.message.clone()
            }
            Err(Failure::Refused(findings)) => {
                return Err(Failure::Refused([&self.inventory.findings[..], &findings].concat()));
            }
            decided => return Ok((decided?, None)),
        };
        let mut question = LayoutInput::clone(question);
        question.shape.reshape = true;
        Ok((self.decider.decide_on(self.topic, Arc::new(question)).await?, Some(objection)))
    }

    /// The hold on replacing a topology that is neither Berth's nor the ledger's, and the nodes that have a block only there.
    fn take_over(
        &self,
        output: &Output,
        ledgers: Option<&Topology>,
        wanted: &Topology,
        choices: &Choices,
    ) -> (Vec<Hold>, Vec<Departure>) {
        let theirs = output.topology().ok().flatten();
        let is_foreign =
            matches!(output.author(), Author::Other | Author::EditedSince) && (ledgers.is_none() || theirs != ledgers);
        if !is_foreign {
            return Default::default();
        }
        let is_adopted = choices.adopted.get(&output.id()) == Some(&output.checksum());
        let hold = holds::adoption(output, wanted, !choices.outputs.contains(&output.id())).filter(|_| !is_adopted);
        let mut lost = theirs.map(|theirs| live_nodes::departures(theirs, wanted)).unwrap_or_default();
        let in_ledger = ledgers.map(Topology::homes).unwrap_or_default();
        lost.retain(|departure| departure.to.is_none() && !in_ledger.contains_key(departure.node.as_str()));
        (hold.into_iter().collect(), lost)
    }

    fn state(&self, revision: u64) -> String {
        format!("{}\n{revision}", self.topic)
    }

    fn revision(&self) -> u64 {
        self.basis.stored().map_or(0, |stored| stored.revision)
    }

    /// These holds share one token, since they can only go ahead together.
    fn ask_operator(&self, mut holds: Vec<Hold>) -> Result<Vec<Hold>, Stop> {
        let token = holds::token(&self.state(self.revision()), &holds);
        holds.iter_mut().for_each(|hold| hold.token.clone_from(&token));
        let (allowed, waiting): (Vec<_>, Vec<_>) = holds.into_iter().partition(self.allows);
        let waiting = waiting.into_iter().reduce(|mut all, hold| {
            all.kind =
                if all.kind == HoldKind::Adoption && hold.kind == HoldKind::LiveNodes { hold.kind } else { all.kind };
            all.message = format!("{}; {}", all.message, hold.message);
            all.preview.extend(hold.preview);
            all
        });
        waiting.map_or(Ok(allowed), |hold| Err(Stop::Held(hold)))
    }

    /// The rest of the change is saved meanwhile, so a dry run shows the token of the next revision.
    fn allows_part(&self, hold: &Hold) -> bool {
        let revisions = [self.revision(), self.revision().saturating_add(1)];
        revisions.into_iter().any(|revision| (self.allows)(&hold.clone().for_state(&self.state(revision))))
    }

    fn record(&self, ledger: &Ledger, mut choices: Choices, is_rewritten: bool, allowed: &[Hold]) -> Option<Stored> {
        if let Some(output) = self.output {
            choices.outputs.insert(output.id());
            if is_rewritten && matches!(output.author(), Author::Other | Author::EditedSince) {
                choices.adopted.insert(output.id(), output.checksum());
            } else {
                choices.adopted.remove(&output.id());
            }
        }
        choices.labels.clone_from(&self.inventory.chosen_labels);
        let notes = allowed
            .iter()
            .filter(|_| !matches!(self.basis, Basis::Rebuild(_)))
            .map(|hold| format!("allowed: {}", hold.message))
            .collect();
        let is_kept = !matches!(self.basis, Basis::Unrecorded);
        is_kept.then(|| Stored::next(self.basis.stored(), ledger, choices, self.by, notes)).flatten()
    }
}

/// A ledger that is partly held passes the same checks as a policy's.
fn checked(ledger: Ledger) -> Result<Ledger, Failure> {
    let flaws = flaws(&ledger);
    if flaws.is_empty() { Ok(ledger) } else { Err(Failure::Unsafe(flaws)) }
}
