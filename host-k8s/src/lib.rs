//! Kubernetes objects to and from policy types, and the controller.
