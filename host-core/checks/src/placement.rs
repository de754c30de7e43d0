//! How a host checks and compares placements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use berth_engine::placement::{
    Cause, Deployment, Engine, Gang, Miss, Outcome, PlacementInput, Plan, PodClaim, Replica, Role, Segment,
};
use berth_engine::types::{Finding, Subject};

use crate::{Change, Decision, Impact};
use berth_input::report::{subject_name, without_subject};

/// Further pools with one reason are only counted.
const MOST_POOLS: usize = 12;
const SUMMARISED_MISSES: usize = 3;

/// What findings about a deployment name as their subject.
pub fn subject(deployment: &Deployment) -> Subject {
    Subject { kind: "ModelDeployment".into(), namespace: deployment.namespace.clone(), name: deployment.name.clone() }
}

/// A deployment's name for people, who leave the default namespace out.
pub fn title(deployment: &Deployment) -> String {
    let namespace = if deployment.namespace == "default" { String::new() } else { deployment.namespace.clone() };
    subject_name(&Subject { namespace, ..subject(deployment) })
}

/// A pool of a checked answer as `cluster/pool`, or by its own name where there is one cluster.
pub fn pool_name(input: &PlacementInput, pool: u32) -> String {
    let pool = &input.pools[pool as usize];
    match &input.clusters[..] {
        [_] => pool.name.clone(),
        clusters => format!("{}/{}", clusters[pool.cluster as usize].name, pool.name),
    }
}

/// The first few pools' names, and how many more there are.
pub fn pool_names(input: &PlacementInput, pools: &[u32]) -> String {
    let shown: Vec<_> = pools.iter().take(MOST_POOLS).map(|&pool| pool_name(input, pool)).collect();
    match pools.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// A miss's causes on one line.
pub fn causes(miss: &Miss) -> String {
    let each = miss.causes.iter().map(|Cause { message, clause }| match clause {
        Some(clause) => format!("{message}, in `{clause}`"),
        None => message.clone(),
    });
    each.collect::<Vec<_>>().join("; ")
}

/// The causes with their help, and with their engine if there are several.
pub fn reason(deployment: &Deployment, miss: &Miss) -> String {
    let engine = match &deployment.engines[..] {
        [_] => String::new(),
        engines => format!("for the engine `{}`, ", engines[miss.engine as usize].name),
    };
    format!("{engine}{}{}", causes(miss), miss.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default())
}

/// Every pool's reason, on one line.
pub fn reasons(input: &PlacementInput, deployment: &Deployment, outcome: &Outcome) -> String {
    if input.pools.is_empty() {
        return "there is no pool, for want of an InferenceClass or of a cluster with `nodePools`".into();
    }
    let each = |miss: &Miss| format!("not on {}: {}", pool_names(input, &miss.pools), reason(deployment, miss));
    outcome.misses.iter().map(each).collect::<Vec<_>>().join("; ")
}

/// The few reasons that say most about why replicas are missing, best first, without their clauses.
pub fn summary(input: &PlacementInput, deployment: &Deployment, outcome: &Outcome) -> String {
    let misses = by_relevance(outcome);
    let each = misses.iter().take(SUMMARISED_MISSES).map(|miss| {
        let causes: Vec<_> = miss.causes.iter().map(|cause| cause.message.as_str()).collect();
        let engine = (deployment.engines.len() > 1)
            .then(|| format!(", engine `{}`", deployment.engines[miss.engine as usize].name));
        format!("{} (pool {}{})", causes.join("; "), pool_names(input, &miss.pools), engine.unwrap_or_default())
    });
    if misses.is_empty() { reasons(input, deployment, outcome) } else { each.collect::<Vec<_>>().join("; ") }
}

/// An outcome's misses, those that came nearest to fitting first.
pub fn by_relevance(outcome: &Outcome) -> Vec<&Miss> {
    const NEAREST: [&str; 9] = [
        "no-pods",
        "timed-out",
        "held",
        "no-compute-domain",
        "pod-cannot-start",
        "no-room",
        "too-few-nodes",
        "too-wide",
        "nodes-unsuitable",
    ];
    let mut misses: Vec<_> = outcome.misses.iter().collect();
    misses.sort_by_key(|miss| NEAREST.iter().position(|code| *code == miss.code).unwrap_or(NEAREST.len()));
    misses
}

/// The racks of some gangs, each once.
pub fn blocks<'a>(gangs: impl IntoIterator<Item = &'a Gang>) -> BTreeSet<&'a str> {
    gangs.into_iter().flat_map(|gang| &gang.segments).filter_map(|segment| segment.block.as_deref()).collect()
}

/// How many replicas have one engine on each pool.
pub fn replicas_by_pool(outcome: &Outcome, engine: usize) -> BTreeMap<u32, u32> {
    let mut counts = BTreeMap::new();
    for &pool in outcome.replicas.iter().filter_map(|replica| replica.pools.get(engine)) {
        *counts.entry(pool).or_default() += 1;
    }
    counts
}

impl Decision for PlacementInput {
    fn check(&self, plan: &Plan) -> Vec<Finding> {
        let mut answered: Vec<_> = plan.outcomes.iter().map(|outcome| outcome.deployment as usize).collect();
        answered.sort_unstable();
        if !answered.into_iter().eq(0..self.deployments.len()) {
            return vec![Finding::error("unsafe-placement", "the plan does not have one outcome for each deployment")];
        }
        if plan.pools.iter().any(|it| it.pool as usize >= self.pools.len()) {
            return vec![Finding::error("unsafe-placement", "the plan counts a pool that does not exist")];
        }
        let dangers = plan.outcomes.iter().filter_map(|outcome| {
            let deployment = &self.deployments[outcome.deployment as usize];
            let danger = check_outcome(self, deployment, outcome).err()?;
            Some(Finding::error("unsafe-placement", danger).about(subject(deployment)))
        });
        dangers.collect()
    }

    fn changes(&self, before: &Plan, after: &Plan) -> Vec<Change> {
        let in_order = |plan| -> BTreeMap<u32, &Outcome> {
            let Plan { outcomes, .. }: &Plan = plan;
            outcomes.iter().map(|outcome| (outcome.deployment, outcome)).collect()
        };
        let pairs = in_order(before).into_values().zip(in_order(after).into_values());
        let remarks = after.findings.iter().filter(|it| it.subject.kind == "Settings" && !before.findings.contains(it));
        let remarks = remarks.map(|finding| Change::new(Impact::Harmless, without_subject(finding)));
        pairs.filter_map(|(before, after)| change(self, before, after)).chain(remarks).collect()
    }

    fn losses(&self, plan: &Plan) -> Vec<Change> {
        let loss = |outcome: &Outcome| {
            let deployment = &self.deployments[outcome.deployment as usize];
            let kept: BTreeSet<_> = outcome.replicas.iter().filter_map(|replica| replica.earlier).collect();
            let running = deployment.earlier.iter().zip(0..).filter(|(it, _)| it.unchanged && !it.pods.is_empty());
            let staying = running.clone().filter(|(_, position)| kept.contains(position)).count();
            let lost = running.count().min(deployment.replicas as usize).saturating_sub(staying);
            (lost > 0).then(|| {
                Change::new(
                    Impact::TakesAway,
                    format!("{} has {lost} of its replicas taken off or moved", title(deployment)),
                )
            })
        };
        plan.outcomes.iter().filter_map(loss).collect()
    }

    fn objects(&self) -> usize {
        self.deployments.len()
    }

    fn without(&self, deployments: Range<usize>) -> Option<Self> {
        let mut rest = self.clone();
        rest.deployments.drain(deployments);
        Some(rest)
    }
}

fn check_outcome(input: &PlacementInput, deployment: &Deployment, outcome: &Outcome) -> Result<(), &'static str> {
    let require = |holds: bool, danger| if holds { Ok(()) } else { Err(danger) };
    let Outcome { replicas, claims, spared, misses, .. } = outcome;
    let engines = deployment.engines.len();
    let placed = replicas.iter().flat_map(|replica| &replica.pools);
    let mut pools = placed
        .chain(claims.iter().flat_map(|it| it.pools.iter().chain(&it.full)))
        .chain(misses.iter().flat_map(|it| &it.pools));
    require(pools.all(|&pool| (pool as usize) < input.pools.len()), "the plan names a pool that does not exist")?;
    require(replicas.len() <= deployment.replicas as usize, "the plan places more replicas than are wanted")?;
    let is_whole = |Replica { pools, .. }: &Replica| {
        let clusters: BTreeSet<_> = pools.iter().map(|&pool| input.pools[pool as usize].cluster).collect();
        pools.len() == engines && clusters.len() == 1
    };
    require(replicas.iter().all(is_whole), "a replica does not have one pool for each engine, all in one cluster")?;
    let is_member = |claim: &PodClaim| {
        deployment.engines.get(claim.engine as usize).is_some_and(|it| (claim.member as usize) < it.members.len())
    };
    let exist = claims.iter().all(is_member) && misses.iter().all(|miss| (miss.engine as usize) < engines);
    require(exist, "the plan names an engine or a member that does not exist")?;
    let requests = claims.iter().flat_map(|it| &it.claim.requests);
    let mut demands = requests.flat_map(|it| it.exactly.iter().chain(it.first_available.iter().map(|it| &it.demand)));
    require(demands.all(|demand| demand.admin_access != Some(true)), "a claim asks for admin access")?;
    let (mut earlier, mut seen) =
        (replicas.iter().filter_map(|it| it.earlier).chain(spared.iter().copied()), BTreeSet::new());
    let were_placed = earlier.all(|replica| (replica as usize) < deployment.earlier.len() && seen.insert(replica));
    require(were_placed, "the plan keeps a replica that was never placed, or keeps one twice")?;
    let is_in_place = |replica: &Replica| {
        let before = replica.earlier.iter().flat_map(|&earlier| &deployment.earlier[earlier as usize].pools);
        let mut now = deployment.engines.iter().zip(&replica.pools);
        replica.earlier.is_none()
            || now.all(|(it, &pool)| {
                before.clone().any(|was| was.key == it.name && was.value == input.pools[pool as usize].name)
            })
    };
    require(replicas.iter().all(is_in_place), "a replica that the plan keeps is on other pools than it was")?;
    let mut ids = BTreeSet::new();
    let has_its_gangs = |replica: &Replica| {
        deployment.engines.iter().filter(|engine| !engine.external).all(|engine| {
            let gangs: Vec<_> = replica.gangs.iter().filter(|gang| gang.engine == engine.name).collect();
            let is_gang = engine.members.iter().any(|member| member.role == Role::Leader);
            gangs.len() == if is_gang { engine.copies as usize } else { 0 }
                && gangs.iter().all(|gang| ids.insert(gang.id) && is_whole_gang(gang, engine))
        })
    };
    require(
        replicas.iter().all(has_its_gangs),
        "a replica does not have a whole gang of its own for each copy of an engine",
    )?;

    let used: BTreeSet<_> = replicas.iter().flat_map(|replica| (0..).zip(replica.pools.iter().copied())).collect();
    let (mut members, mut claimed) = (BTreeSet::new(), BTreeSet::new());
    for (claim, &pool) in claims.iter().flat_map(|claim| claim.pools.iter().map(move |pool| (claim, pool))) {
        require(members.insert((claim.engine, claim.member, pool)), "a member has two claims on one pool")?;
        claimed.extend((!claim.claim.requests.is_empty()).then_some((claim.engine, pool)));
    }
    let left: BTreeSet<_> =
        spared.iter().flat_map(|&it| &deployment.earlier[it as usize].pools).map(|it| &it.value).collect();
    let is_spared = |&(_, pool): &(u32, u32)| left.contains(&input.pools[pool as usize].name);
    let is_exact = used.is_subset(&claimed) && claimed.difference(&used).all(is_spared);
    require(is_exact, "the pools that an engine claims devices on are not those that it is placed on")
}

/// Whether a gang has each member's pods, with the leader first.
fn is_whole_gang(gang: &Gang, engine: &Engine) -> bool {
    let member = |segment: &Segment| engine.members.get(segment.member as usize);
    let pods =
        |position| gang.segments.iter().filter(|it| it.member == position).map(|it| u64::from(it.pods)).sum::<u64>();
    gang.segments.first().and_then(member).is_some_and(|first| first.role == Role::Leader)
        && gang.segments.iter().all(|it| member(it).is_some() && (it.block.is_none() || gang.block_label.is_some()))
        && engine.members.iter().zip(0..).all(|(member, position)| pods(position) == u64::from(member.pods))
}

fn change(input: &PlacementInput, before: &Outcome, after: &Outcome) -> Option<Change> {
    let deployment = &input.deployments[before.deployment as usize];
    let name = title(deployment);
    let (from, to) = (whereabouts(input, before), whereabouts(input, after));
    let running = |outcome: &Outcome| outcome.replicas.len() + outcome.spared.len();
    if from != to || running(before) != running(after) {
        let uproots = !deployment.earlier.is_empty() && from.iter().any(|(at, count)| to.get(at) < Some(count));
        let is_loss = uproots || running(after) < running(before) || after.replicas.len() < before.replicas.len();
        let description = format!("{name} goes from {} to {}", described(&from, before), described(&to, after));
        return Some(Change::new(if is_loss { Impact::TakesAway } else { Impact::Harmless }, description));
    }
    let claims = |outcome| {
        let Outcome { claims, .. }: &Outcome = outcome;
        let each = claims.iter().flat_map(|it| it.pools.iter().map(|pool| ((it.engine, it.member, *pool), &it.claim)));
        each.collect::<BTreeMap<_, _>>()
    };
    (claims(before) != claims(after)).then(|| match deployment.earlier.is_empty() {
        true => Change::new(Impact::Harmless, format!("{name} gets a different claim")),
        false => Change::new(Impact::TakesAway, format!("{name} gets a different claim, so its pods are replaced")),
    })
}

/// How many replicas are on each set of pools.
fn whereabouts(input: &PlacementInput, outcome: &Outcome) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for Replica { pools, gangs, .. } in &outcome.replicas {
        let names: Vec<_> = pools.iter().map(|&pool| format!("`{}`", pool_name(input, pool))).collect();
        let racks = String::from_iter(blocks(gangs).into_iter().map(|block| format!(" in `{block}`")));
        *counts.entry(names.join(" + ") + &racks).or_default() += 1;
    }
    counts
}

fn described(whereabouts: &BTreeMap<String, usize>, outcome: &Outcome) -> String {
    let places = whereabouts.iter().map(|(pools, count)| format!("{count} on {pools}"));
    let spared = (!outcome.spared.is_empty()).then(|| format!("{} left running", outcome.spared.len()));
    let parts: Vec<_> = places.chain(spared).collect();
    if parts.is_empty() { "no replica".into() } else { parts.join(" and ") }
}
