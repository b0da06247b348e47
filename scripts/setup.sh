# shellcheck shell=bash
# Set-up that the scripts share. Source it from the top of the project.

readonly KUBERNETES_VERSION=1.34.3 OPA_VERSION=1.17.0 GO_VERSION=1.26.3
readonly CONSUL_VERSION=1.7.3 VAULT_VERSION=2.0.1
readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/hotconf

say() { printf '%s\n' "$@" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

has_boost() {
  is_installed libboost1.81-dev || { is_installed libboost-dev &&
    dpkg --compare-versions "$(dpkg-query --show --showformat '${Version}' libboost-dev)" ge 1.81; }
}

# Installs what scripts/packages.txt lists for the given purposes, unless it is there already.
install_packages() {
  local purpose names package missing=()
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian, so nothing is installed; scripts/packages.txt lists what is needed."
    return
  fi
  while read -r purpose names; do
    [[ " $* " == *" $purpose "* ]] || continue
    for package in $names; do
      if [[ $package == libboost-dev ]]; then
        has_boost || missing+=("libboost-dev (>= 1.81) | libboost1.81-dev")
      else
        is_installed "$package" || missing+=("$package")
      fi
    done
  done <scripts/packages.txt
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root scripts/install-packages "${missing[@]}"
}

# install_from_conda_forge PREFIX PACKAGE... does nothing if PREFIX is there already.
install_from_conda_forge() {
  local installer prefix=$1
  shift
  [[ ! -d $prefix/bin ]] || return 0
  installer=$(type -P micromamba mamba conda | head -n 1) || true
  [[ -n $installer ]] || return 1
  say "Installing $* into $prefix"
  if ! "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
    --channel conda-forge "$@"; then
    rm -rf "$prefix" # Half of it must not pass for all of it next time.
    return 1
  fi
}

# Exports K8S_BIN, installing Kubernetes into the user's cache if need be. Fails if it cannot.
find_kubernetes() {
  local prefix=$CACHE/kubernetes-$KUBERNETES_VERSION
  if [[ -n ${K8S_BIN:-} ]]; then
    K8S_BIN=$(realpath --canonicalize-missing "$K8S_BIN")
    [[ -x $K8S_BIN/kube-apiserver ]]
    return
  fi
  install_from_conda_forge "$prefix" kubernetes-{server,client,node}="$KUBERNETES_VERSION" \
    kubernetes-helm || return 1
  export K8S_BIN=$prefix/bin
}

# Exports NODE_GUEST, the folder of the guest for tests/node, which is built once for each recipe.
find_guest() {
  local recipe
  recipe=$({
    find tests/node/guest -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    "$K8S_BIN/kubelet" --version
  } | sha256sum)
  export NODE_GUEST=$CACHE/guest-${recipe:0:12}
  [[ ! -d $NODE_GUEST ]] || return 0
  say "Building the guest's disk in $NODE_GUEST"
  mkdir -p "$CACHE"
  as_root tests/node/guest/build-disk "$K8S_BIN/kubelet" "$NODE_GUEST" "$(id -u):$(id -g)"
}

# Puts opa and go on PATH, in the same way.
find_baselines() {
  local prefix=$CACHE/opa-$OPA_VERSION-go-$GO_VERSION
  install_from_conda_forge "$prefix" opa="$OPA_VERSION" go-nocgo="$GO_VERSION" || return 1
  export PATH=$prefix/bin:$PATH
}

# Puts consul and vault on PATH, in the same way.
find_stores() {
  local prefix=$CACHE/consul-$CONSUL_VERSION-vault-$VAULT_VERSION
  install_from_conda_forge "$prefix" consul="$CONSUL_VERSION" vault="$VAULT_VERSION" || return 1
  export PATH=$prefix/bin:$PATH
}

# The sanitizers of g++ 12 and clang 14 crash at random under the address randomisation of recent
# kernels. Containers often forbid turning it off.
without_aslr() {
  if setarch --addr-no-randomize true 2>/dev/null; then
    setarch --addr-no-randomize "$@"
  else
    "$@"
  fi
}
