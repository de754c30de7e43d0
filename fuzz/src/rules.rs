//! Takes arbitrary text as each kind of rule: natively, and through the component that `BERTH_FUZZ_POLICY` names.

#![no_main]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a fuzz target fails by panicking")]

use std::path::PathBuf;
use std::sync::LazyLock;

use berth_cel::{Field, Gives, Record, Rule};
use berth_checks::Case;
use berth_engine::{Compiler, Fault, Module, Policy};
use serde_json::json;

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let bytes = std::fs::read(std::env::var("BERTH_FUZZ_POLICY").unwrap()).unwrap();
    Compiler::new(None).unwrap().load(&bytes, || ()).unwrap()
});

/// A placement, a layout and a features question.
static QUESTIONS: LazyLock<Vec<Box<dyn Case>>> = LazyLock::new(|| {
    let mut questions = Vec::new();
    berth_decider::journal::read(&PathBuf::from(std::env::var("BERTH_FUZZ_JOURNAL").unwrap()), |entry| {
        questions.push(entry.case);
        Ok(())
    })
    .unwrap();
    questions
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_valid = natively(text);
    // The component is far slower and gives no coverage, so it gets only a share of the texts that are refused.
    if is_valid || text.len().is_multiple_of(16) {
        in_the_component(text);
    }
});

fn natively(text: &str) -> bool {
    let record = |name| {
        let labels = || Field::map([("row", "7"), ("cost", "low")]);
        let texts = ["name", "namespace", "id", "parentId"].map(|field| (field, Field::text("h200")));
        let numbers = ["priority", "position", "devicesInUse"].map(|field| (field, Field::int(3)));
        Record::new(name, texts.into_iter().chain(numbers).chain([("labels", labels()), ("parents", labels())]))
    };
    let variables = ["deployment", "cluster", "pool", "class", "candidate", "rack", "node"].map(record);
    let rules = [Gives::Rank, Gives::Names].into_iter().filter_map(|gives| {
        let in_bounds =
            |problem: &berth_cel::Diagnostic| problem.span.clone().is_none_or(|span| text.get(span).is_some());
        Rule::new(text, &variables, gives).inspect_err(|problem| assert!(in_bounds(problem), "{problem:?}")).ok()
    });
    let run = |rule: Rule| {
        let all = variables.each_ref().map(Some);
        let answer = rule.evaluate(&all);
        assert_eq!(answer.is_err(), rule.error(&all).is_some());
        if let Ok(berth_cel::Answer::Names(names)) = &answer {
            assert!(names.iter().all(|name| rule.could_give(name)), "{names:?}");
        }
        // Placement relies on this: an answer from some of the variables is never contradicted by the rest.
        for known in [0..1, 1..4] {
            let some = Vec::from_iter((0..all.len()).map(|at| all[at].filter(|_| known.contains(&at))));
            assert!(rule.evaluate(&some).ok().is_none_or(|early| Ok(early) == answer || answer.is_err()));
        }
    };
    rules.map(run).count() > 0
}

/// A rule is refused when it is loaded, or else every question gets an answer that passes the host's checks.
fn in_the_component(text: &str) {
    let refuse = json!({"refuse": [{"when": text, "evict": true}]});
    for settings in [refuse, json!({"prefer": [text]}), json!({"features": [text]}), json!({"blockName": text})] {
        let policy = Policy::new(MODULE.clone(), &settings.to_string());
        match policy.validate() {
            Ok(_) => QUESTIONS.iter().for_each(|question| drop(question.answer(&policy).unwrap())),
            Err(Fault::Refused(_)) => {}
            Err(fault) => panic!("{fault}"),
        }
    }
}
