//! The `cel` crate's own interpreter must agree with ours on the core language, where it follows the specification.

use std::collections::BTreeSet;

use berth_cel::Device;
use fastrand::Rng;

use crate::support::verdict;

/// In a template, `B`, `I`, `S` and `L` stand for a bool, an int, a string and a list of ints. The leaves come first.
fn templates(kind: char) -> (usize, &'static [&'static str]) {
    const BOOLS: &[&str] = &[
        "true",
        "false",
        "(B && B)",
        "(B || B)",
        "!(B)",
        "(B ? B : B)",
        "(I < I)",
        "(I == I)",
        "(S <= S)",
        "(I in L)",
        "(L != L)",
        "S.startsWith(S)",
        "L.all(n, n >= I)",
        "L.exists(n, 6 / n == I)",
        "L.exists_one(n, n > I)",
    ];
    const INTS: &[&str] = &[
        "0",
        "1",
        "3",
        "(-2)",
        "9223372036854775807",
        "(I + I)",
        "(I - I)",
        "(I * I)",
        "(I / I)",
        "(I % I)",
        "size(L)",
        "L[I]",
        "(B ? I : I)",
        "{'a': I, 'b': I}[S]",
    ];
    match kind {
        'B' => (2, BOOLS),
        'I' => (5, INTS),
        'S' => (3, &["''", "'a'", "'b'", "(S + S)", "(B ? S : S)"]),
        _ => (2, &["[1]", "[3, 0, 2]", "[I, I]", "(L + L)", "L.map(n, n * I)", "L.filter(n, n != I)"]),
    }
}

fn grow(kind: char, depth: u32, random: &mut Rng) -> String {
    let (leaves, all) = templates(kind);
    let template = all[random.usize(..if depth == 0 { leaves } else { all.len() })];
    let parts = template.chars().map(|c| if "BISL".contains(c) { grow(c, depth - 1, random) } else { c.to_string() });
    parts.collect()
}

#[test]
fn both_interpreters_give_one_verdict() {
    let (mut random, context, mut seen) = (Rng::with_seed(7), cel::Context::default(), BTreeSet::new());
    for _ in 0..500 {
        let expression = grow('B', 4, &mut random);
        let theirs = match cel::Program::compile(&expression).unwrap().execute(&context) {
            Ok(cel::Value::Bool(true)) => "match",
            Ok(cel::Value::Bool(false)) => "no-match",
            _ => "runtime-error",
        };
        assert_eq!(verdict(&expression, &Device::default()), theirs, "{expression}");
        seen.insert(theirs);
    }
    assert_eq!(seen.len(), 3);
}
