//! Expressions that Kubernetes' cost does not hold back, but that must not exhaust time or memory.

use berth_cel::{Device, Explanation, Selector};

use crate::support::{V1_34, with_large_stack};

/// `body` with `x` set to `start` and then to `step` a number of times.
fn nested(start: &str, step: &str, times: usize, body: &str) -> String {
    format!("cel.bind(x, {start}, {}{body}{}", format!("cel.bind(x, {step}, ").repeat(times), ")".repeat(times + 1))
}

fn stops_with(expression: String, code: &'static str) {
    with_large_stack(move || {
        let stopped = match Selector::new(&expression, V1_34).map(|selector| selector.explain(&Device::default())) {
            Ok(Explanation::Error(error)) | Err(error) => error.code,
            Ok(other) => panic!("{other:?}"),
        };
        assert_eq!(stopped, code);
    });
}

#[test]
fn a_list_that_doubles() {
    stops_with(nested("[1]", "x + x", 60, "x.size() > 0 || true"), "work-limit");
}

#[test]
fn a_comparison_of_shared_lists() {
    stops_with(nested("[1]", "dyn([x, x])", 60, "x == x"), "work-limit");
}

#[test]
fn a_type_that_doubles() {
    stops_with(nested("1", "{x: x}", 60, "x == x"), "too-complex");
}

#[test]
fn a_format_with_a_huge_width() {
    stops_with(r#""%.9999999999e".format([1.0]) == """#.to_owned(), "work-limit");
}

#[test]
fn a_string_that_squares() {
    let text = format!("'{}'", "a".repeat(1000));
    stops_with(nested(&text, "x.replace('a', x)", 2, "x == ''"), "work-limit");
}

#[test]
fn a_long_duration_parsed_in_a_loop() {
    let body = "x.split('').all(c, duration(x) > duration('0'))";
    stops_with(nested(&format!("'{}'", "1s".repeat(2000)), "", 0, body), "work-limit");
}

#[test]
fn a_pattern_too_large_to_keep_is_compiled_when_it_runs() {
    let selector = Selector::new(r"!device.driver.matches(r'\pL{50}')", V1_34).unwrap();
    let evaluation = selector.evaluate(&Device::default());
    assert_eq!(evaluation.result, Ok(true));
    assert!(evaluation.cost > 10_000, "{evaluation:?}");
}

#[test]
fn the_runtime_cost_limit_is_not_absorbed() {
    let body = "x.split('').all(c, x.startsWith('a')) || true";
    stops_with(nested(&format!("'{}'", "a".repeat(4000)), "", 0, body), "cost-limit");
}
