#!/usr/bin/env bash
# Makes the named tools available to the Makefile, which puts .tools/bin first on PATH.
# Each is found on PATH, or installed, or listed at the end with what to run.
#
#   hack/tools.sh tmux ttyd claude
#
# Only root installs system packages. Everything else goes into .tools/.
set -uo pipefail

ttyd_version=1.7.7
lint_version=2.12.2
agents=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0)

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
log=$tools/install.log
mkdir -p "$tools/bin" || exit
PATH=$tools/bin:$PATH

have() { command -v "$1" >/dev/null; }
link() { [ -x "$2" ] && ln -sf "$2" "$tools/bin/$1"; }

# step WHAT COMMAND...: says what is being installed, and keeps the noise in the log.
step() {
  echo "installing $1" >&2
  shift
  echo "+ $*" >>"$log"
  "$@" </dev/null >>"$log" 2>&1
}

apt_updated=false
apt_as_root() {
  have apt-get && [ "$(id -u)" = 0 ] || return
  $apt_updated || apt-get update </dev/null >>"$log" 2>&1
  apt_updated=true
}

# from_debian PACKAGE
from_debian() {
  apt_as_root && step "$1 from Debian" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$1"
}

# unpack_debian PACKAGE PROGRAM needs no root, and does not start the service that the package holds.
unpack_debian() {
  have apt-get && have dpkg-deb || return
  apt_as_root
  local dir=$tools/debian/$1
  rm -rf "$dir" && mkdir -p "$dir" &&
    (cd "$dir" && step "$1 from Debian, into .tools" apt-get download "$1" && dpkg-deb -x ./*.deb . && rm ./*.deb) &&
    link "$2" "$dir/usr/bin/$2"
}

# from_conda SPEC PROGRAM [NAME] gives each package a prefix of its own, so that versions never conflict.
from_conda() {
  local client prefix=$tools/conda/${1/=/-}
  for client in micromamba mamba conda; do
    have $client || continue
    rm -rf "$prefix"
    step "$1 from conda-forge, into .tools" $client create -y -p "$prefix" --override-channels -c conda-forge "$1" &&
      link "${3:-$2}" "$prefix/bin/$2"
    return
  done
  return 1
}

# The agents are never taken from PATH: the tests read their screens, which differ from version to
# version, and must not touch the copy that a person works with.
pinned_agents() {
  local dir=$tools/agents native
  [ "$(cat "$dir/versions" 2>/dev/null)" = "${agents[*]}" ] && [ -x "$tools/bin/$1" ] && return
  rm -rf "$dir" "$tools"/bin/{claude,codex,gemini}
  have npm && mkdir -p "$dir" &&
    step "${agents[*]} from npm, into .tools" \
      npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact "${agents[@]}" || return
  # Without its install script Claude Code's launcher is a stub, so link the program itself.
  for native in "$dir"/node_modules/@anthropic-ai/claude-code-*/claude; do
    link claude "$native" && break
  done
  link codex "$dir/node_modules/.bin/codex" && link gemini "$dir/node_modules/.bin/gemini" &&
    [ -x "$tools/bin/claude" ] && echo "${agents[*]}" >"$dir/versions"
}

find_chromium() {
  local other
  for other in chromium-browser google-chrome /Applications/Chromium.app/Contents/MacOS/Chromium \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    have "$other" || continue
    # A script, since a browser that is started through a link does not find its own files.
    printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$(command -v "$other")" >"$tools/bin/chromium" &&
      chmod +x "$tools/bin/chromium" && return
  done
  return 1
}

provide() {
  case $1 in
    tmux | git) have "$1" || from_debian "$1" || from_conda "$1" "$1" ;;
    tmux-3.6a) have tmux-3.6a || from_conda tmux=3.6a tmux tmux-3.6a ;;
    ttyd) have ttyd || from_conda "ttyd=$ttyd_version" ttyd ;;
    golangci-lint) # conda-forge's build does not know its own version, but its folder does.
      [[ $(golangci-lint version 2>&1) = *"version $lint_version "* ]] ||
        link golangci-lint "$tools/conda/golangci-lint-$lint_version/bin/golangci-lint" ||
        from_conda "golangci-lint=$lint_version" golangci-lint ;;
    chromium) have chromium || find_chromium || from_debian chromium ;;
    prometheus) have prometheus || unpack_debian prometheus prometheus ;;
    promtool) # It has a package of its own only from Debian 13 on.
      have promtool || link promtool "$tools/debian/prometheus/usr/bin/promtool" ||
        unpack_debian promtool promtool || unpack_debian prometheus promtool ;;
    supervisord) have supervisord || from_debian supervisor || from_conda supervisor supervisord ;;
    systemd-analyze) [ "$(uname)" != Linux ] || have systemd-analyze || from_debian systemd ;;
    claude | codex | gemini) pinned_agents "$1" ;;
    *) echo "hack/tools.sh does not know the tool $1" >&2; exit 2 ;;
  esac
}

advice() {
  local system="sudo apt-get install" conda="install micromamba, mamba or conda, and run this again"
  [ "$(uname)" = Darwin ] && system="brew install"
  case $1:$(uname) in
    chromium:Darwin) echo "brew install --cask google-chrome" ;;
    ttyd:Darwin) echo "brew install ttyd" ;;
    ttyd:*) echo "put ttyd $ttyd_version on PATH, or $conda" ;;
    golangci-lint:*) echo "put golangci-lint $lint_version on PATH, or $conda" ;;
    tmux-3.6a:*) echo "$conda" ;;
    promtool:*) echo "$system prometheus" ;;
    supervisord:*) echo "$system supervisor" ;;
    systemd-analyze:*) echo "$system systemd" ;;
    claude:* | codex:* | gemini:*) echo "install Node.js 20 or later with npm, and run this again" ;;
    *) echo "$system $1" ;;
  esac
}

missing=
for tool; do
  provide "$tool" || missing+=$(printf '\n  %-16s %s' "$tool" "$(advice "$tool")")
done
[ -z "$missing" ] && exit
echo "These tools are missing:$missing" >&2
[ -s "$log" ] && echo "What the installers said is in $log" >&2
exit 1
