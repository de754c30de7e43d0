//! The room in every pool. Real nodes are judged by the model that `berth explain` uses, and a class stands in only for
//! nodes that do not exist yet and for Synthetic devices.

mod gangs;
mod load;
mod pods;
mod seat;
mod shortage;
mod state;
mod tree;

pub(super) use self::gangs::GangAsk;
pub(super) use self::load::{accelerators, takes_pods};
pub(super) use self::pods::{Pods, Shape};
pub(super) use self::seat::Scope;
pub(super) use self::state::{Footprint, Room, free_devices};
