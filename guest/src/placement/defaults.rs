//! Empty inputs, so that a test names only the fields that it is about.

use super::{Cluster, Deployment, Engine, Pool};

impl Default for Cluster {
    fn default() -> Self {
        Self { name: String::new(), labels: Vec::new(), taints: Vec::new() }
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self { cluster: 0, name: String::new(), class_name: String::new(), size: None, floor: 0, nodes: None }
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self { name: String::new(), copies: 1, members: Vec::new() }
    }
}

impl Default for Deployment {
    fn default() -> Self {
        Self {
            namespace: "default".into(),
            name: String::new(),
            labels: Vec::new(),
            priority: 0,
            replicas: 1,
            cluster_selector: Vec::new(),
            tolerations: Vec::new(),
            engines: Vec::new(),
            earlier: Vec::new(),
        }
    }
}
