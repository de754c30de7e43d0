//! What depends on the release and its gates, and what is built on lists.

use berth_cel::{Derivation, Device, Environment, Explanation, Selector};
use serde_json::json;

use crate::support::{V1_34, WITH_LISTS, device, verdict_in};

fn gpu() -> Device {
    let attributes = json!({"uuid": {"string": "GPU-7"}, "numa": {"int": 1}, "roots": {"strings": ["b", "a"]}, "v": {"version": "1.2.3"}});
    device(&json!({"driver": "d", "attributes": attributes}))
}

fn expand(text: &str) -> String {
    text.replace("$A", "device.attributes['d']")
}

#[test]
fn a_refusal_names_the_release_or_the_gate_that_would_accept_it() {
    let plain = Environment { consumable_capacity: false, ..V1_34 };
    let list_gate = "it needs Kubernetes 1.36 or later, with the feature gate DRAListTypeAttributes";
    let capacity_gate = "it needs the feature gate DRAConsumableCapacity, which is on by default from Kubernetes 1.36";
    for (text, refusing, help, accepting) in [
        ("[1].sort() == [1]", plain, "Kubernetes accepts it from 1.35", Environment { minor: 35, ..plain }),
        ("[1].sortBy(x, x) == [1]", plain, "Kubernetes accepts it from 1.35", Environment { minor: 35, ..plain }),
        ("$A.numa.includes(1)", Environment { list_attributes: false, ..WITH_LISTS }, list_gate, WITH_LISTS),
        ("$A.numa.includes(1)", Environment { minor: 35, ..WITH_LISTS }, list_gate, WITH_LISTS),
        ("!device.allowMultipleAllocations", plain, capacity_gate, V1_34),
    ] {
        assert_eq!(Selector::new(&expand(text), refusing).unwrap_err().help.as_deref(), Some(help), "{text}");
        assert_eq!(verdict_in(accepting, &expand(text), &gpu()), "match", "{text}");
    }
}

#[test]
fn an_error_inside_a_sort_is_not_absorbed() {
    for (text, verdict) in [
        ("[1, 0].sortBy(i, 1 / i).size() == 2 || true", "runtime-error"),
        ("[1].slice(0, 2).distinct().size() == 2 || true", "runtime-error"),
        ("[1].slice(0, 2).reverse().size() == 2 || true", "match"),
        ("[dyn(1), dyn('a')].sort().size() == 2 || true", "match"),
    ] {
        assert_eq!(verdict_in(WITH_LISTS, text, &gpu()), verdict, "{text}");
    }
}

#[test]
fn a_derived_attribute_is_a_scalar_or_a_list_of_one_type() {
    let derive = |text: &str| {
        let derivation = Derivation::new(&expand(text), WITH_LISTS).map_err(|refusal| refusal.code)?;
        let value = derivation.evaluate(&gpu()).result;
        assert_eq!(value.is_err(), derivation.error(&gpu()).is_some());
        value.map(|value| value.to_string()).map_err(|_| derivation.error(&gpu()).unwrap().code)
    };
    for (text, wanted) in [
        ("$A.numa + 1", Ok("2")),
        ("$A.uuid.split('-')[1]", Ok(r#""7""#)),
        ("$A.roots.sort()", Ok(r#"["a", "b"]"#)),
        ("[$A.v]", Ok("[1.2.3]")),
        ("has($A.other)", Ok("false")),
        ("1.5", Err("type-mismatch")),
        ("[[1]]", Err("type-mismatch")),
        ("dyn(1.5)", Err("invalid-value")),
        ("[$A.numa, $A.uuid]", Err("invalid-value")),
        ("$A.other", Err("missing-key")),
    ] {
        assert_eq!(derive(text), wanted.map(String::from), "{text}");
    }
}

#[test]
fn a_deny_list_costs_no_more_as_a_loop_than_with_in() {
    let list = format!("{:?}", (100..200).map(|n| format!("GPU-{n}")).collect::<Vec<_>>());
    let compile = |text: &str| Selector::new(&expand(text).replace("$L", &list), V1_34).unwrap();
    let with_in = compile("!($A.uuid in $L)").evaluate(&gpu());
    for text in ["!$L.exists(u, u == $A.uuid)", "$L.all(u, $A.uuid != u)"] {
        let as_loop = compile(text).evaluate(&gpu());
        assert!(as_loop.result == Ok(true) && as_loop.cost <= with_in.cost, "{as_loop:?}");
        assert_eq!(compile(text).cheaper_form(), None);
    }
    let advice = compile("!$L.exists(u, u == $A.uuid.trim())").cheaper_form().unwrap();
    assert_eq!(advice.help.as_deref(), Some("to look for a value in a list, write `value in [...]`"));
}

#[test]
fn a_search_by_loop_keeps_the_loops_verdicts() {
    for (text, verdict) in [
        ("['GPU-7'].exists(u, $A.uuid == u)", "match"),
        ("['GPU-7'].all(i, u, $A.uuid != u)", "no-match"),
        ("['GPU-7'].exists(i, u, $A.uuid == i)", "no-match"),
        ("['1'].exists(u, $A.numa == u)", "no-match"),
        ("['1.2.3'].exists(u, $A.v == u)", "runtime-error"),
        ("['x'].exists(u, $A.other == u)", "runtime-error"),
        ("[].exists(u, $A.other == u)", "no-match"),
    ] {
        assert_eq!(verdict_in(V1_34, &expand(text), &gpu()), verdict, "{text}");
    }
}

#[test]
fn a_miss_shows_the_list() {
    for (text, reason) in [
        ("$A.roots.includes('c')", r#"roots is ["b", "a"], which does not include "c""#),
        ("$A.roots == 'a'", r#"roots is the list ["b", "a"], not the string "a""#),
        ("!['GPU-7'].exists(u, u == $A.uuid)", r#"uuid is "GPU-7", which is one of ["GPU-7"]"#),
    ] {
        let explanation = Selector::new(&expand(text), WITH_LISTS).unwrap().explain(&gpu());
        assert!(matches!(&explanation, Explanation::Miss(miss) if miss.reason == reason), "{explanation:?}");
    }
}
