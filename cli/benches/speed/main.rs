//! Times Berth, through the sandbox and with its limits on, and prints the figures as Markdown. `scripts/bench` runs it.
//!
//! A section is a function that prints a table. To add one, give it a module and a line in `SECTIONS`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod controller;
mod counts;
mod dumps;
mod fabric;
mod gangs;
mod layout;
mod measure;
mod placement;
mod rack;
mod rules;
mod scheduler;
mod sharing;
mod slurm;
mod swap;

const SECTIONS: &[(&str, fn())] = &[
    ("counts", counts::run),
    ("dumps", dumps::run),
    ("layout", layout::run),
    ("fabric", fabric::run),
    ("scheduler", scheduler::run),
    ("placement", placement::run),
    ("gangs", gangs::run),
    ("controller", controller::run),
    ("sharing", sharing::run),
    ("slurm", slurm::run),
    ("rack", rack::run),
    ("swap", swap::run),
    ("rules", rules::run),
    ("first-run", rules::first_run),
    ("policy-build", rules::build),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no section `{unknown}`; there are {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, run) in SECTIONS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("\n## {name}\n");
        run();
    }
}
