//! From the flags of `berth slurm` to the daemon's settings.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context as _, bail, ensure};
use berth_host_slurm::client::{Rest, Scontrol, Slurm, Token};
use berth_host_slurm::daemon::{Approvals, Control, Layouts, Mode, Origin, OwnLayout, Settings, SlurmFiles, Timing};

use super::args::{Args, FurtherTopology, SlurmArgs};
use crate::commands::layout::LayoutArgs;
use crate::component::cache_folder;
use crate::context::Context;

const TOKEN_VARIABLE: &str = "SLURM_JWT";

impl Args {
    /// Settings can come from three places, so clap's own rules between flags would mislead.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let (source, topology) = (&self.source, &self.topology);
        ensure!(source.inventory.is_empty() == source.kubernetes, "give either `--inventory FILE` or `--kubernetes`");
        ensure!(source.kubernetes || topology.follow.is_none(), "`--follow` needs `--kubernetes`");
        ensure!(source.inventory.iter().all(|path| path != "-"), "the inventory must be a file, to be watched");
        ensure!(
            !self.no_features || topology.topology_file.is_some() || topology.follow.is_some(),
            "with `--no-features` and no `--topology-file` or `--follow`, there is nothing to do"
        );
        let is_yaml = |path: &Path| path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        ensure!(
            topology.topology.is_empty()
                || (topology.topology_file.as_deref().is_some_and(is_yaml) && topology.follow.is_none()),
            "`--topology` needs a `topology.yaml` as `--topology-file`, and no `--follow`"
        );
        Ok(())
    }

    /// With no topology file, two daemons are the same if they take one source to one prefix of one Slurm.
    pub(super) fn control(&self, context: &Context) -> anyhow::Result<Control> {
        if let Some(path) = &self.topology.topology_file {
            return Ok(Control(std::path::absolute(path)?));
        }
        let inventory = Vec::from_iter(self.source.inventory.iter().filter_map(|path| std::path::absolute(path).ok()));
        let environment = ["KUBECONFIG", "SLURM_CONF"].map(std::env::var_os);
        let mut hasher = DefaultHasher::new();
        (inventory, environment, &self.source.namespace, &self.prefix.feature_prefix).hash(&mut hasher);
        (&self.slurm.rest_url, &self.slurm.scontrol, &context.cluster).hash(&mut hasher);
        let folder = cache_folder().filter(|folder| std::fs::create_dir_all(folder).is_ok());
        Ok(Control(folder.unwrap_or_else(std::env::temp_dir).join(format!("slurm-{:016x}", hasher.finish()))))
    }

    pub(super) async fn settings(&self, control: Control, context: &Context) -> anyhow::Result<Settings> {
        let Self { source, slurm, topology, .. } = self;
        let origin = match source.kubernetes {
            true => {
                Origin::Kubernetes { client: context.cluster.connect().await?, namespace: source.namespace.clone() }
            }
            false => Origin::Files(source.inventory.clone()),
        };
        let topology_file = topology.topology_file.as_ref().map(|_| control.0.clone());
        let layouts = match (&topology.follow, &origin, &topology_file) {
            (Some(name), Origin::Kubernetes { client, .. }, _) => Layouts::Followed {
                client: client.clone(),
                name: name.clone(),
                topology_name: topology.layout.topology_name.clone(),
            },
            (_, _, Some(path)) => Layouts::Own(self.own_layouts(path)?),
            _ => Layouts::None,
        };
        Ok(Settings {
            origin,
            sources: topology.layout.sources(),
            layouts,
            topology_file,
            slurm_files: SlurmFiles {
                slurm_conf: slurm.slurm_conf.clone(),
                reaches_backups: topology.file_reaches_backups,
                reload_delay: topology.reload_delay,
            },
            approvals: Approvals { adopt: topology.adopt, tokens: topology.allow.iter().cloned().collect() },
            feature_prefix: (!self.no_features).then(|| self.prefix.feature_prefix.clone()),
            control,
            mode: match (self.dry_run || self.status, self.once) {
                (true, _) => Mode::DryRun,
                (false, true) => Mode::Once,
                (false, false) => Mode::Continuous,
            },
            timing: Timing {
                poll_interval: slurm.poll_interval,
                resync_interval: slurm.resync_interval,
                timeout: slurm.timeout,
            },
        })
    }

    /// A further topology's ledger is beside the first one's. It reads the same inventory unless it names its own.
    fn own_layouts(&self, file: &Path) -> anyhow::Result<Vec<OwnLayout>> {
        let first = &self.topology.layout;
        let ledger = first.ledger.clone().unwrap_or_else(|| file.with_file_name("berth-ledger.json"));
        let own = |args: &LayoutArgs, inventory: &[_], ledger| {
            let files = if inventory.is_empty() { &self.source.inventory } else { inventory };
            let names = Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(", ");
            let by = format!("berth slurm, from {}", if files.is_empty() { "Kubernetes" } else { &names });
            let (name, grace) = (args.topology_name.clone(), self.topology.grace_period);
            OwnLayout {
                name,
                shape: args.shape(),
                sources: args.sources(),
                inventory: inventory.into(),
                ledger,
                grace,
                by,
            }
        };
        let mut layouts = vec![own(first, &[], ledger.clone())];
        for text in &self.topology.topology {
            let FurtherTopology { inventory, layout } = crate::settings::parse_mapping("--topology", text)?;
            let beside = ledger.with_file_name(format!("berth-ledger-{}.json", layout.topology_name.replace('/', "-")));
            let mut further = own(&layout, &inventory, layout.ledger.clone().unwrap_or(beside));
            if inventory.is_empty() {
                further.sources.columns.splice(..0, layouts[0].sources.columns.clone());
                further.sources.sheets.extend_from_slice(if further.sources.sheets.is_empty() {
                    &layouts[0].sources.sheets
                } else {
                    &[]
                });
            }
            layouts.push(further);
        }
        let names: BTreeSet<_> = layouts.iter().map(|layout| &layout.name).collect();
        let ledgers: BTreeSet<_> = layouts.iter().map(|layout| &layout.ledger).collect();
        ensure!(
            names.len().min(ledgers.len()) == layouts.len(),
            "each topology needs a `topology-name` and a ledger of its own"
        );
        Ok(layouts)
    }
}

impl SlurmArgs {
    pub(super) fn connect(&self) -> anyhow::Result<Slurm> {
        let Some(url) = &self.rest_url else {
            if self.token_file.is_some() || self.rest_ca_file.is_some() {
                bail!("`--token-file` and `--rest-ca-file` need `--rest-url`");
            }
            return Ok(Slurm::Scontrol(Scontrol { program: self.scontrol.clone(), timeout: self.timeout }));
        };
        let token =
            self.token_file.clone().map(Token::File).or_else(|| std::env::var(TOKEN_VARIABLE).ok().map(Token::Fixed));
        let token =
            token.with_context(|| format!("slurmrestd needs a token: set `{TOKEN_VARIABLE}` or `--token-file`"))?;
        Ok(Slurm::Rest(Rest::new(url, token, self.rest_ca_file.as_deref(), self.timeout)?))
    }
}
