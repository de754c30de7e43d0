//! GPUs with every MIG placement published.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// An H100's profiles: the name, the multiprocessors, the memory slices, and where those can start.
const PROFILES: [(&str, u32, u32, &[u32]); 8] = [
    ("whole", 132, 8, &[0]),
    ("7g.80gb", 132, 8, &[0]),
    ("4g.40gb", 64, 4, &[0]),
    ("3g.40gb", 60, 4, &[0, 4]),
    ("2g.20gb", 32, 2, &[0, 2, 4]),
    ("1g.20gb", 26, 2, &[0, 2, 4, 6]),
    ("1g.10gb", 16, 1, &[0, 1, 2, 3, 4, 5, 6]),
    ("1g.10gb+me", 16, 1, &[0, 1, 2, 3, 4, 5, 6]),
];

fn counters(multiprocessors: u32, slices: std::ops::Range<u32>, has_engine: bool) -> Value {
    let slices = slices.map(|slice| (format!("memory-slice-{slice}"), 1));
    let all = slices.chain([("multiprocessors".into(), multiprocessors), ("ofa-engines".into(), has_engine.into())]);
    Value::from_iter(all.map(|(name, value)| (name, json!({ "value": value }))))
}

fn device_name(gpu: usize, profile: &str, start: u32) -> String {
    format!("gpu-{gpu}-{}-{start}", profile.replace(['.', '+'], "-"))
}

/// The two slices of a node with so many H100s.
fn h100s(count: usize) -> [Value; 2] {
    let sets = (0..count)
        .map(|gpu| json!({ "name": format!("gpu-{gpu}-counter-set"), "counters": counters(132, 0..8, true) }));
    let devices = (0..count).flat_map(|gpu| {
        PROFILES.into_iter().flat_map(move |(profile, multiprocessors, slices, starts)| {
            starts.iter().map(move |&start| {
                let counters = counters(multiprocessors, start..start + slices, slices == 8 || profile.ends_with("me"));
                json!({
                    "name": device_name(gpu, profile, start),
                    "attributes": { "profile": { "string": profile }, "parentUUID": { "string": format!("GPU-{gpu}") } },
                    "consumesCounters": [{ "counterSet": format!("gpu-{gpu}-counter-set"), "counters": counters }],
                })
            })
        })
    });
    let sets = with(slice("n", []), "/spec", json!({ "sharedCounters": Value::from_iter(sets) }));
    [with(sets, "/metadata", json!({ "name": "counters" })), slice("n", devices)]
        .map(|slice| with(slice, "/spec/pool", json!({ "resourceSliceCount": 2 })))
}

/// `any` stands for every partition.
fn wanting(profile: &str, count: u32) -> Value {
    let selector = if profile == "any" { "$A.profile != 'whole'".into() } else { format!("$A.profile == '{profile}'") };
    json!({ "count": count, "selectors": selectors(&selector) })
}

/// A claim with these requests. Those of each group have to be on one GPU, or if it is `distinct`, on different ones.
fn mix(requests: &[(&str, u32)], groups: &[(bool, Vec<usize>)]) -> Value {
    let requests =
        requests.iter().enumerate().map(|(at, &(profile, count))| request(&format!("r{at}"), wanting(profile, count)));
    let constraints = groups.iter().map(|(distinct, members)| {
        let kind = if *distinct { "distinctAttribute" } else { "matchAttribute" };
        json!({ "requests": members.iter().map(|at| format!("r{at}")).collect::<Vec<_>>(), kind: format!("{DRIVER}/parentUUID") })
    });
    let devices = json!({ "requests": Value::from_iter(requests), "constraints": Value::from_iter(constraints) });
    object("ResourceClaim", "new", json!({ "devices": devices }))
}

#[test]
fn overlapping_partitions_are_explained_by_their_profiles_and_holders() {
    let held = [holder("a", "n", &[device_name(0, "4g.40gb", 0)]), holder("b", "n", &[device_name(0, "3g.40gb", 4)])];
    let explanation = explain([h100s(1), held].concat(), claim("new", wanting("1g.10gb", 1)));
    assert_eq!(summaries(&explanation), ["request `gpu` needs 1, 0 free, 7 blocked by partitions in use"]);
    assert_eq!(
        details(&explanation)[0],
        "`gpu-0` has no memory slice left for it: 4g.40gb and 3g.40gb are held by claims `a` and `b`"
    );
    assert_eq!(explanation.removals[0].holders.len(), 1);

    let explanation = explain(h100s(2), claim("new", wanting("any", 15)));
    let summary =
        "request `gpu` needs 15, but the partitions overlap: 50 are free, and at most 14 can be in use together";
    assert_eq!(summaries(&explanation), [summary]);
}

#[test]
fn claims_that_just_fit_or_just_do_not_are_settled() {
    let bundles = |count: usize| {
        let requests = [("3g.40gb", 1), ("2g.20gb", 1), ("1g.10gb", 2)].repeat(count);
        mix(&requests, &(0..count).map(|at| (false, (3 * at..3 * at + 3).collect())).collect::<Vec<_>>())
    };
    let one_held = holder("old", "n", &[device_name(7, "1g.10gb", 6)]);
    for (claim, is_held, fits) in [
        (mix(&[("1g.10gb", 32)], &[]), false, true),
        (mix(&[("any", 32)], &[]), true, true),
        (mix(&[("3g.40gb", 8), ("4g.40gb", 8)], &[]), false, true),
        (mix(&[("3g.40gb", 9), ("4g.40gb", 8)], &[]), false, false),
        (mix(&[("1g.10gb", 14), ("whole", 6)], &[]), false, true),
        (mix(&[("1g.10gb", 15), ("whole", 6)], &[]), false, false),
        (mix(&[("1g.10gb", 16), ("2g.20gb", 8), ("3g.40gb", 8)], &[]), false, true),
        (mix(&[("1g.10gb", 16), ("2g.20gb", 8), ("3g.40gb", 8)], &[]), true, false),
        (mix(&[("1g.10gb+me", 9)], &[]), false, false),
        (mix(&[("1g.10gb", 8)], &[(false, vec![0])]), false, false),
        (mix(&[("1g.10gb", 8), ("whole", 1)], &[(true, vec![0])]), false, false),
        (bundles(8), false, true),
        (bundles(8), true, false),
    ] {
        let cluster = h100s(8).into_iter().chain(is_held.then(|| one_held.clone()));
        let expected = if fits { Verdict::Allocated } else { Verdict::Unallocatable };
        assert_eq!(explain(cluster, claim.clone()).verdict, expected, "{claim}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_mix_of_profiles_runs_out_of_budget(
        requests in vec((0..9usize, 1..=6u32), 1..=5),
        held in vec((2..8usize, 0..7usize), 0..=8),
        constraint in proptest::option::weighted(0.3, any::<bool>()),
    ) {
        let requests: Vec<_> = requests.iter().map(|&(at, count)| (PROFILES.get(at).map_or("any", |it| it.0), count)).collect();
        let held = held.iter().enumerate().map(|(gpu, &(profile, start))| {
            let (profile, _, _, starts) = PROFILES[profile];
            device_name(gpu, profile, starts[start % starts.len()])
        });
        let cluster = h100s(8).into_iter().chain([holder("old", "n", &held.collect::<Vec<_>>())]);
        let explanation = explain(cluster, mix(&requests, &Vec::from_iter(constraint.map(|distinct| (distinct, vec![0])))));
        prop_assert!(matches!(explanation.verdict, Verdict::Allocated | Verdict::Unallocatable), "{:?}", summaries(&explanation));
    }
}

#[test]
fn a_class_is_discovered_from_whole_gpus() {
    let classes = crate::survey::discover(&load(h100s(2))).classes;
    let [gpu] = &classes[0].class.devices[..] else { panic!("{classes:?}") };
    assert_eq!((&*classes[0].class.name, gpu.count), ("whole-2x", 2));
}
