//! Slurm's protocols, and the daemon.
