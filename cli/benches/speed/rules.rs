//! Rules and policies as their authors meet them: saving settings, placing under rules, and building a second policy.

use std::time::Duration;

use berth_engine::Policy;
use berth_input::{Input, Source};
use berth_rollout::State;
use serde_json::json;

use crate::measure::{STANDARD, heading, median, milliseconds, ms, row, scaled};
use crate::support::dra::list;
use crate::support::rollout::Host;
use crate::support::{Scratch, command, run as run_program};

/// Ten of each kind. They read the deployment and the pool together, and change nothing, so the same work is done.
fn twenty_rules(salt: usize) -> String {
    let refuse =
        (0..10).map(|at| json!({"when": format!("pool.name == 'pool-{at}' && deployment.namespace == 'team-{salt}'")}));
    let prefer = (0..10).map(|at| match at % 2 {
        0 => format!("cluster.labels.?tier.orValue('') == 'tier-{at}'"),
        _ => format!("class.name.startsWith('pool-{at}') && deployment.priority > 100"),
    });
    json!({"refuse": Vec::from_iter(refuse), "prefer": Vec::from_iter(prefer)}).to_string()
}

pub fn run() {
    let size = scaled(200);
    let fleet = Source::decode("fleet.json", list(crate::placement::fleet(size, size)).into()).unwrap();
    let question = berth_host_k8s::modelplane::read(&Input::from_sources([fleet]).unwrap()).unwrap().input;
    let ruled = Policy::new(STANDARD.module().clone(), &twenty_rules(0));
    let runs = Vec::from_iter(
        (0..9).map(|_| [&*STANDARD, &ruled].map(|it| milliseconds(|| drop(it.ask(&question).unwrap())))),
    );
    let [plain, ruled] = [0, 1].map(|column| median(runs.iter().map(|run| run[column])));
    heading(&["Work", "Time"]);
    row(&[format!("Placing {size} deployments on {size} pools"), ms(plain)]);
    row(&["The same with 20 rules".into(), format!("{}, {:.0}% more", ms(ruled), 100.0 * (ruled / plain - 1.0))]);

    let scratch = Scratch::new();
    let mut host = Host::start("builtin", Some(&scratch.path("state"))).unwrap();
    host.decide(question).unwrap();
    let swaps = (1..10).map(|salt| {
        let file = scratch.write("rules.json", twenty_rules(salt));
        std::thread::sleep(Duration::from_millis(10));
        milliseconds(|| assert_eq!(host.offer("builtin", &file).state, State::Active))
    });
    row(&["From 20 saved rules to their serving, with a trial on that placement".into(), ms(median(swaps))]);
}

pub fn build() {
    let scratch = Scratch::new();
    heading(&["`berth policy build --debug`", "Time"]);
    for name in ["first", "second"] {
        let berth = |args: &[&str]| {
            run_program(command().args(args).env("CARGO_TARGET_DIR", scratch.path("target")), "").exits(0)
        };
        berth(&["policy", "new", &scratch.path(name)]);
        let build = ["policy", "build", "--debug", &scratch.path(name), "-o", &scratch.path("policy.wasm")];
        row(&[format!("The {name} policy"), format!("{:.1} s", milliseconds(|| drop(berth(&build))) / 1000.0)]);
    }
}

pub fn first_run() {
    let scratch = Scratch::new();
    let explain = |cache: String| {
        let mut berth = command();
        berth.args(["explain", "examples/stuck-claim"]).env("XDG_CACHE_HOME", scratch.path(&cache));
        milliseconds(|| drop(run_program(&mut berth, "").exits(1)))
    };
    let runs = Vec::from_iter((0..9).map(|run| [explain(run.to_string()), explain(run.to_string())]));
    heading(&["`berth explain examples/stuck-claim`", "Time"]);
    for (column, title) in ["With an empty cache", "Again"].into_iter().enumerate() {
        row(&[title.into(), ms(median(runs.iter().map(|run| run[column])))]);
    }
}
