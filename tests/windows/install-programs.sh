#!/usr/bin/env bash
# Installs what is missing of Wine, and of the Windows programs that the tests need in it, on a
# Debian-like Linux.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/support/installing.sh

TOOLS=$PWD/.tools/windows
ENVIRONMENT="$TOOLS/prefix/drive_c/José Smith/venv"
# It is the version of our own environment, which compiles the bytecode for it.
VERSION=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
TARGET=x86_64-w64-mingw32

create_prefix() {
  local library=$TOOLS/prefix/drive_c/windows/system32/bcryptprimitives.dll
  [[ -e $TOOLS/prefix/ready ]] && return
  mkdir -p "$TOOLS/home"
  tests/windows/run winecfg -v win10
  [[ -e $library ]] || "$TARGET-gcc" -shared -o "$library" tests/windows/bcryptprimitives.c
  touch "$TOOLS/prefix/ready"
}

# No registry has Git for Windows, so the system's own source package is compiled for it.
build_git() {
  [[ -e $TOOLS/git/git.exe ]] && return
  local build=$TOOLS/git-build header
  local apt=(apt-get --quiet -o "Dir::Etc::SourceList=$build/sources.list"
    -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$build/lists" -o "Dir::Cache=$build")
  rm -rf "$build"
  mkdir -p "$build/lists/partial" "$build/source" "$TOOLS/git"
  # The sources are listed in a file of our own, so that the system's list stays as it is.
  apt-cache madison git |
    awk -F ' *[|] *' '{ split($3, place, "[ ]"); sub("/", " ", place[2]); print "deb-src", place[1], place[2] }' |
    sort --unique >"$build/sources.list"
  (cd "$build" && "${apt[@]}" update && "${apt[@]}" source --download-only git)
  tar --extract --file "$build"/git_*.orig.tar.?z --directory "$build/source" --strip-components 1
  # The source spells these headers as only a file system without case can find them.
  for header in NTSecAPI.h Psapi.h tlHelp32.h; do
    echo "#include <${header,,}>" >"$build/source/$header"
  done
  # Its search for an MSYS terminal crashes on a Linux pipe, which has no name.
  echo 'COMPAT_CFLAGS += -UDETECT_MSYS_TTY' >"$build/source/config.mak"
  make --directory "$build/source" --silent --jobs "$(nproc)" git.exe \
    uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 CC="$TARGET-gcc" AR="$TARGET-ar" \
    RC="$TARGET-windres -O coff" CFLAGS="-O0 -w -I." LDFLAGS=-static USE_LIBPCRE= NO_RUST=1 \
    NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_OPENSSL=1
  mv "$build/source/git.exe" "$TOOLS/git"
  rm -rf "$build"
}

install_product() {
  [[ $TOOLS/wheels/ready -nt pyproject.toml ]] && return
  # pip goes by this system's markers, so what only Windows depends on is named here.
  .venv/bin/python -m pip download --quiet --disable-pip-version-check --dest "$TOOLS/wheels" \
    --platform win_amd64 --python-version "$VERSION" --only-binary :all: \
    ".[all,test]" colorama pytest-rerunfailures pywin32 tzdata hatchling editables
  rm -rf "$ENVIRONMENT"
  # A user's name can have a space and an accent, and then so has the path of our commands.
  tests/windows/run "$TOOLS/python/python.exe" -m venv 'C:\José Smith\venv'
  tests/windows/run python -m pip install --quiet --disable-pip-version-check --no-compile \
    --no-index --find-links .tools/windows/wheels --editable ".[all,test]"
  .venv/bin/python tests/windows/bundle.py "$TOOLS/python" "$ENVIRONMENT"
  touch "$TOOLS/wheels/ready"
}

install_system_packages wine wine64 gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev
install_from_conda python "$VERSION" --platform win-64
install_from_conda powershell 7.5.4 --platform win-64
create_prefix
build_git
install_product
