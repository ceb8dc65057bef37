#!/bin/bash
# Takes an agent program's place. It notes each call in $STAGE/N, and then either runs $REAL_PROGRAM and
# records it, or plays back the recording that is there. One with no exit code was killed, so it hangs.
number=0
while [ -e "$STAGE/$number/pid" ]; do number=$((number + 1)); done
call=$STAGE/$number
mkdir -p "$call"
printf '%s\0' "$@" > "$call/arguments"
env -0 > "$call/environment"
cat > "$call/stdin"
echo $$ > "$call/pid"
while [ -e "$STAGE/gate" ]; do sleep 0.02; done

keep() { while IFS= read -r line; do printf '%s\n' "$line" >> "$1"; printf '%s\n' "$line"; done; }

if [ -n "$REAL_PROGRAM" ]; then
  { "$REAL_PROGRAM" "$@" < "$call/stdin" 2>&1 >&3 | keep "$call/stderr" >&2; exit "${PIPESTATUS[0]}"; } 3>&1 |
    keep "$call/stdout"
  echo "${PIPESTATUS[0]}" > "$call/exit"
else
  cat "$call/stdout" || exit 99
  cat "$call/stderr" >&2
  [ -e "$call/exit" ] || sleep 300
fi
exit "$(< "$call/exit")"
