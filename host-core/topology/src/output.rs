//! A file or a ConfigMap key that holds Slurm's topology: what it holds, who wrote that, and what to write instead.

use std::path::Path;
use std::sync::Arc;

use berth_engine::Digest;
use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

use crate::conf_syntax::Conf;
use crate::folder::{Folder, read_text};
use crate::lines::{Named, Plugin, Shape, Topology};
use crate::yaml_list::List;
use crate::{conf_file, yaml_file};

pub const DEFAULT_TOPOLOGY_NAME: &str = "berth";
/// What Slurm calls the topology that it reads from `topology.conf`.
pub const CONF_TOPOLOGY_NAME: &str = "default";

/// Tells a lost ledger from a first run.
const MARK: &str = "# Kept by Berth";

#[derive(Clone, Debug, PartialEq)]
pub enum Dialect {
    Conf,
    /// One named topology, among any others in the file.
    Yaml(String),
}

impl Dialect {
    /// A whole file with this topology alone.
    pub fn render(&self, topology: &Topology) -> String {
        match self {
            Self::Conf => conf_file::render(topology, None),
            Self::Yaml(name) => List::find("---\n").with(None, &yaml_file::block_entry(name, topology, true, None)),
        }
    }

    /// What Slurm calls Berth's topology.
    pub fn slurm_name(&self) -> &str {
        match self {
            Self::Conf => CONF_TOPOLOGY_NAME,
            Self::Yaml(name) => name,
        }
    }
}

/// Whether the text can name a topology in a file, a partition and a node's `Topology=`.
pub fn is_topology_name(text: &str) -> bool {
    text.len() <= 63
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-/".contains(c))
}

/// Who wrote the topology that has the name of Berth's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// There is none.
    Nobody,
    Berth,
    /// It has Berth's mark, but not the checksum of what it holds.
    EditedSince,
    Other,
}

#[derive(Clone)]
pub struct Output {
    pub dialect: Dialect,
    /// The kind of Berth's topology.
    pub plugin: Plugin,
    /// Its name, and what it holds now. The text is empty if it does not exist.
    pub current: Arc<Source>,
    pub exists: bool,
    folder: Folder,
    topologies: Result<Vec<Named>, Problem>,
}

impl Output {
    /// The ending of `name` chooses the dialect.
    pub fn new(name: String, (topology_name, plugin): (&str, Plugin), text: Option<String>, folder: Folder) -> Self {
        let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
        let dialect = if is_yaml { Dialect::Yaml(topology_name.into()) } else { Dialect::Conf };
        let (exists, current) = (text.is_some(), Arc::new(Source { name, text: text.unwrap_or_default() }));
        let topologies = if is_yaml { yaml_file::parse(&current) } else { read_conf(&current, &folder) };
        Self { dialect, plugin, current, exists, folder, topologies }
    }

    pub fn read(path: &Path, own: (&str, Plugin)) -> Result<Self, Problem> {
        let text = read_text(path).map_err(|cause| Finding::error("unreadable-file", cause))?;
        let folder = Folder::Disk(path.parent().unwrap_or(path).into());
        Ok(Self::new(path.display().to_string(), own, text, folder))
    }

    /// The same output with other contents.
    pub fn holding(&self, text: Option<String>) -> Self {
        Self::new(self.current.name.clone(), (self.dialect.slurm_name(), self.plugin), text, self.folder.clone())
    }

    pub fn file_name(&self) -> &str {
        self.current.name.rsplit('/').next().unwrap_or_default()
    }

    /// Another file of the same folder, if it exists. One that cannot be read counts as empty.
    pub fn sibling(&self, file_name: &str) -> Option<Self> {
        let text = self.folder.read(file_name).unwrap_or(Some(String::new()))?;
        let name = format!("{}{file_name}", self.current.name.strip_suffix(self.file_name()).unwrap_or_default());
        Some(Self::new(name, (self.dialect.slurm_name(), self.plugin), Some(text), self.folder.clone()))
    }

    /// How a ledger remembers having taken it over, which in a YAML file goes for one topology alone.
    pub fn id(&self) -> String {
        match &self.dialect {
            Dialect::Conf => self.current.name.clone(),
            Dialect::Yaml(topology) => format!("{}#{topology}", self.current.name),
        }
    }

    /// Every topology of the file, if it can be read.
    pub fn all(&self) -> &[Named] {
        self.topologies.as_deref().unwrap_or_default()
    }

    /// The topologies that are not Berth's.
    pub fn others(&self) -> impl Iterator<Item = &Named> {
        self.topologies.iter().flatten().filter(|named| named.name != self.dialect.slurm_name())
    }

    fn own(&self) -> Option<(usize, &Named)> {
        self.topologies.iter().flatten().enumerate().find(|(_, named)| named.name == self.dialect.slurm_name())
    }

    /// The topology that has the name of Berth's. It is an error if that is of another kind.
    pub fn topology(&self) -> Result<Option<&Topology>, Problem> {
        self.topologies.as_ref().map_err(Problem::clone)?;
        let (kind, help) = match self.own().map(|(_, named)| &named.shape) {
            None => return Ok(None),
            Some(Shape::Lines(topology)) if topology.plugin == self.plugin => return Ok(Some(topology)),
            Some(shape) if self.dialect == Dialect::Conf => {
                (shape.kind(), "to have both, list that one in a `topology.yaml`, and give Berth that file")
            }
            Some(shape) => (shape.kind(), "give Berth's topology another name, and it is added beside that one"),
        };
        let (name, file) = (self.dialect.slurm_name(), &self.current.name);
        let message = format!(
            "`{name}` in `{file}` is a {kind} topology, and Berth does not replace it with a {} one",
            self.plugin.name()
        );
        Err(Finding::error("other-topology", message).with_help(help).into())
    }

    /// Whether it is a `topology.conf` that Slurm could not read either. All of it is Berth's to replace.
    pub fn is_damaged(&self) -> bool {
        self.dialect == Dialect::Conf && self.topologies.is_err()
    }

    /// The name of the topology that jobs get unless their partition names one, once Berth's is in the file.
    pub fn default_name(&self) -> &str {
        let all = self.all();
        let default = all.iter().find(|named| named.asks_for_default).or(all.first());
        default.map_or(self.dialect.slurm_name(), |named| &named.name)
    }

    pub fn author(&self) -> Author {
        let text = match (&self.dialect, self.own()) {
            (Dialect::Yaml(_), Some((index, _))) => List::find(&self.current.text).item(index),
            (Dialect::Yaml(_), None) => "",
            (Dialect::Conf, _) => &self.current.text,
        };
        match self.topology() {
            Ok(None) => Author::Nobody,
            Ok(Some(topology)) if text.contains(&mark(topology)) => Author::Berth,
            _ if text.contains(MARK) => Author::EditedSince,
            _ => Author::Other,
        }
    }

    /// Changes whenever the topology that Berth would replace does.
    pub fn checksum(&self) -> String {
        match self.topology() {
            Ok(Some(topology)) => checksum(topology),
            _ => short_digest(&self.current.text),
        }
    }

    /// Whether replacing Berth's topology would lose nothing that a person wrote, not even a comment.
    pub fn is_as_berth_wrote_it(&self) -> bool {
        match self.topology() {
            Ok(None) => self.dialect != Dialect::Conf || self.current.text.trim().is_empty(),
            Ok(Some(topology)) => self.rewrite(topology).is_ok_and(|text| text == self.current.text),
            Err(_) => false,
        }
    }

    /// What to write so that the output holds `wanted`. None if Slurm would see no difference.
    pub fn text_for(&self, wanted: &Topology) -> Result<Option<String>, Problem> {
        if !self.is_damaged() && self.topology()? == Some(wanted) {
            return Ok(None);
        }
        self.rewrite(wanted).map(Some)
    }

    fn rewrite(&self, wanted: &Topology) -> Result<String, Problem> {
        let mark = mark(wanted);
        let Dialect::Yaml(name) = &self.dialect else {
            let earlier =
                Conf::read(&self.current, &|name| self.folder.include(name)).ok().filter(|_| !self.is_damaged());
            let text = conf_file::render(wanted, earlier.as_ref());
            return Ok(format!(
                "{mark}\n{}",
                String::from_iter(text.split_inclusive('\n').filter(|line| !line.starts_with(MARK)))
            ));
        };
        // With no topology marked as the default, Slurm takes the first, so a later one must not ask.
        let is_default = self.own().map_or(self.others().next().is_none(), |(_, own)| own.asks_for_default);
        let list = List::find(&self.current.text);
        let entry = if list.is_flow() {
            yaml_file::flow_entry(name, wanted, is_default, &mark)
        } else {
            yaml_file::block_entry(name, wanted, is_default, Some(&mark))
        };
        let after = self.holding(Some(list.with(self.own().map(|(index, _)| index), &entry)));
        if after.topology().ok().flatten() != Some(wanted) || !after.others().eq(self.others()) {
            let message = format!("Berth cannot write its topology into `{}` and keep the others", self.current.name);
            let help = "make the file one list, in which no other topology refers to Berth's";
            return Err(Finding::error("invalid-topology", message).with_help(help).into());
        }
        Ok(after.current.text.clone())
    }
}

fn read_conf(source: &Arc<Source>, folder: &Folder) -> Result<Vec<Named>, Problem> {
    let named = |shape| Named { name: CONF_TOPOLOGY_NAME.into(), asks_for_default: true, shape };
    Ok(Vec::from_iter(conf_file::parse(&Conf::read(source, &|name| folder.include(name))?)?.map(named)))
}

/// The checksum tells Berth's own writing from an edit of it, with nothing to remember.
fn mark(topology: &Topology) -> String {
    format!("{MARK} ({}). To change it, change the inventory.", checksum(topology))
}

fn checksum(topology: &Topology) -> String {
    let lines = topology
        .blocks
        .iter()
        .chain(&topology.switches)
        .map(|line| format!("\n{} {}", line.name, line.nodes.join(" ")));
    short_digest(&(crate::lines::sizes(&topology.block_sizes) + &String::from_iter(lines)))
}

fn short_digest(text: &str) -> String {
    Digest::of(text.as_bytes()).hex()[..8].into()
}
