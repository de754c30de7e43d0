use std::sync::Arc;

use berth_topology::Folder;

use super::*;

fn conf(text: &str) -> SlurmConf {
    let files = [("slurm.conf".to_owned(), text.to_owned())];
    SlurmConf {
        conf: Folder::ConfigMap(Arc::new(files.into())).read_conf("slurm.conf").unwrap().unwrap(),
        changed: None,
    }
}

#[test]
fn only_new_flags_may_differ_from_what_is_live() {
    let live = "ClusterName=lab\nMaxJobCount=5\n";
    let hash = hashes(live)[0];
    for (text, is_live) in [
        (live.to_owned(), true),
        (format!("{live}ReconfigFlags=KeepPartInfo\n"), true),
        (live.replace("Max", "\n# for Berth\nreconfigflags = KeepPartInfo\nMax"), true),
        (format!("{live}# note\n"), false),
        (live.replace('5', "6") + "ReconfigFlags=KeepPartInfo\n", false),
    ] {
        assert_eq!(conf(&text).is_live(hash, ""), is_live, "{text}");
    }
    let hash = hashes(&format!("{live}ReconfigFlags=KeepPartState\n"))[0];
    assert!(conf(&format!("{live}ReconfigFlags=KeepPartInfo\n")).is_live(hash, "KeepPartState"));
}

#[test]
fn a_default_line_counts_for_the_lines_after_it() {
    let file = conf("NodeName=a\nNodeName=DEFAULT Weight=3\nNodeName=n[1-2]\nNodeName=b Weight=4\n");
    let nodes = file.nodes();
    assert_eq!(["a", "n2", "b"].map(|name| nodes[name].get("weight")), [None, Some("3"), Some("4")]);
}
