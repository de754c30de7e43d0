//! Placements for people.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use berth_checks::placement::{blocks, by_relevance, pool_names, reasons, replicas_by_pool, title};
use berth_engine::placement::{Cause, ClaimKind, Deployment, Miss, Outcome, PlacementInput, PodClaim, Role, Served};
use berth_input::report::printable;

use super::{Placed, is_complete};

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const CODE: Style = AnsiColor::Cyan.on_default();

/// Unless all is to be shown, further reasons for one engine are only counted.
const MOST_MISSES: usize = 6;
/// Where there are more than that and every replica is placed, a sample is enough.
const SAMPLE_MISSES: usize = 1;
const MOST_GANGS: usize = 8;

/// `in_full` adds every reason, the pools that would fit too, and the policy's remarks.
pub(super) fn render<'a>(
    placed: &Placed,
    shown: impl Iterator<Item = (&'a Deployment, &'a Outcome)>,
    in_full: bool,
) -> String {
    let (input, invalid) = (&placed.declared.input, placed.invalid());
    let one = |(deployment, outcome): (&Deployment, &Outcome)| {
        let title = format!("{BOLD}{}{BOLD:#}", printable(&title(deployment)));
        if invalid.contains(&(&deployment.namespace, &deployment.name)) {
            return format!("{title}: {BAD}invalid{BAD:#}, so it is not placed\n");
        }
        let style = if is_complete((deployment, outcome)) { GOOD } else { BAD };
        let mut text = format!("{title}: {style}{} placed{style:#}\n", share(deployment, outcome));
        if input.pools.is_empty() {
            return text + &format!("  {}\n", reasons(input, deployment, outcome));
        }
        for (engine, position) in deployment.engines.iter().zip(0..) {
            let is_alone = deployment.engines.len() == 1;
            if !is_alone {
                text += &format!("  engine `{}`\n", printable(&engine.name));
            }
            for line in engine_lines(input, deployment, outcome, position, in_full) {
                text += &format!("{}{line}\n", if is_alone { "  " } else { "    " });
            }
        }
        text.extend(outcome.notes.iter().map(|note| format!("  {}\n", printable(note))));
        if !outcome.spared.is_empty() {
            text += &format!("  {} more left as they are, to be replaced or for want of pods\n", outcome.spared.len());
        }
        text
    };
    shown.map(one).collect::<Vec<_>>().join("\n")
}

fn engine_lines(
    input: &PlacementInput,
    spec: &Deployment,
    outcome: &Outcome,
    engine: u32,
    in_full: bool,
) -> Vec<String> {
    let names = |pools: &[u32]| printable(&pool_names(input, pools)).into_owned();
    let mut lines = Vec::new();
    for (pool, replicas) in replicas_by_pool(outcome, engine as usize) {
        let claims = || outcome.claims.iter().filter(|claim| claim.engine == engine && claim.pools.contains(&pool));
        let pods: Vec<_> = claims().map(|claim| pods(spec, claim)).collect();
        lines.push(format!("{GOOD}{replicas} on {}{GOOD:#}: {}", names(&[pool]), printable(&pods.join("; "))));
        let here = outcome.replicas.iter().filter(|replica| replica.pools[engine as usize] == pool);
        let gangs =
            here.flat_map(|replica| &replica.gangs).filter(|gang| gang.engine == spec.engines[engine as usize].name);
        let mut racks = gangs.map(|gang| Vec::from_iter(blocks([gang])).join(" + ")).filter(|racks| !racks.is_empty());
        let shown: Vec<_> = racks.by_ref().take(MOST_GANGS).collect();
        let more = Some(racks.count()).filter(|&count| count > 0).map(|count| format!(" and {count} more"));
        lines.extend(
            (!shown.is_empty()).then(|| format!("  in {}{}", printable(&shown.join(", ")), more.unwrap_or_default())),
        );
        let remarks: BTreeSet<_> = claims().flat_map(|claim| &claim.remarks).filter(|_| in_full).collect();
        lines.extend(remarks.into_iter().map(|remark| format!("  {}", printable(remark))));
    }
    if let Some(others) = in_full.then(|| other_fits(input, outcome, engine)).filter(|others| !others.is_empty()) {
        lines.push(format!("{GOOD}also suits{GOOD:#} {}", names(&others)));
    }
    let mut misses = by_relevance(outcome).into_iter().filter(|miss| miss.engine == engine);
    let shown = match () {
        () if in_full => usize::MAX,
        () if misses.clone().count() > MOST_MISSES && is_complete((spec, outcome)) => SAMPLE_MISSES,
        () => MOST_MISSES,
    };
    for Miss { pools, causes, help, .. } in misses.by_ref().take(shown) {
        lines.push(format!("{BOLD}not on {}{BOLD:#}:", names(pools)));
        for Cause { message, clause } in causes {
            lines.push(format!("  {}", printable(message)));
            lines.extend(clause.iter().map(|clause| format!("    {CODE}{}{CODE:#}", printable(clause))));
        }
        lines.extend(help.iter().map(|help| format!("  {BOLD}help{BOLD:#}: {}", printable(help))));
    }
    let others: usize = misses.map(|miss| miss.pools.len()).sum();
    lines.extend((others > 0).then(|| format!("{BOLD}not on {others} more{BOLD:#}: `-o json` has their reasons")));
    lines
}

/// The pools that an engine is not on, and that nothing speaks against.
fn other_fits(input: &PlacementInput, outcome: &Outcome, engine: u32) -> Vec<u32> {
    let missed = outcome.misses.iter().filter(|miss| miss.engine == engine).flat_map(|miss| miss.pools.iter().copied());
    let known: BTreeSet<_> = missed.chain(replicas_by_pool(outcome, engine as usize).into_keys()).collect();
    (0..).take(input.pools.len()).filter(|pool| !known.contains(pool)).collect()
}

/// What one replica's pods of a member take.
fn pods(deployment: &Deployment, claim: &PodClaim) -> String {
    let engine = &deployment.engines[claim.engine as usize];
    let member = &engine.members[claim.member as usize];
    let served = claim.served.iter().map(|Served { request, subrequest, count, claim }| {
        let subrequest = subrequest.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
        format!("{count} `{request}{subrequest}`{}", if *claim == ClaimKind::Synthetic { " (Synthetic)" } else { "" })
    });
    let noun = match member.role {
        Role::Standalone => "pod",
        Role::Leader => "leader",
        Role::Worker => "worker",
    };
    let devices = served.collect::<Vec<_>>().join(" and ");
    match u64::from(engine.copies) * u64::from(member.pods) {
        1 => format!("a {noun} with {devices}"),
        count => format!("{count} {noun}s, each with {devices}"),
    }
}

pub(super) fn share(deployment: &Deployment, outcome: &Outcome) -> String {
    format!(
        "{} of {} replica{}",
        outcome.replicas.len(),
        deployment.replicas,
        if deployment.replicas == 1 { "" } else { "s" }
    )
}
