//! One pass of a daemon, from an inventory to what may be written, with every guard on the way.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use berth_engine::Digest;
use berth_engine::topology::{History, Layout, LayoutInput, Ledger, RackState};
use berth_engine::types::Finding;

use crate::Stored;
use berth_checks::Failure;
use berth_decider::{Decided, Decider};
use berth_input::Source;
use berth_input::report::Problem;
use berth_topology::{Dialect, Slot, Topology, slots, some_nodes};

/// A file or a ConfigMap key that holds Slurm's topology.
pub struct Output {
    pub dialect: Dialect,
    /// Its name, and what it holds now. The text is empty if it does not exist.
    pub current: Arc<Source>,
}

pub struct Pass<'a> {
    pub decider: &'a Decider,
    pub topic: &'a str,
    /// From [`berth_topology::Inventory::question`].
    pub question: LayoutInput,
    pub stored: Option<&'a Stored>,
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
    /// A `topology.yaml` whose other topologies could not be kept.
    #[error(transparent)]
    Unreadable(#[from] Problem),
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// A change that waits for the operator.
#[derive(Clone, Debug)]
pub struct Hold {
    pub kind: HoldKind,
    /// Names this change to this revision of the ledger, so that it allows nothing else, and nothing twice.
    pub token: String,
    pub message: String,
    /// What would change, a line each.
    pub preview: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldKind {
    Adoption,
    Drop,
    Reshape,
}

impl Pass<'_> {
    pub async fn plan(mut self) -> Result<Plan, Stop> {
        if self.question.groups.is_empty() && self.stored.is_none() {
            return Err(Stop::EmptyInventory);
        }
        let foreign = self.foreign_topology()?;
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        // Whole seconds would cut a grace period short by up to one.
        self.question.grace = self.grace.as_secs().saturating_add((!self.grace.is_zero()).into());
        self.question.now = now;
        self.question.history = match (self.stored, &foreign) {
            (Some(stored), _) => History::Ledger(stored.ledger.clone()),
            (None, Some(topology)) => History::Seed(topology.seed()),
            (None, None) => History::Fresh,
        };
        let (Decided { answer: mut layout, digest }, reshape) = self.decide().await?;
        let wanted = Topology::of(&layout.ledger);
        let mut holds =
            Vec::from_iter(self.output.zip(foreign).and_then(|(output, old)| adoption(output, &old, &wanted)));
        if let Some(stored) = self.stored {
            holds.extend(
                reshape.map(|message| hold(HoldKind::Reshape, message, Topology::of(&stored.ledger).preview(&wanted))),
            );
            holds.extend(mass_drop(&stored.ledger, &layout.ledger, self.question.groups.is_empty()));
        }
        self.ask_operator(holds)?;
        layout.findings.extend(self.output.and_then(Output::warning));
        Ok(Plan {
            save: Stored::next(self.stored, &layout.ledger, self.output.map(Output::id).as_deref()),
            text: self.output.map(|output| output.text_for(&wanted)).transpose()?.flatten(),
            recheck: layout.expires.map(|end| Duration::from_secs(end.saturating_sub(now).max(1))),
            layout,
            digest,
        })
    }

    /// The topology in an output that the ledger has not taken over.
    fn foreign_topology(&self) -> Result<Option<Topology>, Stop> {
        let Some(output @ Output { dialect, current }) = self.output else { return Ok(None) };
        match self.stored {
            Some(stored) if stored.outputs.contains(&output.id()) => Ok(None),
            None if dialect.is_marked(current) => Err(Stop::LedgerLost(current.name.clone())),
            _ => Ok(output.topology()?),
        }
    }

    /// The answer, and the policy's objection if it took new sizes to get one.
    async fn decide(&self) -> Result<(Decided<Layout>, Option<String>), Failure> {
        let objection = match self.decider.decide_on(self.topic, Arc::new(self.question.clone())).await {
            Err(Failure::Refused(ref findings))
                if let [only] = &findings[..]
                    && only.code == "reshape" =>
            {
                only.message.clone()
            }
            decided => return Ok((decided?, None)),
        };
        let mut question = self.question.clone();
        question.shape.reshape = true;
        Ok((self.decider.decide_on(self.topic, Arc::new(question)).await?, Some(objection)))
    }

    /// All the holds of a pass share one token, since they can only go ahead together.
    fn ask_operator(&self, mut holds: Vec<Hold>) -> Result<(), Stop> {
        let mut state = format!("{}\n{}", self.topic, self.stored.map_or(0, |stored| stored.revision));
        state.extend(holds.iter().flat_map(|hold| hold.preview.iter().chain([&hold.message])).map(String::as_str));
        let digest = ring::digest::digest(&ring::digest::SHA256, state.as_bytes());
        // The letter keeps YAML from reading it as a number.
        let token = digest.as_ref().iter().take(4).fold("t".to_owned(), |token, byte| format!("{token}{byte:02x}"));
        holds.iter_mut().for_each(|hold| hold.token.clone_from(&token));
        let waiting = holds.into_iter().filter(|hold| !(self.allows)(hold)).reduce(|mut all, hold| {
            all.message = format!("{}; {}", all.message, hold.message);
            all.preview.extend(hold.preview);
            all
        });
        waiting.map_or(Ok(()), |hold| Err(Stop::Held(hold)))
    }
}

impl Output {
    pub fn new(name: String, topology_name: &str, text: String) -> Self {
        Self { dialect: Dialect::for_file(&name, topology_name), current: Arc::new(Source { name, text }) }
    }

    /// How a ledger remembers having taken it over, which in a YAML file goes for one topology alone.
    pub fn id(&self) -> String {
        match &self.dialect {
            Dialect::Conf => self.current.name.clone(),
            Dialect::Yaml(topology) => format!("{}#{topology}", self.current.name),
        }
    }

    /// Whether writing it would replace something that Berth did not write.
    pub fn is_foreign(&self) -> bool {
        !matches!(self.unmarked_topology(), Ok(None))
    }

    /// What to write so that the output holds `wanted`. None if Slurm would see no difference.
    pub fn text_for(&self, wanted: &Topology) -> Result<Option<String>, Problem> {
        let text = self.dialect.rewrite(&self.current, wanted)?;
        let is_right = text == self.current.text
            || self.dialect.parse(&self.current).is_ok_and(|current| current.as_ref() == Some(wanted));
        Ok(Some(text).filter(|_| !is_right))
    }

    /// For a layout whose ledger is someone else's: the hold on replacing a topology that Berth did not write.
    pub fn adoption_for(&self, wanted: &Topology) -> Result<Option<Hold>, Problem> {
        Ok(self.unmarked_topology()?.and_then(|old| adoption(self, &old, wanted)))
    }

    fn unmarked_topology(&self) -> Result<Option<Topology>, Problem> {
        if self.dialect.is_marked(&self.current) { Ok(None) } else { self.topology() }
    }

    /// A `topology.conf` that cannot be read counts as having no block.
    fn topology(&self) -> Result<Option<Topology>, Problem> {
        match self.dialect.parse(&self.current) {
            Err(_) if self.dialect == Dialect::Conf => Ok(Some(Topology::default())),
            parsed => parsed,
        }
    }

    fn warning(&self) -> Option<Finding> {
        let other = self.dialect.other_default(&self.current)?;
        let message = format!("Slurm's default topology in `{}` is `{other}`, and not Berth's", self.current.name);
        let help = "name Berth's in a partition's `Topology=`, or give Berth that topology's name to adopt it";
        Some(Finding::warning("not-default-topology", message).with_help(help))
    }
}

fn hold(kind: HoldKind, message: String, preview: Vec<String>) -> Hold {
    Hold { kind, token: String::new(), message, preview }
}

/// A file that loses nothing by being replaced, such as one that `berth layout` printed, needs no word.
fn adoption(output: &Output, old: &Topology, wanted: &Topology) -> Option<Hold> {
    let mut preview = old.preview(wanted);
    if old.blocks.is_empty() {
        preview.push("what it holds is not a block topology that Berth can read, and all of it goes".into());
    }
    let message = format!("`{}` holds a topology that Berth did not write", output.current.name);
    (!preview.is_empty()).then(|| hold(HoldKind::Adoption, message, preview))
}

/// For the command line, which warns where a daemon would hold.
pub fn drop_warning(before: &Ledger, after: &Ledger) -> Option<Finding> {
    let warning = Finding::warning("mass-drop", mass_drop(before, after, false)?.message);
    Some(warning.with_help("check that the inventory is whole; the racks keep their places either way"))
}

/// A rack counts as dropped when its grace period starts, so that half an inventory changes nothing at all.
fn mass_drop(before: &Ledger, after: &Ledger, is_empty: bool) -> Option<Hold> {
    fn available(ledger: &Ledger) -> impl Iterator<Item = Slot<'_>> {
        slots(ledger).filter(|slot| slot.rack().is_some_and(|rack| rack.state == RackState::Available))
    }
    let staying: HashSet<_> = available(after).flat_map(Slot::members).collect();
    let (mut total, mut dropped, mut whole_racks, mut preview) = (0, 0, 0, Vec::new());
    for slot in available(before) {
        let had = slot.members().count();
        let lost: Vec<_> = slot.members().filter(|node| !staying.contains(node)).collect();
        total += had;
        dropped += lost.len();
        if !lost.is_empty() {
            whole_racks += usize::from(lost.len() == had);
            preview.push(format!("`{}` loses {}", slot.block.name, some_nodes(lost)));
        }
    }
    let rack_size = before.block_sizes.first().map_or(0, |&size| size as usize);
    let exceeds_a_rack = whole_racks > 1 || (preview.len() > 1 && dropped > rack_size);
    let message = match dropped {
        1.. if is_empty => format!("the inventory is empty, and had {total} nodes"),
        _ if 4 * dropped > total && exceeds_a_rack => format!("{dropped} of {total} nodes would be dropped at once"),
        _ => return None,
    };
    Some(hold(HoldKind::Drop, message, preview))
}
