//! A WebAssembly policy engine for GPU clusters under Kubernetes and Slurm.
fn main() {}
