# shellcheck shell=sh
# Installs what the tests need on Debian or Ubuntu. tests/run and .ci/run source this file from
# the top of the repository. What apt cannot supply is linked into target/tools/bin.

tools=$PWD/target/tools
# Debian leaves the folder of ip off an ordinary user's PATH.
PATH=$tools/bin:$PATH:/usr/sbin:/sbin

fail() {
  printf '%s: %s\n' "$0" "$1" >&2
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    fail "sudo was not found, and \`$*\` needs root. Run this as root."
  fi
}

# Usage: update_package_lists WHAT_IS_MISSING
update_package_lists() {
  have apt-get || fail "install $1, then run this again. Only apt-get is used automatically."
  [ -n "${lists_are_current:-}" ] || as_root apt-get update -qq
  lists_are_current=1
}

# Installs the package of each program that is missing.
# Usage: install_packages PROGRAM:PACKAGE...
install_packages() {
  for pair; do
    shift
    have "${pair%%:*}" || set -- "$@" "${pair#*:}"
  done
  [ $# -gt 0 ] || return 0
  update_package_lists "$*"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Usage: is_at_least VERSION MINIMUM
is_at_least() { printf '%s\n' "$2" "$1" | sort -C -V; }

install_rust() {
  minimum=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  rustup_bin=${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo || PATH=$rustup_bin:$PATH
  if have cargo && is_at_least "$(cargo --version | cut -d ' ' -f 2)" "$minimum"; then return; fi
  PATH=$rustup_bin:$PATH
  if ! have rustup; then
    curl -fsSL -o "$tools/rustup-init.sh" https://sh.rustup.rs
    sh "$tools/rustup-init.sh" -y --no-modify-path --default-toolchain none
  fi
  rustup toolchain install "$minimum" --profile minimal --component clippy,rustfmt
  export RUSTUP_TOOLCHAIN="$minimum"
  hash -r
}

# Several agents and Playwright run on Node. Pi needs a later one than Debian and Ubuntu package.
install_node() {
  install_packages npm:npm
  if is_at_least "$(node --version)" v22.19; then return; fi
  if have micromamba; then
    micromamba create -q -y -p "$tools/node" -c conda-forge nodejs=22
    ln -sf "$tools/node/bin/node" "$tools/bin/node"
    hash -r
    return
  fi
  case $(uname -m) in
    x86_64) platform=linux-x64 ;;
    aarch64) platform=linux-arm64 ;;
    *) fail 'install Node 22.19 or later, then run this again.' ;;
  esac
  release=https://nodejs.org/dist/latest-v22.x
  checksum=$(curl -fsSL "$release/SHASUMS256.txt" | grep -- "-$platform\.tar\.gz\$")
  archive=${checksum##* }
  (
    cd "$tools" &&
      curl -fsSL -o "$archive" "$release/$archive" &&
      printf '%s\n' "$checksum" | sha256sum --check --quiet &&
      tar -xzf "$archive" --strip-components 1 &&
      rm "$archive"
  ) || fail 'could not fetch Node. Install Node 22.19 or later, then run this again.'
  hash -r
}

# Usage: fetch_npm_packages FOLDER WHAT
fetch_npm_packages() {
  fetched=$1/node_modules/.fetched-lock.json
  cmp -s "$1/package-lock.json" "$fetched" && return
  (cd "$1" && npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund) ||
    fail "npm could not fetch $2."
  cp "$1/package-lock.json" "$fetched"
}

# Ubuntu has Chromium only as a snap, which cannot see the tests' temporary folders.
# Playwright's own build is used there.
install_chromium() {
  case $(command -v chromium) in
    '' | /snap/*) ;;
    *) return ;;
  esac
  update_package_lists chromium
  if ! have chromium && LC_ALL=C apt-cache policy chromium | grep -q 'Candidate: [0-9]'; then
    install_packages chromium:chromium
    return
  fi
  node tests/browser/node_modules/playwright-core/cli.js install --with-deps --no-shell chromium
  browser=$(cd tests/browser && node -p 'require("playwright-core").chromium.executablePath()')
  ln -sf "$browser" "$tools/bin/chromium"
}

install_prerequisites() {
  [ "$(uname -s)" = Linux ] ||
    fail 'the tests on real agents need Linux namespaces. "cargo test --workspace" runs the others.'
  mkdir -p "$tools/bin"
  install_packages cc:build-essential git:git curl:curl update-ca-certificates:ca-certificates \
    unshare:util-linux ip:iproute2 mount:mount faketime:faketime tmux:tmux script:bsdutils \
    pgrep:procps systemd-analyze:systemd dpkg-shlibdeps:dpkg-dev ssh:openssh-client \
    sshd:openssh-server nsenter:util-linux
  install_rust
  install_node
  fetch_npm_packages tests/hosts 'the pinned agents'
  fetch_npm_packages tests/mcp-sdk 'the official MCP clients'
  fetch_npm_packages tests/browser Playwright
  install_chromium
}
