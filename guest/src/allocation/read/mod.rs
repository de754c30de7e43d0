//! Kubernetes' objects, from JSON to what the model needs of them.

mod admission;
mod fields;
mod node_selector;
mod objects;
mod pod;
mod request;
mod resources;
mod slice;
mod unmodelled;

pub(crate) use self::admission::admit;
pub(super) use self::admission::{Compiler, Origin, admit_claim};
pub(super) use self::fields::{Field, Read, doubt, read};
pub(super) use self::node_selector::{NodeSelector, Requirement, Term, taint};
pub(super) use self::pod::{ClaimSource, PodSpec};
pub(super) use self::resources::{Resources, read_resources, show_resource, units};
pub(super) use self::slice::{Consumption, CounterSetSpec, Reach, SliceSpec, Traits};
pub use self::slice::{FieldEffect, SliceField};
