apiVersion: v2
name: berth
description: The Kubernetes controller of Berth, a WebAssembly policy engine for GPU clusters
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"
