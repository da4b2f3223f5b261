#!/bin/sh
# Builds ContextManager, installs its three programs and connects them to your agents.
set -eu

programs='ctxmgrd ctxmgr-hook ctxmgr'

usage() {
  cat <<'USAGE'
Usage: ./install.sh [--bin-dir DIR] [--prebuilt DIR] [SETUP_OPTION...]

  --bin-dir DIR    Install the programs in DIR (default: ~/.local/bin)
  --prebuilt DIR   Take the programs from DIR instead of building them

Other options go to `ctxmgr setup`, such as --yes and --host claude-code.
Without a terminal, --yes is implied. CARGO_TARGET_DIR is honoured.
USAGE
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

absolute() {
  case $1 in
    /* | [A-Za-z]:[/\\]*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$PWD/$1" ;;
  esac
}

build() {
  # A shell opened before rustup ran does not have cargo on its PATH yet.
  have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo || fail 'cargo was not found. Install Rust (https://rustup.rs), then run this again.'
  # On Windows the build finds MSVC without PATH.
  compiler=${CC:-cc}
  [ -n "$suffix" ] || have "${compiler%% *}" ||
    fail "no C compiler ($compiler) was found, and SQLite needs one. Install one (Debian: apt install build-essential; macOS: xcode-select --install), then run this again."
  (cd "$source_dir" && cargo build --release --locked --target-dir "$target_dir") ||
    fail 'the build failed, so nothing was installed. The cause is in the output above.'
}

remove_staged() {
  for program in $programs; do rm -f "$bin_dir/.$program.$$"; done
}

# All three are copied first and then renamed into place, so a hook that fires meanwhile
# never runs half a file and a running daemon keeps its own.
install_programs() {
  for program in $programs; do
    [ -f "$built_dir/$program$suffix" ] || fail "$built_dir has no $program$suffix, so nothing was installed."
  done
  unwritable="cannot write to $bin_dir. Choose another folder with --bin-dir."
  mkdir -p "$bin_dir" || fail "$unwritable"
  trap remove_staged EXIT
  for program in $programs; do
    cp "$built_dir/$program$suffix" "$bin_dir/.$program.$$" || fail "$unwritable"
    chmod 755 "$bin_dir/.$program.$$"
  done
  for program in $programs; do
    mv -f "$bin_dir/.$program.$$" "$bin_dir/$program$suffix"
  done
  printf 'Installed ctxmgr, ctxmgrd and ctxmgr-hook in %s\n' "$bin_dir" >&2
}

restart_running_daemon() {
  # A daemon without a pid runs in another namespace, from programs of its own.
  "$ctxmgr" status --json 2>/dev/null | grep -q '"pid": *[0-9]' || return 0
  { "$ctxmgr" stop && "$ctxmgr" start; } >&2 ||
    fail 'the programs are installed, but the daemon did not restart. Fix the cause above, then run this again.'
}

source_dir=$(absolute "$(dirname -- "$0")")
target_dir=$(absolute "${CARGO_TARGET_DIR:-$source_dir/target}")
bin_dir=$HOME/.local/bin
built_dir=
agreed=
case $(uname -s) in
  MINGW* | MSYS* | CYGWIN*) suffix=.exe ;;
  *) suffix= ;;
esac

# Takes our own options out of "$@" and leaves those for `ctxmgr setup`.
remaining=$#
while [ "$remaining" -gt 0 ]; do
  option=$1
  shift
  remaining=$((remaining - 1))
  case $option in
    -h | --help) usage; exit 0 ;;
    --bin-dir=* | --prebuilt=*) folder=${option#*=} ;;
    --bin-dir | --prebuilt)
      [ "$remaining" -gt 0 ] || fail "$option needs a folder."
      folder=$1
      shift
      remaining=$((remaining - 1))
      ;;
    -y | --yes) agreed=1; continue ;;
    *) set -- "$@" "$option"; continue ;;
  esac
  [ -n "$folder" ] || fail "${option%%=*} needs a folder."
  case $option in
    --bin-dir*) bin_dir=$(absolute "$folder") ;;
    *) built_dir=$(absolute "$folder") ;;
  esac
done
if [ -n "$agreed" ] || [ ! -t 0 ]; then set -- --yes "$@"; fi
ctxmgr=$bin_dir/ctxmgr$suffix

# A release archive has the programs in place of their source.
[ -n "$built_dir" ] || [ -f "$source_dir/Cargo.toml" ] || built_dir=$source_dir/bin
if [ -z "$built_dir" ]; then
  build
  built_dir=$target_dir/release
fi
install_programs
restart_running_daemon
case :$PATH: in
  *:"$bin_dir":*) ;;
  *) printf 'Add %s to your PATH to type ctxmgr by name. Your agents find it either way.\n' "$bin_dir" >&2 ;;
esac
"$ctxmgr" setup "$@"
