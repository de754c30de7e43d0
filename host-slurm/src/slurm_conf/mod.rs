//! `slurm.conf`, which a reconfigure makes Slurm return to.

mod gres;
mod partitions;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::SystemTime;

use berth_topology::conf_syntax::{Conf, Statement};
use berth_topology::hostlist;

pub(crate) use self::gres::changed_gres;
pub(crate) use self::partitions::{Keeps, changed_job_defaults, changed_partitions};

pub(crate) struct SlurmConf {
    pub conf: Conf,
    /// When one of its files last changed, if that is known.
    pub changed: Option<SystemTime>,
}

/// A line of nodes or of a partition, with the `DEFAULT` lines before it.
#[derive(Clone, Default)]
pub(crate) struct Record<'a>(Vec<&'a Statement>);

impl<'a> Record<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0.iter().rev().find_map(|statement| statement.get(key))
    }
}

impl SlurmConf {
    /// Each name that follows a key such as `partitionname`, with its record.
    fn records<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, Record<'a>)> {
        let mut defaults = Vec::new();
        self.conf.headed(key).filter_map(move |statement| {
            let name = statement.pairs[0].1.as_str();
            if name.eq_ignore_ascii_case("DEFAULT") {
                defaults.push(statement);
                return None;
            }
            Some((name, Record([&defaults[..], &[statement]].concat())))
        })
    }

    pub fn nodes(&self) -> HashMap<String, Record<'_>> {
        let names = |list| hostlist::expand(list).unwrap_or_default().into_iter();
        self.records("nodename")
            .flat_map(|(list, record)| names(list).map(move |name| (name, record.clone())))
            .collect()
    }

    /// Each partition with the topology that it names.
    pub fn partition_topologies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.records("partitionname").map(|(name, record)| (name, record.get("topology").unwrap_or_default()))
    }

    pub fn controllers(&self) -> usize {
        let keys = self.conf.statements.iter().flat_map(|statement| &statement.pairs).map(|(key, _)| key.as_str());
        keys.filter(|key| ["slurmctldhost", "controlmachine", "backupcontroller"].contains(key)).count()
    }

    /// Whether slurmctld, which shows this hash and these flags, has read just these files. Their `ReconfigFlags` may
    /// differ, since that is what an operator sets so that a reconfigure can go ahead.
    pub fn is_live(&self, live_hash: u32, live_flags: &str) -> bool {
        let text = &self.conf.text;
        let mut texts = vec![text.clone()];
        for line in self.conf.headed("reconfigflags").filter(|line| line.pairs.len() == 1) {
            let (before, after) = (&text[..line.span.start], &text[line.span.end..]);
            texts.push(format!("{before}ReconfigFlags={live_flags}\n{after}"));
            texts.push(format!("{before}{after}"));
            // It may have come with a comment, or after an empty line.
            let starts = before.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]).skip(1).take(4);
            let is_filler =
                |start: &usize| before[*start..].lines().all(|line| line.trim().is_empty() || line.starts_with('#'));
            texts.extend(starts.take_while(is_filler).map(|start| format!("{}{after}", &before[..start])));
        }
        texts.iter().any(|text| hashes(text).contains(&live_hash))
    }
}

/// Slurm's checksum of its files: the CRC with the polynomial 0x1021, in a register that keeps the bits shifted out. It
/// depends on whether `char` is signed, and on the file's encoding.
fn hashes(text: &str) -> Vec<u32> {
    let shift = |register: u32, _| (register << 1) ^ if register & 0x8000 == 0 { 0 } else { 0x1021 };
    let one_byte_each: Option<Vec<u8>> = text.chars().map(|character| u8::try_from(character).ok()).collect();
    let encodings = [Some(text.as_bytes().to_vec()), one_byte_each.filter(|_| !text.is_ascii())];
    let widenings: [fn(u8) -> u32; 2] = [u32::from, |byte| i32::from(byte.cast_signed()).cast_unsigned()];
    let hash = |bytes: &[u8], widen: fn(u8) -> u32| {
        bytes.iter().fold(0, |register, &byte| (0..8).fold(register ^ (widen(byte) << 8), shift))
    };
    encodings.iter().flatten().flat_map(|bytes| widenings.map(|widen| hash(bytes, widen))).collect()
}
