//! Each host's NVLink domain, from `nvidia-smi -q` or `--query-gpu=fabric.clusterUuid,fabric.cliqueId` as pdsh or clush
//! collect it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

use crate::features::is_safe_node_name;
use crate::hostlist;

/// The states and the statuses of a fabric that does not work.
const FAILURES: [&str; 6] = ["in progress", "not started", "not supported", "error", "insufficient", "timeout"];

/// A domain's id, or why there is none.
type Clique = Result<String, String>;

pub(super) fn is_output(text: &str) -> bool {
    let is_query_row = |line: &str| {
        let rest = prefixed(line).map_or(line, |(_, rest)| rest);
        (prefixed(line).is_some() || text.starts_with("----") || is_uuid(cells(line)[0]))
            && cells(rest).into_iter().any(is_uuid)
    };
    text.lines()
        .take(2000)
        .any(|line| line.contains("NVSMI LOG") || line.contains("ClusterUUID  ") || is_query_row(line))
}

pub(super) fn parse(source: &Arc<Source>) -> Result<BTreeMap<String, Clique>, Problem> {
    let (mut outputs, mut heading) = (BTreeMap::<&str, Vec<&str>>::new(), None);
    let lines: Vec<_> = source.text.lines().collect();
    let is_rule = |at: usize| lines.get(at).is_some_and(|line| line.starts_with("----"));
    for (at, &line) in lines.iter().enumerate().filter(|&(at, line)| !is_rule(at) && !line.trim().is_empty()) {
        // `clush -b` and `dshbak` put the hosts between two rules.
        if at > 0 && is_rule(at - 1) && is_rule(at + 1) && !lines[at - 1].is_empty() && !line.contains(['|', ':']) {
            heading = line.split_whitespace().next();
            outputs.extend(heading.filter(|hosts| !outputs.contains_key(hosts)).map(|hosts| (hosts, Vec::new())));
        } else if let Some(complaint) = complaint(line) {
            prefixed(complaint)
                .into_iter()
                .for_each(|(hosts, _)| _ = outputs.entry(hosts.split(' ').next().unwrap_or(hosts)).or_default());
        } else if let Some((hosts, rest)) = heading.map(|hosts| (hosts, line)).or_else(|| prefixed(line)) {
            outputs.entry(hosts).or_default().push(rest);
        }
    }
    let fail = |message: String| Problem::at(Finding::error("invalid-fabric", message), source, 0..0);
    let (mut cliques, mut allowance) = (BTreeMap::new(), hostlist::MAX_NAMES);
    for (hosts, lines) in outputs {
        let names = hostlist::expand_within(hosts, &mut allowance);
        let (names, clique) =
            (names.map_err(|cause| fail(format!("`{hosts}` is not a list of hosts: {cause}")))?, clique(&lines));
        cliques.extend(names.into_iter().filter(|name| is_safe_node_name(name)).map(|name| (name, clique.clone())));
    }
    let is_cut = !source.text.ends_with('\n') && lines.last().is_some_and(|line| is_cut_short(line, &source.text));
    match cliques.is_empty() {
        true => {
            Err(fail("no line of this `nvidia-smi` output names its host; collect it with `pdsh` or `clush`".into()))
        }
        false if is_cut => {
            let finding = Finding::error("cut-off", "the last line has no end, so the file may be cut off");
            Err(Problem::at(
                finding.with_help("if it is whole, end it with a line break"),
                source,
                source.text.len()..source.text.len(),
            ))
        }
        false => Ok(cliques),
    }
}

/// Whether a last line without an end may have lost digits of its clique.
fn is_cut_short(line: &str, text: &str) -> bool {
    let number = line.rsplit([' ', ',']).next().unwrap_or_default();
    number.parse::<u32>().is_ok() && !text.contains(&format!(" {number}\n"))
}

/// What pdsh or clush itself says of a host that it could not reach.
fn complaint(line: &str) -> Option<&str> {
    let (speaker, rest) = line.split_once(": ")?;
    (speaker == "clush" || speaker.starts_with("pdsh@")).then_some(rest)
}

/// Splits `HOSTS: text`.
fn prefixed(line: &str) -> Option<(&str, &str)> {
    let (hosts, rest) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_.-[],".contains(c);
    (hosts.starts_with(|c: char| c.is_ascii_alphanumeric()) && hosts.chars().all(is_part)).then_some((hosts, rest))
}

fn cells(row: &str) -> Vec<&str> {
    row.split(',').map(str::trim).collect()
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36
        && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit())
}

/// All of a host's GPUs have to agree.
fn clique(lines: &[&str]) -> Clique {
    let is_long = lines.iter().any(|line| line.trim() == "Fabric");
    let gpus = if is_long { sections(lines) } else { rows(lines) };
    let ids = gpus.iter().map(Gpu::clique).collect::<Result<BTreeSet<_>, _>>()?;
    match Vec::from_iter(ids).as_slice() {
        [] => Err("`nvidia-smi` gave no fabric".into()),
        [only] => Ok(only.clone()),
        _ => Err("its GPUs are in different domains".into()),
    }
}

#[derive(Default)]
struct Gpu<'a> {
    uuid: &'a str,
    clique: &'a str,
    failure: Option<&'a str>,
}

impl<'a> Gpu<'a> {
    /// The two forms spell a field differently: `CliqueId`, `fabric.clique_id`.
    fn set(&mut self, field: &str, value: &'a str) {
        match field.trim().trim_start_matches("fabric.").replace('_', "").to_lowercase().as_str() {
            "clusteruuid" => self.uuid = value,
            "cliqueid" => self.clique = value,
            "state" if value != "Completed" => self.failure = Some(value),
            "status" if value != "Success" => self.failure = self.failure.or(Some(value)),
            _ => {}
        }
    }

    fn clique(&self) -> Clique {
        match self.failure {
            Some(failure) => Err(format!("its fabric says `{failure}`")),
            None if !is_uuid(self.uuid) || self.clique.parse::<u32>().is_err() => {
                Err("`nvidia-smi` gave no fabric".into())
            }
            None if self.uuid.bytes().all(|byte| matches!(byte, b'0' | b'-')) => {
                Err("its cluster's UUID is all zeros".into())
            }
            None => Ok(format!("{}.{}", self.uuid.to_ascii_lowercase(), self.clique)),
        }
    }
}

/// The `Fabric` sections of `-q`. Fields that are nested deeper, such as those of `Health`, do not count.
fn sections<'a>(lines: &[&'a str]) -> Vec<Gpu<'a>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let section = |at: usize| {
        let fields = lines[at + 1..].iter().take_while(|line| indent(line) > indent(lines[at]));
        let (mut gpu, depth) = (Gpu::default(), lines.get(at + 1).map_or(0, |line| indent(line)));
        for (field, value) in fields.filter(|line| indent(line) == depth).filter_map(|line| line.split_once(':')) {
            gpu.set(field, value.trim());
        }
        gpu
    };
    (0..lines.len()).filter(|&at| lines[at].trim() == "Fabric").map(section).collect()
}

/// The rows of a query. Without a header, the clique is the number after the UUID, or else the one before it.
fn rows<'a>(lines: &[&'a str]) -> Vec<Gpu<'a>> {
    let header = lines.iter().find(|line| line.contains("fabric.")).map(|line| cells(line));
    let row = |line: &&'a str| {
        let (mut gpu, cells) = (Gpu::default(), cells(line));
        if let Some(header) = &header {
            header.iter().zip(&cells).for_each(|(field, value)| gpu.set(field, value));
        } else if let Some(at) = cells.iter().position(|cell| is_uuid(cell)) {
            let mut beside = cells.get(at + 1).into_iter().chain(cells[..at].last());
            (gpu.uuid, gpu.clique) = (cells[at], beside.find(|cell| cell.parse::<u32>().is_ok()).unwrap_or(&""));
            let status = cells.iter().skip_while(|cell| **cell != "Completed").nth(1);
            let status =
                status.filter(|cell| cell.contains(char::is_alphabetic) && **cell != "Success" && !is_uuid(cell));
            gpu.failure = status
                .or(cells.iter().find(|cell| FAILURES.iter().any(|it| cell.to_lowercase().contains(it))))
                .copied();
        }
        gpu
    };
    // ssh's own remarks, such as a new host key, come on the same stream.
    let is_row = |line: &&&str| {
        !line.contains("fabric.") && cells(line).iter().any(|cell| is_uuid(cell) || cell.contains("N/A"))
    };
    lines.iter().filter(is_row).map(row).collect()
}
