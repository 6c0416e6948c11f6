#!/usr/bin/env bash
# The step of action.yml. Inputs come as INPUT_* variables, and each becomes one whole argument.
set -euo pipefail

refuse() {
  echo "::error title=Lookout::$1"
  echo "status=2" >>"$GITHUB_OUTPUT"
  exit 2
}

option() {
  if [ -n "$2" ]; then args+=("--$1=$2"); fi
}

switch() {
  case "$2" in
    true | True | TRUE) args+=("--$1") ;;
    false | False | FALSE | "") ;;
    *) refuse "The input $1 must be true or false." ;;
  esac
}

each_line() {
  local line
  while read -r line; do option "$1" "${line%$'\r'}"; done <<<"$2"
}

# target adds the input of that name. Unless it is a file or one word, it is split at spaces outside quotes.
target() {
  local word words=()
  if [ -f "$1" ] || [[ $1 != *[[:space:]]* ]]; then
    words=("$1")
  else
    tr '\r' ' ' <<<"$1" | xargs printf '%s\0' >"$scratch/words" || refuse "The input target has a quote that is not closed."
    while IFS= read -r -d '' word; do words+=("$word"); done <"$scratch/words"
  fi
  case "${#words[@]} ${words[0]:-}" in
    [01]" " | "1 -"*) refuse "The input target must be a URL, a file, a package or a command." ;;
    "1 "*) args+=("${words[0]}") ;;
    *)
      if [[ ${words[0]} =~ ^(npm|pypi|oci): ]]; then
        args+=("${words[0]}")
        words=("${words[@]:1}")
      fi
      if [ "${words[0]}" != -- ]; then args+=(--); fi
      args+=("${words[@]}")
      ;;
  esac
}

scratch=$(mktemp -d "$RUNNER_TEMP/lookout.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

args=("$INPUT_COMMAND")
option fail-on "$INPUT_FAIL_ON"
option markdown "$scratch/summary.md"
option sarif "$INPUT_SARIF_FILE"
# Neither an old report nor a link that came with the checkout may stand there.
if [ -n "$INPUT_SARIF_FILE" ]; then rm -f -- "$INPUT_SARIF_FILE"; fi
case "$INPUT_COMMAND" in
  audit)
    each_line config "$INPUT_CONFIGS"
    option lock "$INPUT_LOCK"
    switch run-commands "$INPUT_RUN_COMMANDS"
    switch use-credentials "$INPUT_USE_CREDENTIALS"
    option policy "$INPUT_POLICY"
    option observatory "$INPUT_OBSERVATORY"
    args+=(--)
    while read -r name; do
      name=${name%$'\r'}
      if [ -n "$name" ]; then args+=("$name"); fi
    done <<<"$INPUT_SERVERS"
    ;;
  check)
    option baseline "$INPUT_BASELINE"
    option profile "$INPUT_PROFILE"
    each_line header "$INPUT_HEADERS"
    each_line env "$INPUT_ENV"
    target "$INPUT_TARGET"
    ;;
  *) refuse "The input command must be audit or check." ;;
esac

lookout=$INPUT_BINARY
if [ -z "$lookout" ]; then
  lookout=$scratch/lookout$(go env GOEXE)
  GOWORK=off go -C "$GITHUB_ACTION_PATH" build -ldflags='-s -w' -o "$lookout" ./cmd/lookout || refuse "Lookout could not be built."
fi

status=0
"$lookout" "${args[@]}" >"$scratch/log" 2>&1 || status=$?

# The log quotes servers, whose text must not be taken for workflow commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
cat "$scratch/log"
echo "::$resume::"

# Any other status is the shell's, a signal's or another program's.
if [ "$status" -gt 2 ]; then
  case "$status" in
    126 | 127) problem="Lookout could not be started. The input binary must be the path of a lookout binary for this runner." ;;
    *) problem="Lookout ended abnormally, with status $status." ;;
  esac
  echo "::error title=Lookout::$problem"
  printf '## Lookout %s: exit status 2\n\n%s\n' "$INPUT_COMMAND" "$problem" >"$scratch/summary.md"
  status=2
fi

if [ ! -s "$scratch/summary.md" ]; then
  # Indented text is a code block that nothing inside it can close.
  { printf '## Lookout %s: exit status %d\n\n' "$INPUT_COMMAND" "$status"; sed -n '1,2000s/^/    /p' "$scratch/log"; } >"$scratch/summary.md"
fi
cat "$scratch/summary.md" >>"$GITHUB_STEP_SUMMARY"
echo "status=$status" >>"$GITHUB_OUTPUT"
exit "$status"
