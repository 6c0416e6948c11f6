#!/usr/bin/env bash
# Leaves a Linux runner with a working sandbox. If it cannot, Lookout runs no stdio server, and says so.
set -uo pipefail

works() { bwrap --unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true 2>/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

if ! command -v bwrap >/dev/null; then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap
fi

# Ubuntu 24.04 lets only programs with a profile use user namespaces. This one lasts until the next boot.
if ! works && program=$(command -v bwrap); then
  as_root apparmor_parser --replace <<EOF
abi <abi/4.0>,
profile lookout-bwrap "$(readlink -f "$program")" flags=(unconfined) {
  userns,
}
EOF
fi
works || echo "::warning title=Lookout::This runner has no working sandbox, so stdio servers will not be started."

# GitHub's runners have npm and pipx, but no uv.
if ! command -v uv >/dev/null && { [[ $INPUT_TARGET =~ ^[[:space:]]*pypi: ]] || grep -qs '"ecosystem": "pypi"' -- "${INPUT_LOCK:-lookout.lock}"; }; then
  pipx install --quiet uv || echo "::warning title=Lookout::uv could not be installed, so Python packages will not be compared."
fi
