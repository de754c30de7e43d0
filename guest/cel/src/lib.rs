//! Kubernetes' DRA dialect of CEL: check, cost, evaluate and explain.
