//! The labels and names of the objects that Berth makes for a ModelDeployment.

use std::collections::BTreeMap;

use berth_engine::Digest;

pub(crate) const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "berth");
pub(crate) const DEPLOYMENT_LABEL: &str = "berth.dev/deployment";
pub(super) const ENGINE_LABEL: &str = "berth.dev/engine";
pub(super) const MEMBER_LABEL: &str = "berth.dev/member";
pub(super) const CLUSTER_LABEL: &str = "berth.dev/cluster";
/// On a workload and its pods. A Node's pool is in Modelplane's own label.
pub(super) const PLACED_ON_LABEL: &str = "berth.dev/pool";
pub(super) const REVISION_LABEL: &str = "berth.dev/revision";
pub(super) const GANG_LABEL: &str = "berth.dev/gang";
pub(super) const SEGMENT_LABEL: &str = "berth.dev/segment";
/// On the pods that take requests.
pub(super) const SERVING_LABEL: &str = "berth.dev/serving";

pub(super) const LONGEST_LABEL: usize = 63;
const HASH_LENGTH: usize = 10;

pub(super) type Labels = BTreeMap<&'static str, String>;

/// What everything of one ModelDeployment carries.
pub(super) fn model_labels(deployment: &str) -> Labels {
    [(MANAGED_BY.0, MANAGED_BY.1.into()), (DEPLOYMENT_LABEL, label_value(deployment))].into()
}

pub(super) fn engine_labels(deployment: &str, engine: &str) -> Labels {
    let mut labels = model_labels(deployment);
    labels.insert(ENGINE_LABEL, engine.into());
    labels
}

/// An object's name as a label's value, which has less room.
pub(crate) fn label_value(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_word = name.starts_with(is_plain) && name.ends_with(is_plain);
    let fits = name.len() <= LONGEST_LABEL && is_word && name.chars().all(|c| is_plain(c) || "-_.".contains(c));
    if fits { name.into() } else { hashed_name(&[name], name, LONGEST_LABEL) }
}

/// A DNS label of at most `length` that reads as `parts` and differs whenever `content` does.
pub(super) fn hashed_name(parts: &[&str], content: &str, length: usize) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    stem.truncate(length - HASH_LENGTH - 1);
    format!("{}-{}", stem.trim_end_matches('-'), short_hash(content)).trim_start_matches('-').into()
}

/// The same for a Service, whose name starts with a letter.
pub(super) fn service_name(parts: &[&str], content: &str, length: usize) -> String {
    let starts_well = parts.first().is_some_and(|first| first.starts_with(|c: char| c.is_ascii_alphabetic()));
    hashed_name(&[&[if starts_well { "" } else { "m" }], parts].concat(), content, length)
}

pub(crate) fn short_hash(content: &str) -> String {
    Digest::of(content.as_bytes()).hex()[..HASH_LENGTH].into()
}
