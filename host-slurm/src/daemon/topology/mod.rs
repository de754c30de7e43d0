//! Getting the wanted topologies into their file and from there into slurmctld.
//!
//! A change of members is applied to the running Slurm. Anything else takes a reconfigure, which is made only if it can
//! destroy nothing.

mod effective;
mod gap;
mod hand_set;
mod late_nodes;
mod moves;
mod preflight;
mod reconfigure;
mod slurm_files;
mod sync;

pub use self::slurm_files::SlurmFiles;
pub(super) use self::sync::TopologySync;
