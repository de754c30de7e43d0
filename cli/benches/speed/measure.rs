//! What the sections share: the policy, clocks and tables.

use std::process::Command;
use std::sync::LazyLock;
use std::time::Instant;

use berth_engine::types::Kubernetes;
use berth_engine::{Compiler, Fleet, Policy};
use berth_input::{Input, Source};

use crate::support::{root, run};

/// The policy that the binary embeds.
pub static STANDARD: LazyLock<Policy> = LazyLock::new(|| {
    let component = include_bytes!(concat!(env!("OUT_DIR"), "/standard.wasm"));
    Policy::new(Compiler::new(None).unwrap().load(component, || ()).unwrap(), "{}")
});

/// Loads a cluster into the standard policy. Gives the positions of its pods and claims whose names start with `prefix`.
pub fn fleet(texts: &[&str], prefix: &str) -> (Fleet, Vec<u32>) {
    let sources = texts.iter().map(|&json| Source::decode("input.json", json.into()).unwrap());
    let objects = berth_input::objects::read(&Input::from_sources(sources).unwrap()).unwrap();
    let named = objects.items.iter().zip(0..).filter(|(item, _)| item.subject.name.starts_with(prefix));
    let positions = named.map(|(_, position)| position).collect();
    (Fleet::load(&STANDARD, &Kubernetes::unknown(), &objects).unwrap(), positions)
}

/// A size, divided by `BERTH_BENCH_SHRINK` for a quick check that a section runs.
pub fn scaled(size: usize) -> usize {
    size / std::env::var("BERTH_BENCH_SHRINK").map_or(1, |divisor| divisor.parse().unwrap())
}

/// How long `work` takes.
pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The cost of a whole `berth` process.
pub struct Process {
    pub milliseconds: f64,
    pub cpu_milliseconds: f64,
    pub peak_megabytes: f64,
}

/// Rust's standard library cannot read a child's resource usage, and the labs need Python anyway.
const USAGE: &str = "
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print((time.perf_counter() - start) * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))";

/// The medians of nine runs of `berth`, after one that fills the module cache. Each must end with `exit_code`.
pub fn process(args: &[&str], exit_code: i32) -> Process {
    let once = |_| {
        let mut python = Command::new("python3");
        python.args(["-c", USAGE, env!("CARGO_BIN_EXE_berth")]).args(args).current_dir(root());
        let figures = run(&mut python, "").exits(exit_code).stdout;
        figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect()
    };
    let runs: Vec<Vec<f64>> = (0..10).map(once).collect();
    let column = |index: usize| median(runs[1..].iter().map(|run| run[index]));
    Process { milliseconds: column(0), cpu_milliseconds: column(1), peak_megabytes: column(2) }
}

pub fn heading(columns: &[&str]) {
    row(columns);
    row(&vec!["---"; columns.len()]);
}

pub fn row(cells: &[impl AsRef<str>]) {
    println!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
}

/// A time with three digits or so.
pub fn ms(milliseconds: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&limit| milliseconds < limit).count();
    format!("{milliseconds:.decimals$} ms")
}
