# Sourced by the other scripts. Moves to the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

PYTHON=${PYTHON:-python3}
export JOBS=${JOBS:-$(nproc)}

# The version of clang and clang-format. Debian 12 and Ubuntu 24.04 both ship it.
LLVM=16
# libclang-rt holds libFuzzer, which the engine links whichever compiler builds it.
BUILD_PACKAGES=(g++ cmake ninja-build ccache python3-venv libboost-dev libfmt-dev libcli11-dev
  nlohmann-json3-dev librapidcheck-dev libzstd-dev libncurses-dev
  libgtest-dev libgmock-dev "libclang-rt-$LLVM-dev")
# The tests of `diff` give it a terminal, and open its traces.
TEST_PACKAGES=(tmux zstd)

# install_packages PACKAGE...: needs root or sudo only if one is missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Assuming that these are installed: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  # A new cloud machine often holds the lock for its own upgrades.
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "sudo is missing. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  # One broken third-party source should not stop us: if ours is broken too, the install says so.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# has_requirements NAME: whether requirements/NAME.txt is installed. The stamp holds the text that
# was installed, because a checkout changes file times.
has_requirements() {
  [[ -x .venv/bin/python ]] && cat requirements/*.txt | cmp -s - ".venv/$1.stamp"
}

stamp_requirements() {
  cat requirements/*.txt >".venv/$1.stamp"
}

# Makes .venv, or mends what an interrupted run left of it.
prepare_venv() {
  if [[ ! -x .venv/bin/python ]]; then
    rm -rf .venv
  fi
  # pip writes INSTALLER after a package's files, but takes any such folder as proof of the package.
  local record
  for record in .venv/lib/python*/site-packages/*.dist-info; do
    [[ -e $record/INSTALLER ]] || rm -rf "$record"
  done
  .venv/bin/python -m pip --version &>/dev/null || "$PYTHON" -m venv .venv
}

PIP_INSTALL=(.venv/bin/python -m pip install --disable-pip-version-check --progress-bar off)

# configure FOLDER [OPTION...]: from then on Ninja runs CMake again whenever it has to.
configure() {
  [[ -e $1/build.ninja ]] || cmake -S . -G Ninja -B "$@"
}
