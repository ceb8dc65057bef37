# Audit a source folder. It needs no model, no network and no input:
#
#   turnout run workflows/audit.yaml
#   turnout run workflows/audit.yaml --input '{"folder": "/path/to/project"}'
#
# Each script reads JSON on stdin and prints JSON. $TURNOUT_PYTHON is the worker's own Python,
# and -I keeps it from importing anything out of the folder that it audits.
name: audit
title: Audit a source folder
description: Measure a folder's source code, and find merge conflicts, private keys and forgotten breakpoints.
input_schema:
  type: [object, "null"]
  properties:
    folder: {type: string, minLength: 1, description: "The default is the caller's folder, or else the worker's."}
  additionalProperties: false

nodes:
  list:
    kind: script
    label: List the source files
    input: "{{ (input or {}).folder | default('.') }}"
    # A relative path starts at the caller's folder. A schedule or the web UI has none.
    cwd: "{{ '.' if input[0] in '/~' else run.cwd or '.' }}"
    command: |
      "$TURNOUT_PYTHON" -I -c '
      import itertools, json, os, subprocess, sys, urllib.parse

      SUFFIXES = """.c .cc .cpp .cs .css .ex .go .h .hpp .html .java .js .jsx .key .kt .lua .md .mjs .pem .php
          .py .rb .rs .scala .sh .sql .svelte .swift .tf .toml .ts .tsx .vue .yaml .yml""".split()
      VENDORED = {"__pycache__", "build", "dist", "node_modules", "site-packages", "target", "third_party",
          "vendor", "venv"}
      MOST_SEEN, MOST_FILES, MOST_BYTES, BATCHES = 50_000, 2_000, 500_000, 8

      def skipped(name):
          return name.startswith(".") or name in VENDORED

      def from_git():
          git = ["git", "-c", "core.fsmonitor=false"]
          try:
              # Code 1 means that this folder is in a repository, and is not ignored itself.
              if subprocess.run([*git, "check-ignore", "-q", "."], capture_output=True).returncode == 1:
                  command = [*git, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
                  return dict.fromkeys(os.fsdecode(subprocess.check_output(command, timeout=5)).split("\0"))
          except (OSError, subprocess.SubprocessError):
              return None

      def from_disk():
          for parent, folders, names in os.walk("."):
              folders[:] = sorted(name for name in folders if not skipped(name))
              yield from (os.path.join(parent, name)[2:] for name in sorted(names))

      def wanted(path):
          return (os.path.splitext(path)[1] in SUFFIXES and not any(map(skipped, path.split("/")))
              and os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) <= MOST_BYTES)

      def encoded(path):
          # A file name may hold bytes that are not text, and JSON cannot.
          return urllib.parse.quote(os.fsencode(path))

      folder = os.path.abspath(os.path.expanduser(json.load(sys.stdin)))
      try:
          os.chdir(folder)
      except OSError as error:
          sys.exit(f"Cannot audit {folder}: {error.strerror}.")
      paths = iter(from_git() or from_disk())
      files = [*itertools.islice(filter(wanted, itertools.islice(paths, MOST_SEEN)), MOST_FILES)]
      json.dump({
          "folder": os.fsencode(folder).decode(errors="replace"),
          "complete": next(paths, None) is None,
          "batches": [{"folder": encoded(folder), "files": [*map(encoded, files[start::BATCHES])]}
              for start in range(min(BATCHES, len(files)))],
      }, sys.stdout)
      '
    next: any-files

  any-files:
    kind: condition
    label: Is there anything to audit?
    cases:
      - {path: batches, equals: [], next: empty}
    next: inspect

  inspect:
    kind: map
    label: Inspect the files, a batch to a process
    items: "{{ input.batches }}"
    each:
      kind: script
      retry_safe: true # it only reads, so it may run again if its worker dies
      command: |
        "$TURNOUT_PYTHON" -I -c '
        import json, os, re, sys
        from urllib.parse import unquote, unquote_to_bytes

        CHECKS = {
            "merge conflict": rb"\n<{7} ",
            "private key": rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\r?\n",
            "breakpoint": rb"\n[ \t]*(?:breakpoint\(\)|i?pdb\.set_trace\(\)|debugger;|binding\.pry)",
        }

        def inspect(name):
            report = {"path": unquote(name), "lines": 0, "todos": 0, "findings": []}
            try:
                with open(unquote_to_bytes(name), "rb") as file:
                    text = b"\n" + file.read()
            except OSError as error:
                return {**report, "findings": [{"line": 1, "problem": f"unreadable: {error.strerror}"}]}
            for problem, pattern in CHECKS.items():
                if found := re.search(pattern, text):
                    line = text.count(b"\n", 0, found.start() + 1)
                    report["findings"].append({"line": line, "problem": problem})
            todos = re.findall(rb"(?:TODO|FIXME)[:( ]", text)
            return {**report, "lines": len(text.splitlines()) - 1, "todos": len(todos)}

        batch = json.load(sys.stdin)
        os.chdir(unquote_to_bytes(batch["folder"]))
        json.dump([inspect(name) for name in batch["files"]], sys.stdout)
        '
    next: total

  total:
    kind: script
    label: Add up the results
    input:
      folder: "{{ nodes.list.folder }}"
      complete: "{{ nodes.list.complete }}"
      batches: "{{ input }}"
    command: |
      "$TURNOUT_PYTHON" -I -c '
      import collections, json, os, sys

      audit = json.load(sys.stdin)
      files = sorted((file for batch in audit["batches"] for file in batch), key=lambda file: file["path"])
      by_type = collections.Counter()
      for file in files:
          by_type[os.path.splitext(file["path"])[1]] += file["lines"]
      findings = ["{path}:{line}: {problem}".format(**file, **finding)
          for file in files for finding in file["findings"]]
      longest = sorted(files, key=lambda file: -file["lines"])[:3]
      report = {
          "folder": audit["folder"],
          "files": len(files),
          "lines": by_type.total(),
          "lines_by_type": dict(by_type.most_common(5)),
          "longest": {file["path"]: file["lines"] for file in longest},
          "todos": sum(file["todos"] for file in files),
      }
      if not audit["complete"]:
          report["note"] = "The folder is large, so only its first files were audited."
      json.dump({"measures": report, "problems": len(findings), "findings": findings[:20]}, sys.stdout)
      '
    next: any-problems

  any-problems:
    kind: condition
    label: Was anything found?
    cases:
      - {when: "{{ input.problems > 0 }}", next: flagged}
    next: clean

  flagged:
    kind: exit
    input:
      verdict: "{{ input.problems }} to fix"
      findings: "{{ input.findings }}"
      source: "{{ input.measures }}"

  clean:
    kind: exit
    input:
      verdict: No merge conflicts, private keys or breakpoints
      source: "{{ input.measures }}"

  empty:
    kind: exit
    input:
      verdict: No source files found
      source: {folder: "{{ input.folder }}", files: 0}
