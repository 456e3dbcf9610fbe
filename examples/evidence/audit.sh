#!/bin/sh
# A whole audit on the record, from the freeze to a third party's check. Run it in an empty folder.
# It needs mcpwitness and node on PATH, and no network. The finder and the refuter are made up.
set -eu
example=$(dirname "$0")

# The release under audit, and a later build that fixes one of its two flaws.
mkdir harness release latest
cp "$example/server.mjs" release/
sed 's/"1.2.0"/"1.3.0"/; s/deleteIsReadOnly = true/deleteIsReadOnly = false/' release/server.mjs >latest/server.mjs
echo "Audit notes 1.2.0 with the default rules." >harness/plan.md

# The key goes in this folder, not in your own configuration folder.
export HOME="$PWD/home" XDG_CONFIG_HOME="$PWD/home"

# Freeze the harness before any result is known, and hand the checkpoint to whoever will read the report.
mcpwitness ledger init evidence >auditor.pub
mcpwitness ledger freeze evidence harness --checkpoint frozen.note

# Status 2 means that the audit has findings.
mcpwitness audit --ledger evidence --sandbox=auto -o audit.txt -- node release/server.mjs || [ $? = 2 ]
mcpwitness finding import evidence --rule secret/canary --by finder
mcpwitness finding import evidence --rule schema/readonly-mismatch --by finder

# F1 passes every stage. F2 stops at the third, because the latest build has fixed it.
mcpwitness finding advance evidence --into review --sandbox=auto -- node release/server.mjs
mcpwitness finding refute evidence F1 --by refuter --verdict narrowed --conditions "GITHUB_TOKEN is set in the server's environment."
mcpwitness finding refute evidence F2 --by refuter --verdict confirmed
mcpwitness finding advance evidence --into review --latest 'node latest/server.mjs' --list "$example/issues.json" \
  --sandbox=auto -- node release/server.mjs

# A blocking defect in our own instruments would hold back the report until it is closed.
mcpwitness finding add evidence "The plan does not name the latest build." --track toolkit --blocking
echo "Retest on 1.3.0." >>harness/plan.md
mcpwitness ledger freeze evidence harness --note "Fixes F3"
mcpwitness finding close evidence F3 --note "Fixed in phase-2."

mcpwitness finding funnel evidence
mcpwitness report evidence -o audit.html --export evidence.tar

# The reader needs only the report, the export, the auditor's public key and the checkpoint from before the runs.
mcpwitness ledger verify evidence.tar --document audit.html --key auditor.pub --against frozen.note
