//! Hands arbitrary bytes to each of the hosts' parsers. None may panic, and what we write must read back the same.

#![no_main]

use std::collections::BTreeSet;
use std::sync::Arc;

use berth_engine::types::Finding;
use berth_host_k8s::inventory::{Purpose, Sources};
use berth_host_k8s::modelplane;
use berth_host_slurm::{listing, loaded::Loaded};
use berth_input::report::Problem;
use berth_input::{Input, Source};
use berth_layout::Stored;
use berth_topology::hostlist;
use berth_topology::{Folder, Line, Output, Plugin, Topology};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(stored) = Stored::decode("ledger", bytes) {
        assert!(Stored::decode("ledger", &stored.encode()).is_ok_and(|again| again == stored));
    }
    let Some(source) = Source::decode_all("input", bytes.into()).ok().and_then(|mut sheets| sheets.pop()) else {
        return;
    };
    let _ = Loaded::parse(&source.text);
    // Ranges may expand a few bytes to their limit, which is slow and finds nothing new.
    if !source
        .text
        .split(|character: char| !character.is_ascii_digit())
        .any(|digits| digits.len() > 3 && source.text.contains('['))
    {
        slurm_text(&source);
    }
    if let Some(input) = placed(Input::from_sources([source])) {
        objects(&input);
    }
});

fn slurm_text(source: &Arc<Source>) {
    if let Ok(names) = hostlist::expand(&source.text) {
        let again = hostlist::expand(&hostlist::compress(names.iter().map(String::as_str))).unwrap_or_default();
        assert_eq!(BTreeSet::from_iter(again), BTreeSet::from_iter(names));
    }
    let files = Folder::ConfigMap(Arc::default());
    for (name, plugin) in
        ["topology.conf", "topology.yaml"].into_iter().flat_map(|name| [(name, Plugin::Block), (name, Plugin::Tree)])
    {
        let output = Output::new(name.into(), ("berth", plugin), Some(source.text.clone()), files.clone());
        if let Some(Some(topology)) = placed(output.topology()) {
            placed(output.text_for(&Topology { blocks: vec![Line::new("b", ["n1"])], ..topology.clone() }));
            drop(topology.seed());
        }
    }
    // Sheets, and what `nvidia-smi` and `ibnetdiscover` print.
    let input = Input { texts: vec![source.clone()], ..Input::default() };
    placed(Sources::default().read(&input, None, Purpose::Both));
}

fn objects(input: &Input) {
    for document in input.documents.iter().take(4) {
        placed(document.parse::<serde_json::Value>());
        placed::<()>(Err(document.problem(Finding::error("", "").at("spec.devices[0].name"))));
        placed(berth_input::objects::of(document));
    }
    placed(listing::read(input));
    placed(berth_input::objects::read(input));
    for finding in placed(modelplane::read(input)).into_iter().flat_map(|declared| declared.findings) {
        placed::<()>(Err(input.locate(finding)));
    }
}

/// An error has to be one line, and its place inside the file.
fn placed<T>(outcome: Result<T, Problem>) -> Option<T> {
    let inspect = |problem: &Problem| {
        assert!(!problem.to_string().contains('\n'));
        assert!(problem.place.iter().all(|place| place.bytes.start <= place.source.text.len()));
    };
    outcome.inspect_err(inspect).ok()
}
