# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berth

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

# conda_install NAME PACKAGE...: into $cache/NAME, unless it holds just these already.
conda_install() {
  local prefix=$cache/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  has micromamba || return 1
  echo "Installing $* from conda-forge into $prefix" >&2
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 && echo "$*" >"$prefix/.packages"
}

# debian_install PROGRAM PACKAGE: as root, unless PROGRAM is there already.
debian_install() {
  has "$1" && return
  ((EUID == 0)) && has apt-get && apt-get -qq update >&2 &&
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y install "$2" >&2
}

# build_berth PROFILE: builds the program, with whatever that takes, and prints its path.
# With the whole workspace selected, the dependencies get the features that the tests build them with.
build_berth() {
  scripts/wasm-toolchain >/dev/null || return
  cargo build --locked --workspace --bin berth --message-format json-render-diagnostics --profile "$1" |
    sed -n 's/.*"executable":"\([^"]*\/berth\)".*/\1/p'
}
