//! What people are told: refusals, warnings, misses and runtime errors.

use berth_cel::{Device, Diagnostic, Explanation, Kind, Miss, Selector, rewrite_flat_dialect};
use serde_json::json;

use crate::support::{V1_34, device};

fn h200() -> Device {
    device(&json!({
        "driver": "gpu.nvidia.com",
        "attributes": {
            "architecture": {"string": "Hopper"},
            "cudaComputeCapability": {"version": "9.0.0"},
            "index": {"int": 3},
            "mig": {"bool": false},
            "resource.kubernetes.io/pcieRoot": {"string": "pci0000:10"},
        },
        "capacity": {"memory": {"value": "143771Mi"}},
    }))
}

/// `$A` and `$C` stand for the driver's attributes and capacities.
fn expand(text: &str) -> String {
    text.replace("$A", r#"device.attributes["gpu.nvidia.com"]"#).replace("$C", r#"device.capacity["gpu.nvidia.com"]"#)
}

fn compile(text: &str) -> Selector {
    Selector::new(&expand(text), V1_34).unwrap()
}

fn miss(text: &str) -> Miss {
    match compile(text).explain(&h200()) {
        Explanation::Miss(miss) => miss,
        other => panic!("{text}: {other:?}"),
    }
}

/// `wanted` is the code, the underlined text, the message and the help.
#[track_caller]
fn assert_says(text: &str, diagnostic: &Diagnostic, wanted: [&str; 4]) {
    let source = expand(text);
    let underlined = diagnostic.span.clone().map_or("", |span| &source[span]);
    let said = [diagnostic.code, underlined, &diagnostic.message, diagnostic.help.as_deref().unwrap_or("")];
    assert_eq!(said, wanted.map(expand));
}

#[track_caller]
fn refused(text: &str, wanted: [&str; 4]) {
    assert_says(text, &Selector::new(&expand(text), V1_34).unwrap_err(), wanted);
}

#[track_caller]
fn warned(text: &str, wanted: [&str; 4]) {
    let selector = compile(text);
    let [warning] = selector.warnings() else { panic!("{:?}", selector.warnings()) };
    assert_says(text, warning, wanted);
}

#[track_caller]
fn fails(text: &str, wanted: [&str; 4]) {
    let Explanation::Error(error) = compile(text).explain(&h200()) else { panic!("no error") };
    assert_says(text, &error, wanted);
}

#[test]
fn a_miss_gives_the_value_seen_and_the_distance() {
    for (text, reason) in [
        (r#"$C.memory.compareTo(quantity("141Gi")) >= 0"#, "memory is 143771Mi, 613Mi short of 141Gi"),
        (r#"!$C.memory.isLessThan(quantity("141Gi"))"#, "memory is 143771Mi, 613Mi short of 141Gi"),
        (r#"0 > quantity("141Gi").compareTo($C.memory)"#, "memory is 143771Mi, 613Mi short of 141Gi"),
        (r#"$C.memory.compareTo(quantity("140Gi")) != 1"#, "memory is 143771Mi, 411Mi over 140Gi"),
        (
            r#"$A.cudaComputeCapability.isGreaterThan(semver("9.0.0"))"#,
            "cudaComputeCapability is 9.0.0, which is not greater than 9.0.0",
        ),
        (
            r#"$A.cudaComputeCapability.compareTo(semver("10.0.0")) >= 0"#,
            "cudaComputeCapability is 9.0.0, which is less than 10.0.0",
        ),
        (r#"$A.architecture == "Ampere""#, r#"architecture is "Hopper", not "Ampere""#),
        (r#"device.driver != "gpu.nvidia.com""#, r#"driver is "gpu.nvidia.com", which the selector rules out"#),
        (r#"$A.index == "3""#, r#"index is the int 3, not the string "3""#),
        (r#"$C.memory.isGreaterThan(quantity("200G"))"#, "memory is 143771Mi, about 49.2G short of 200G"),
        ("$A.cudaComputeCapability.minor() >= 4", "`cudaComputeCapability.minor()` is 0, 4 short of 4"),
        ("$A.index in [0, 1]", "index is 3, which is not one of [0, 1]"),
        ("$A.index < 2 || $A.mig", "index is 3, 1 over 2, and mig is false"),
        (r#"$A.architecture.matches("^A")"#, r#"architecture is "Hopper", which does not match "^A""#),
        (r#"$A.?profile.orValue("") == "1g""#, "the device has no attribute `gpu.nvidia.com/profile`"),
        (r#"has($A.profile) && $A.profile == "1g""#, "the device has no attribute `gpu.nvidia.com/profile`"),
        ("!has($A.mig)", "the device has the attribute `gpu.nvidia.com/mig`"),
        (
            "cel.bind(g, $A, [1, 2].exists(n, n == g.index))",
            "`[1, 2].exists(n, n == g.index)` is false where index is 3",
        ),
    ] {
        assert_eq!(miss(text).reason, reason, "{text}");
    }
}

#[test]
fn a_near_miss_says_what_would_match() {
    for (text, help) in [
        (
            r#"$C.memory.compareTo(quantity("141Gi")) >= 0"#,
            Some("`141G` would match: `141Gi` counts in powers of 1024, and `141G` of 1000"),
        ),
        (r#"$C.memory.compareTo(quantity("180Gi")) >= 0"#, None),
        (
            r#"$A.cudaComputeCapability.isGreaterThan(semver("9.0.0"))"#,
            Some(r#"to accept 9.0.0 too, write `$A.cudaComputeCapability.compareTo(semver("9.0.0")) >= 0`"#),
        ),
        (r#"$A.architecture == "hopper""#, Some(r#"case matters: write `"Hopper"`"#)),
        ("has($A.indx)", Some("did you mean `index`?")),
    ] {
        assert_eq!(miss(text).help, help.map(expand), "{text}");
    }
}

#[test]
fn a_miss_names_its_clause_and_counts_the_others() {
    let text = "cel.bind(g, $A, g.index == 3 &&\n  (g.index + 1) * 2\n  < -4 && !g.mig && g.absent)";
    let miss = miss(text);
    assert_eq!((miss.clause.as_str(), miss.passed), ("(g.index + 1) * 2 < -4", 2));
    assert_eq!(&expand(text)[miss.span], "(g.index + 1) * 2\n  < -4");
}

#[test]
fn a_missing_key_gets_near_names_or_its_guard() {
    let has = "it has `architecture`, `cudaComputeCapability`, `index` and `mig`";
    fails(
        r#"true && $A.archtecture == "Hopper""#,
        [
            "missing-key",
            "$A.archtecture",
            "the device has no attribute `gpu.nvidia.com/archtecture`",
            &format!("did you mean `architecture`? {has}"),
        ],
    );
    fails(
        "$A.memory == 1",
        [
            "missing-key",
            "$A.memory",
            "the device has no attribute `gpu.nvidia.com/memory`",
            &format!("did you mean `$C.memory`? {has}"),
        ],
    );
    fails(
        "$A.profile == 1",
        [
            "missing-key",
            "$A.profile",
            "the device has no attribute `gpu.nvidia.com/profile`",
            &format!("{has}; to pass over such devices, put `has($A.profile) &&` in front"),
        ],
    );
}

#[test]
fn a_runtime_type_error_shows_the_values() {
    fails(
        r#"$A.cudaComputeCapability == "9.0.0""#,
        [
            "wrong-type",
            r#"$A.cudaComputeCapability == "9.0.0""#,
            r#"`==` does not apply to the version 9.0.0 and the string "9.0.0""#,
            r#"write `$A.cudaComputeCapability.compareTo(semver("9.0.0")) == 0`"#,
        ],
    );
    fails("$A.index", ["invalid-value", "$A.index", "`$A.index` fails on 3: a bool is needed here", ""]);
}

#[test]
fn a_constant_that_will_fail_is_a_warning() {
    warned(
        r#"$C.memory.isLessThan(quantity("80GB"))"#,
        [
            "invalid-quantity",
            r#"quantity("80GB")"#,
            "`80GB` is not a quantity",
            "write `80Gi` for powers of 1024, or `80G` for powers of 1000",
        ],
    );
    warned(
        r#"$A.v.isLessThan(semver("9.0"))"#,
        ["invalid-version", r#"semver("9.0")"#, "`9.0` is not a semantic version", "write `9.0.0`"],
    );
}

#[test]
fn traps_that_the_api_server_accepts_are_warnings() {
    for (text, codes) in [
        ("has(device.attributes.nic)", &["always-true"][..]),
        (r#""gpu.nvidia.com/index" in device.attributes"#, &["flat-dialect"]),
        (r#"$C.memory == quantity("1").add(1)"#, &["computed-quantity"]),
        (r#"has($A.index) && $C.memory.add(1) == quantity("2")"#, &[]),
    ] {
        assert_eq!(compile(text).warnings().iter().map(|warning| warning.code).collect::<Vec<_>>(), codes, "{text}");
    }
}

#[test]
fn a_misspelling_lists_near_names() {
    refused(
        "device.atributes.a.b",
        ["unknown-field", "atributes", "`device` has no field `atributes`", "did you mean `attributes`?"],
    );
    refused(
        r#""é" == "" || device.driver.startswith("g")"#,
        ["unknown-function", "startswith", "there is no function `startswith`", "did you mean `startsWith`?"],
    );
    refused("devise.driver == ''", ["unknown-name", "devise", "`devise` is not defined", "did you mean `device`?"]);
}

#[test]
fn a_syntax_error_is_underlined() {
    refused("'é' == '' ||\n  device.driver = 'a'", ["syntax", "=", "unexpected `=`", "compare with `==`"]);
    refused("'é' == '' and true", ["syntax", "and", "unexpected `and`", "join conditions with `&&`"]);
    refused("(true && ", ["syntax", "&", "the expression ends too soon", ""]);
}

#[test]
fn a_type_error_gives_the_form_that_works() {
    refused(
        r#"$C.memory >= "80Gi""#,
        [
            "type-mismatch",
            r#"$C.memory >= "80Gi""#,
            "`>=` does not apply to `quantity` and `string`",
            r#"write `$C.memory.compareTo(quantity("80Gi")) >= 0`"#,
        ],
    );
    refused(
        "$C.memory.sign() > 0",
        ["type-mismatch", "$C.memory.sign()", "`quantity` has no method `sign()`", "it is called as `sign(quantity)`"],
    );
}

#[test]
fn too_complex_names_the_costly_part() {
    refused(
        r#"true && $C.memory != quantity("1")"#,
        [
            "too-complex",
            r#"$C.memory != quantity("1")"#,
            "the expression is too complex: Kubernetes cannot bound the size of `$C.memory`",
            r#"write `!($C.memory == quantity("1"))`"#,
        ],
    );
    refused(
        "cel.bind(g, $A, g.all(a, g.all(b, g.all(c, g.all(d, true)))))",
        [
            "too-complex",
            "g.all(a, g.all(b, g.all(c, g.all(d, true))))",
            "the expression is too complex: `g.all(a, g.all(b, g.all(c, g.all(d, true))))` may cost 3314850, \
             and the limit is 1000000",
            "each loop multiplies the cost, and a device's maps count as 32 entries: nest fewer loops",
        ],
    );
}

#[test]
fn the_flat_dialect_gets_a_rewrite_that_works() {
    for (old, new) in [
        (r#"attributes["gpu.nvidia.com/architecture"] == "Hopper""#, r#"$A.architecture == "Hopper""#),
        (
            r#"version(attributes["gpu.nvidia.com/cudaComputeCapability"]).isGreaterThan(version("8.0.0"))"#,
            r#"$A.cudaComputeCapability.isGreaterThan(semver("8.0.0"))"#,
        ),
        (
            r#"driver != "" && quantity(capacity["gpu.nvidia.com/memory"]).isInteger()"#,
            r#"device.driver != "" && $C.memory.isInteger()"#,
        ),
        (r#""gpu.nvidia.com/index" in attributes"#, r#""index" in $A"#),
        (r#"device.attributes["gpu.nvidia.com/index"] == 3"#, "$A.index == 3"),
    ] {
        assert_eq!(rewrite_flat_dialect(old), Some(expand(new)));
        let refusal = Selector::new(old, V1_34).unwrap_err();
        assert_eq!((refusal.code, refusal.help), ("flat-dialect", Some(format!("write `{}`", expand(new)))));
        assert_eq!(compile(new).matches(&h200()), Ok(true), "{new}");
    }
    assert_eq!(rewrite_flat_dialect(&expand("cel.bind(driver, $A, driver.index == 3)")), None);
}

#[test]
fn reads_lists_the_keys_unless_access_is_dynamic() {
    let reads = |text| {
        let reads = compile(text).reads().clone();
        (reads.keys.iter().map(|key| (key.kind, key.name.clone())).collect::<Vec<_>>(), reads.anything)
    };
    let (index, memory) = ((Kind::Attribute, "index".to_owned()), (Kind::Capacity, "memory".to_owned()));
    assert_eq!(
        reads(r#"cel.bind(g, $A, g.index == 1 && "index" in g) || has($C.memory)"#),
        (vec![index.clone(), memory], false)
    );
    assert_eq!(reads("device.driver == '' && device.allowMultipleAllocations"), (vec![], false));
    assert_eq!(reads("cel.bind(g, $A, g.index == g.size())"), (vec![index], true));
    assert_eq!(reads("device.attributes[device.driver].index == 1"), (vec![], true));
}
