//! How the running partitions differ from `slurm.conf`, in whatever `scontrol` can change.

use std::collections::{BTreeMap, BTreeSet};

use berth_topology::hostlist;

use super::{Record, SlurmConf};
use crate::nodes::Node;
use crate::partitions::Partition;

/// What `ReconfigFlags` keeps of a partition. Each keeps all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Keeps {
    Nothing,
    State,
    Info,
    /// No flag does.
    Everything,
}

/// How a value in the file reads in Slurm's JSON.
#[derive(Clone, Copy)]
enum Form {
    /// A list in any order and case, where `ALL` is the same as none.
    Names,
    /// With the value that it has by default.
    Number(&'static str),
    Minutes(&'static str),
    /// `YES` adds this to the list of flags.
    Flag(&'static str),
}

use Form::{Flag, Minutes, Names, Number};

/// The keys that map to one field each, which `KeepPartInfo` keeps.
const FIELDS: [(&str, &str, Form); 26] = [
    ("AllocNodes", "/nodes/allowed_allocation", Names),
    ("AllowAccounts", "/accounts/allowed", Names),
    ("AllowGroups", "/groups/allowed", Names),
    ("AllowQos", "/qos/allowed", Names),
    ("Alternate", "/alternate", Names),
    ("DenyAccounts", "/accounts/deny", Names),
    ("DenyQos", "/qos/deny", Names),
    ("QOS", "/qos/assigned", Names),
    ("Topology", "/topology", Names),
    ("GraceTime", "/grace_time", Number("0")),
    ("MaxCPUsPerNode", "/maximums/cpus_per_node", Number("INFINITE")),
    ("MaxCPUsPerSocket", "/maximums/cpus_per_socket", Number("INFINITE")),
    ("MaxNodes", "/maximums/nodes", Number("INFINITE")),
    ("MinNodes", "/minimums/nodes", Number("0")),
    ("OverTimeLimit", "/maximums/over_time_limit", Number("")),
    ("PriorityJobFactor", "/priority/job_factor", Number("1")),
    ("PriorityTier", "/priority/tier", Number("1")),
    ("DefaultTime", "/defaults/time", Minutes("")),
    ("MaxTime", "/maximums/time", Minutes("INFINITE")),
    ("Default", "/flags", Flag("DEFAULT")),
    ("DisableRootJobs", "/flags", Flag("NO_ROOT")),
    ("Hidden", "/flags", Flag("HIDDEN")),
    ("LLN", "/flags", Flag("LLN")),
    ("PowerDownOnIdle", "/flags", Flag("PDOI")),
    ("ReqResv", "/flags", Flag("REQ_RESV")),
    ("RootOnly", "/flags", Flag("ROOT_ONLY")),
];
/// No flag keeps these.
const MEMORY: [(&str, &str); 4] = [
    ("DefMemPerCPU", "/defaults/partition_memory_per_cpu"),
    ("DefMemPerNode", "/defaults/partition_memory_per_node"),
    ("MaxMemPerCPU", "/maximums/partition_memory_per_cpu"),
    ("MaxMemPerNode", "/maximums/partition_memory_per_node"),
];

/// What a reconfigure would do to each partition, with the least that would have to be kept to prevent it.
pub(crate) fn changed_partitions(
    live: &[Partition],
    file: &SlurmConf,
    nodes: &BTreeMap<String, Node>,
) -> Vec<(Keeps, String)> {
    let mut records: BTreeMap<_, _> = file.records("partitionname").collect();
    let default = file.records("partitionname").filter(|(_, record)| is_yes(record.get("default"))).last();
    let mut changes = Vec::new();
    for partition in live {
        let (name, record) = (partition.name(), records.remove(partition.name()));
        let compared = Compared { partition, record: record.clone().unwrap_or_default(), file, nodes };
        let mut differences = compared.limits();
        if record.is_none() {
            changes.push((
                Keeps::Info,
                format!("the partition `{name}` is not in `slurm.conf`: it would go, and its jobs be killed"),
            ));
        } else {
            differences.extend(compared.settings(default.as_ref().is_some_and(|(default, _)| *default == name)));
        }
        let (unknown, known): (Vec<_>, Vec<_>) = differences.into_iter().partition(|(.., value)| value.is_none());
        for (keeps, key, value) in known {
            changes.push((keeps, would_lose(name, key, &value.unwrap_or_default())));
        }
        if let Some((keeps, key, _)) = unknown.into_iter().max() {
            changes.push((
                keeps,
                format!("this Slurm does not show whether `{key}` of the partition `{name}` was changed"),
            ));
        }
    }
    let deleted = records.into_keys().map(|name| format!("the partition `{name}` was deleted, and would come back"));
    changes.extend(deleted.map(|change| (Keeps::Everything, change)));
    changes
}

/// The partitions, of those given with their `JobDefaults`, that have others in the file. No flag keeps these.
pub(crate) fn changed_job_defaults(live: Vec<(String, String)>, file: &SlurmConf) -> Vec<(Keeps, String)> {
    let records: BTreeMap<_, _> = file.records("partitionname").collect();
    let differs = |(name, defaults): &(String, String)| {
        let record = records.get(name.as_str()).cloned().unwrap_or_default();
        let written = ["defcpupergpu", "defmempergpu"].map(|key| Some(format!("{key}={}", number(record.get(key)?))));
        let defaults = defaults.trim_start_matches("(null)").to_lowercase();
        BTreeSet::from_iter(defaults.split_terminator(',')) != written.iter().flatten().map(String::as_str).collect()
    };
    let effect = |(name, defaults): (String, String)| (Keeps::Everything, would_lose(&name, "JobDefaults", &defaults));
    live.into_iter().filter(differs).map(effect).collect()
}

fn would_lose(partition: &str, key: &str, value: &str) -> String {
    format!("the partition `{partition}` would lose `{key}={value}`, which `slurm.conf` lacks")
}

struct Compared<'a> {
    partition: &'a Partition,
    record: Record<'a>,
    file: &'a SlurmConf,
    nodes: &'a BTreeMap<String, Node>,
}

/// A key, and its running value if Slurm shows that.
type Difference = (Keeps, &'static str, Option<String>);

impl Compared<'_> {
    fn differs(
        &self,
        keeps: Keeps,
        key: &'static str,
        path: &str,
        is_same: impl Fn(&str) -> bool,
    ) -> Option<Difference> {
        let live = self.partition.field(path);
        (!live.as_deref().is_some_and(is_same)).then_some((keeps, key, live))
    }

    fn written(&self, key: &str) -> Option<&str> {
        let key = key.to_lowercase();
        let inherited = match &*key {
            "priorityjobfactor" | "prioritytier" => self.record.get("priority"),
            "disablerootjobs" => self.file.conf.get(&key),
            _ => None,
        };
        self.record.get(&key).or(inherited)
    }

    fn limits(&self) -> Vec<Difference> {
        let memory = MEMORY.into_iter().filter_map(|(key, path)| {
            let written = [self.written(key), self.written(key).or(self.file.conf.get(&key.to_lowercase()))];
            let size = |text: &str| Some(number(text)).filter(|size| !["0", "", "INFINITE"].contains(&&**size));
            self.differs(Keeps::Everything, key, path, |live| written.iter().any(|it| it.and_then(size) == size(live)))
        });
        let weights = names(self.written("TRESBillingWeights").unwrap_or_default());
        let billing = self
            .differs(Keeps::Everything, "TRESBillingWeights", "/tres/billing_weights", |live| names(live) == weights);
        memory.chain(billing).filter(|(.., live)| live.is_some()).collect()
    }

    fn settings(&self, is_default: bool) -> Vec<Difference> {
        let fields = FIELDS.into_iter().filter_map(|(key, path, form)| {
            let written = self.written(key);
            let is_set = |live: &str, flag: &str| live.split(',').any(|own| own == flag);
            let mut difference = self.differs(Keeps::Info, key, path, |live| match form {
                Names => names(live) == names(written.unwrap_or_default()),
                Number(default) => written.map_or(default.into(), number) == live,
                Minutes(default) => written.map_or(default.into(), minutes) == live,
                Flag(flag) => is_set(live, flag) == if key == "Default" { is_default } else { is_yes(written) },
            })?;
            if let (Flag(flag), Some(live)) = (form, &mut difference.2) {
                *live = if is_set(live, flag) { "YES" } else { "NO" }.into();
            }
            Some(difference)
        });
        let upper = |key: &str| self.written(key).unwrap_or_default().to_uppercase();
        let shared = self.written("OverSubscribe").or(self.written("Shared")).unwrap_or("NO").to_uppercase();
        let sharing = match &*shared {
            "EXCLUSIVE" | "YES:1" => "NO".into(),
            "YES" | "FORCE" => format!("{shared}:4"),
            other => other.into(),
        };
        let exclusive = [
            (is_yes(self.written("ExclusiveUser")), "USER"),
            (is_yes(self.written("ExclusiveTopo")), "TOPO"),
            (shared == "EXCLUSIVE", "NODE"),
        ];
        let mut exclusive: Vec<_> =
            exclusive.into_iter().filter(|(is_set, _)| *is_set).map(|(_, it)| it.to_owned()).collect();
        exclusive
            .extend(self.written("Exclusive").map(str::to_uppercase).or(exclusive.is_empty().then(|| "NO".into())));
        let preemption = names(
            &self
                .written("PreemptMode")
                .map_or("CLUSTER_GLOBAL".into(), |it| it.to_uppercase().replace("OFF", "DISABLED")),
        );
        let binding = upper("CpuBind").replace("OFF", "");
        let others = [
            self.differs(Keeps::State, "State", "/partition/state", |live| {
                live.eq_ignore_ascii_case(self.written("State").unwrap_or("UP"))
            }),
            self.differs(Keeps::Info, "Nodes", "/nodes/configured", |live| self.has_its_nodes(live)),
            self.differs(Keeps::Info, "OverSubscribe", "/partition/oversubscribe", |live| {
                live == sharing || live == shared
            }),
            self.differs(Keeps::Info, "Exclusive", "/partition/exclusive", |live| {
                exclusive.iter().any(|it| it == live)
            }),
            self.differs(Keeps::Info, "PreemptMode", "/preempt_mode", |live| names(live) == preemption),
            self.differs(Keeps::Info, "CpuBind", "/cpus/task_binding", |live| {
                live.is_empty() == binding.is_empty() && live.contains(&binding)
            }),
        ];
        fields.chain(others.into_iter().flatten()).collect()
    }

    /// `Nodes` may name `ALL` and NodeSets, whose members follow from the nodes that Slurm has now.
    fn has_its_nodes(&self, live: &str) -> bool {
        let expand = |list: &str| hostlist::expand(list).unwrap_or_default();
        let (live, mut written, mut sets) = (BTreeSet::from_iter(expand(live)), BTreeSet::new(), BTreeSet::new());
        let (mut possible, node_sets) = (BTreeSet::new(), BTreeMap::from_iter(self.file.records("nodeset")));
        for name in expand(self.written("Nodes").unwrap_or_default()) {
            let set = node_sets.get(&*name);
            if set.is_none() && !name.eq_ignore_ascii_case("ALL") {
                written.insert(name);
                continue;
            }
            let (listed, feature) =
                (set.map_or(Some("ALL"), |set| set.get("nodes")), set.and_then(|set| set.get("feature")));
            let is_all = listed.is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
            let members =
                self.nodes.values().filter(|node| is_all || node.available.iter().any(|it| Some(&**it) == feature));
            possible.extend(members.map(|node| node.name.clone()).chain(expand(listed.unwrap_or_default())));
            sets.insert(name.to_lowercase());
        }
        let live_sets = self.partition.field("/node_sets").unwrap_or_default().to_lowercase();
        written.is_subset(&live)
            && live.difference(&written).all(|node| possible.contains(node))
            && BTreeSet::from_iter(expand(&live_sets)) == sets
    }
}

fn is_yes(value: Option<&str>) -> bool {
    value.is_some_and(|value| ["yes", "true", "up", "1"].iter().any(|word| word.eq_ignore_ascii_case(value)))
}

fn names(list: &str) -> BTreeSet<String> {
    let names = hostlist::expand(&list.to_lowercase()).unwrap_or_else(|_| vec![list.into()]);
    names.into_iter().filter(|name| name != "all").collect()
}

fn is_infinite(text: &str) -> bool {
    ["INFINITE", "UNLIMITED", "-1"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A count may be written in units of 1,024, as in `2k`.
fn number(text: &str) -> String {
    let (digits, unit) = text.strip_suffix(['k', 'K']).map_or((text, 1), |digits| (digits, 1024));
    match digits.parse::<u64>() {
        Ok(number) => number.saturating_mul(unit).to_string(),
        Err(_) if is_infinite(text) => "INFINITE".into(),
        Err(_) => text.into(),
    }
}

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`, rounded up.
fn minutes(text: &str) -> String {
    let parts = text.split(['-', ':']).map(str::parse::<u32>).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    let units: &[u64] = match parts.len() {
        0 => return number(text),
        _ if text.contains('-') => &[86_400, 3600, 60, 1],
        3 => &[3600, 60, 1],
        _ => &[60, 1],
    };
    parts.iter().zip(units).map(|(&count, unit)| u64::from(count) * unit).sum::<u64>().div_ceil(60).to_string()
}
