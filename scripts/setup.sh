# shellcheck shell=bash
# Set-up that the scripts share. Source it from the top of the project.

readonly KUBERNETES_VERSION=1.34.3

say() { printf '%s\n' "$@" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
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
      is_installed "$package" || missing+=("$package")
    done
  done <scripts/packages.txt
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root scripts/install-packages "${missing[@]}"
}

# Exports K8S_BIN, installing Kubernetes into the user's cache if need be. Fails if it cannot.
find_kubernetes() {
  local installer prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hotconf/kubernetes-$KUBERNETES_VERSION
  if [[ -n ${K8S_BIN:-} ]]; then
    K8S_BIN=$(realpath --canonicalize-missing "$K8S_BIN")
    [[ -x $K8S_BIN/kube-apiserver ]]
    return
  fi
  if [[ ! -x $prefix/bin/kube-apiserver ]]; then
    installer=$(type -P micromamba mamba conda | head -n 1) || true
    [[ -n $installer ]] || return 1
    say "Installing Kubernetes $KUBERNETES_VERSION into $prefix"
    if ! "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
      --channel conda-forge kubernetes-{server,client,node}="$KUBERNETES_VERSION" kubernetes-helm; then
      rm -rf "$prefix" # Half of it must not pass for all of it next time.
      return 1
    fi
  fi
  export K8S_BIN=$prefix/bin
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
