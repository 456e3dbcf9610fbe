#!/usr/bin/env bash
# The GitHub Action's one step. action.yml gives it each input as a variable.
set -euo pipefail

readonly restriction=kernel.apparmor_restrict_unprivileged_userns
work=$(mktemp -d "$RUNNER_TEMP/mcpwitness.XXXXXX")
status=1 lifted="" copy=""

# Until this token is printed, the runner obeys no command in the log.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
exec 2>&1 # two streams could reach the runner out of order

finish() {
  set +e
  [ -z "$copy" ] || rm -f -- "$copy"
  [ -z "$lifted" ] || sudo -n sysctl -q -w "$restriction=1"
  echo "status=$status" >>"$GITHUB_OUTPUT"
  echo "::$token::"
  exit "$status"
}
trap finish EXIT

fail() {
  echo "mcpwitness: $1"
  exit 1
}

build() {
  command -v go >/dev/null || fail "there is no Go to build with; add actions/setup-go, or give the input binary"
  CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$work/mcpwitness" ./cmd/mcpwitness
}

# Ubuntu keeps user namespaces from programs that have no AppArmor profile. A hosted
# runner is thrown away after the job; anyone else's machine is left as it is.
allow_namespaces() {
  [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n "$restriction" 2>/dev/null)" = 1 ] || return 0
  if sudo -n sysctl -q -w "$restriction=0"; then lifted=yes; fi
}

# The copy goes beside the original, because a target's paths are relative to it.
copy_settings_from() {
  local commit=$1
  [[ $commit =~ ^[0-9a-f]{40,64}$ ]] || fail "settings-commit must be a commit's full id, or empty"
  git cat-file -e "$commit" 2>/dev/null || git fetch --quiet --no-tags --depth=1 origin "$commit" ||
    fail "cannot fetch the commit that holds the settings; check out with fetch-depth: 2"
  git cat-file blob "$commit:./$INPUT_SETTINGS" >"$work/settings" ||
    fail "the settings are not in commit $commit; merge them first, or set settings-commit to '' to trust the checkout's"
  copy="$(dirname -- "$INPUT_SETTINGS")/mcpwitness.base.yaml"
  rm -rf -- "$copy" # the checkout may have a link of that name
  cp -- "$work/settings" "$copy"
}

case $INPUT_COMMAND in
  audit | scan | probe | "lock --check") ;;
  *) fail "the input command must be audit, scan, probe or 'lock --check'" ;;
esac

if [ -n "$INPUT_SETTINGS" ] && [ -n "$INPUT_SETTINGS_COMMIT" ]; then
  copy_settings_from "$INPUT_SETTINGS_COMMIT"
fi

reports="$work/reports"
mkdir "$reports"
if [ "$INPUT_COMMAND" = "lock --check" ]; then
  args=(lock --check --format=markdown)
else
  args=("$INPUT_COMMAND")
  for output in json:json sarif:sarif junit:xml markdown:md html:html; do
    args+=("--report=${output%:*}=$reports/report.${output#*:}")
  done
fi
[ -z "$INPUT_SETTINGS" ] || args+=("--settings=${copy:-$INPUT_SETTINGS}")
[ -z "$INPUT_TARGET" ] || args+=("--target=$INPUT_TARGET")
[ -z "${INPUT_BASELINE:-}" ] || args+=("--baseline=$INPUT_BASELINE")
[ -z "$INPUT_FAIL_ON" ] || args+=("--fail-on=$INPUT_FAIL_ON")
[ -z "$INPUT_MIN_EXERCISED" ] || args+=("--min-exercised=$INPUT_MIN_EXERCISED")
while IFS= read -r line; do
  line=${line%$'\r'}
  [ -z "$line" ] || args+=("$line")
done <<<"$INPUT_ARGS"

[ -n "$INPUT_BINARY" ] || build
allow_namespaces

outcome=0
"${INPUT_BINARY:-$work/mcpwitness}" "${args[@]}" </dev/null | tee "$work/stdout" || outcome=$?
if [ "${args[0]}" = lock ] && grep -q '^### ' "$work/stdout"; then
  cp "$work/stdout" "$reports/report.md"
fi

if [ -s "$reports/report.md" ]; then
  echo "reports=$reports" >>"$GITHUB_OUTPUT"
  [ ! -s "$reports/report.sarif" ] || echo "sarif=$reports/report.sarif" >>"$GITHUB_OUTPUT"
  cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
  # Only a run that wrote its report has a verdict: --help exits 0 too.
  case $outcome in 0 | 2) status=$outcome ;; esac
fi
