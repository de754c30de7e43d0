# shellcheck shell=bash
# Installs the servers and tools that tests and benchmarks run against, into the user's cache.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

export PATH=$cache/test-tools/bin:$cache/docker-registry/usr/bin:$PATH

install_tools() { conda_install test-tools cosign=3 kubernetes-helm oras; }

# Installing the package would also start a registry as a system service, so it is only unpacked.
unpack_registry() (
  has apt-get || return
  ((EUID != 0)) || apt-get -qq update
  mkdir -p "$cache/docker-registry" && cd "$cache/docker-registry" &&
    apt-get -qq download docker-registry && dpkg-deb -x docker-registry_*.deb . && rm docker-registry_*.deb
)

# prepare SUITE: prints what is missing, if anything.
prepare() {
  case $1 in
  unit | cli) ;;
  registry)
    install_tools || echo "micromamba"
    has docker-registry || unpack_registry >&2 || echo "docker-registry"
    ;;
  kubernetes) install_tools && scripts/lab/k8s-lab install >/dev/null || echo "micromamba" ;;
  slurm)
    prepare kubernetes
    if ((EUID != 0)); then
      echo "root"
    elif ! { debian_install mmdebstrap mmdebstrap && scripts/lab/slurm-lab install >&2; }; then
      echo "mmdebstrap and Debian's packages"
    fi
    ;;
  installed)
    prepare slurm
    { has dpkg-deb && debian_install ip iproute2 && scripts/lab/node-lab install >&2; } || echo "Debian's containerd"
    ;;
  *) die "no suite is named $1" ;;
  esac
}
