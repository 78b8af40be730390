#!/bin/bash
# setup.sh REQUIREMENTS TARGET...
# Installs requirements/REQUIREMENTS.txt into .venv while it builds the targets in build/.
source "$(dirname "$0")/environment.sh"
requirements=$1
shift

[[ $requirements == test ]] || TEST_PACKAGES=()
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"

pip=
if ! has_requirements "$requirements"; then
  prepare_venv
  echo "Installing requirements/$requirements.txt in the background (log: .venv/pip.log)"
  "${PIP_INSTALL[@]}" -r "requirements/$requirements.txt" &>.venv/pip.log &
  pip=$!
  # A background job does not see Ctrl-C.
  trap 'kill "$pip" 2>/dev/null' EXIT
fi

configure build
built=0
cmake --build build --parallel "$JOBS" --target "$@" || built=$?

# Even after a failed build, so that the download is not lost.
if [[ $pip ]]; then
  echo "Waiting for pip"
  installed=0
  wait "$pip" || installed=$?
  trap - EXIT
  if ((installed != 0)); then
    tail -n 30 .venv/pip.log >&2
    exit "$installed"
  fi
  stamp_requirements "$requirements"
fi
((built == 0)) || exit "$built"

ln -sfr build/kwitness .venv/bin/kwitness

# The Python API and the pytest plugin, in place. An editable install would compile a second time.
cd "$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
echo "$OLDPWD/python" >kwitness.pth
mkdir -p kwitness-0.dist-info
cd kwitness-0.dist-info
printf 'Metadata-Version: 2.1\nName: kwitness\nVersion: 0\n' >METADATA
printf '[pytest11]\nkwitness = kwitness.pytest_plugin\n' >entry_points.txt
printf '%s,,\n' kwitness.pth kwitness-0.dist-info/{METADATA,entry_points.txt,RECORD,INSTALLER} >RECORD
echo make >INSTALLER
