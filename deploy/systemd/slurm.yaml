# Settings for berth-slurm.service, which starts once this file is at /etc/berth/slurm.yaml.
# Each key is a flag of `berth slurm`. Try them with: berth slurm --config /etc/berth/slurm.yaml --dry-run
inventory: /etc/berth/racks.csv
topology-file: /etc/slurm/topology.conf
ledger: /var/lib/berth/ledger.json
nodes-per-block: 18
blocks-per-domain: 8
listen: 127.0.0.1:9310
