//! How a host checks and compares placements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use berth_engine::placement::{Cause, Deployment, Miss, Outcome, PlacementInput, Plan, PodClaim, Replica};
use berth_engine::types::{Finding, Subject};

use crate::{Change, Decision, Impact};
use berth_input::report::subject_name;

/// Further pools with one reason are only counted.
const MOST_POOLS: usize = 12;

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
        pairs.filter_map(|(before, after)| change(self, before, after)).collect()
    }

    fn objects(&self) -> usize {
        self.deployments.len()
    }

    fn without(&self, deployments: Range<usize>) -> Option<Self> {
        let mut rest = self.clone();
        rest.deployments.drain(deployments.clone());
        let nodes = rest.pools.iter_mut().flat_map(|pool| &mut pool.nodes).flatten();
        for holding in nodes.flat_map(|node| &mut node.held) {
            holding.owner.take_if(|owner| deployments.contains(&(owner.deployment as usize)));
            if let Some(owner) = holding.owner.as_mut().filter(|it| it.deployment as usize >= deployments.end) {
                owner.deployment -= deployments.len() as u32;
            }
        }
        Some(rest)
    }
}

fn check_outcome(input: &PlacementInput, deployment: &Deployment, outcome: &Outcome) -> Result<(), &'static str> {
    let require = |holds: bool, danger| if holds { Ok(()) } else { Err(danger) };
    let Outcome { replicas, claims, spared, misses, .. } = outcome;
    let engines = deployment.engines.len();
    let placed = replicas.iter().flat_map(|replica| &replica.pools);
    let mut pools = placed.chain(claims.iter().flat_map(|it| &it.pools)).chain(misses.iter().flat_map(|it| &it.pools));
    require(pools.all(|&pool| (pool as usize) < input.pools.len()), "the plan names a pool that does not exist")?;
    require(replicas.len() <= deployment.replicas as usize, "the plan places more replicas than are wanted")?;
    let is_whole = |Replica { pools }: &Replica| {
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
    let were_placed = spared.iter().all(|&replica| (replica as usize) < deployment.earlier.len());
    require(were_placed, "the plan spares a replica that was never placed")?;

    let used: BTreeSet<_> = replicas.iter().flat_map(|replica| (0..).zip(replica.pools.iter().copied())).collect();
    let (mut members, mut claimed) = (BTreeSet::new(), BTreeSet::new());
    for (claim, &pool) in claims.iter().flat_map(|claim| claim.pools.iter().map(move |pool| (claim, pool))) {
        require(members.insert((claim.engine, claim.member, pool)), "a member has two claims on one pool")?;
        claimed.extend((!claim.claim.requests.is_empty()).then_some((claim.engine, pool)));
    }
    require(claimed == used, "the pools that an engine claims devices on are not those that it is placed on")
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
    for Replica { pools } in &outcome.replicas {
        let names: Vec<_> = pools.iter().map(|&pool| format!("`{}`", pool_name(input, pool))).collect();
        *counts.entry(names.join(" + ")).or_default() += 1;
    }
    counts
}

fn described(whereabouts: &BTreeMap<String, usize>, outcome: &Outcome) -> String {
    let places = whereabouts.iter().map(|(pools, count)| format!("{count} on {pools}"));
    let spared = (!outcome.spared.is_empty()).then(|| format!("{} left running", outcome.spared.len()));
    let parts: Vec<_> = places.chain(spared).collect();
    if parts.is_empty() { "no replica".into() } else { parts.join(" and ") }
}
