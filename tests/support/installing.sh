# What the scripts that install the tests' programs share. They run from the top of the checkout.

fail() {
  echo "$1" >&2
  exit 1
}

install_system_packages() {
  local missing=() sudo=() package
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  # apt refuses to run twice at once, so the scripts take turns by locking this folder.
  flock tests/support "${sudo[@]}" apt-get update --quiet
  flock tests/support "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --quiet --yes --no-install-recommends "${missing[@]}"
}

# Takes a package's name and version, and then any options for micromamba.
install_from_conda() {
  compgen -G "$TOOLS/$1/conda-meta/$1-$2[-.]*.json" >/dev/null && return
  command -v micromamba >/dev/null ||
    fail "Install micromamba, which these tests use to get $1, and run this again."
  rm -rf "${TOOLS:?}/$1"
  micromamba create --yes --quiet --prefix "$TOOLS/$1" \
    --override-channels --channel conda-forge "${@:3}" "$1=$2"
}
