name: mcpwitness
description: Audit an MCP server in a sandbox, or scan the servers that a repository configures.
branding: {icon: eye, color: blue}

inputs:
  command:
    description: audit, scan, probe or "lock --check".
    default: audit
  args:
    description: More arguments, one to a line. No shell reads them, so write no quotes.
    default: ""
  settings:
    description: A mcpwitness.yaml to trust, relative to the working folder.
    default: ""
  settings-commit:
    description: The commit to take that file from, so that a pull request cannot change its own audit. Empty takes the checkout's.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  target:
    description: The name of a target in the settings.
    default: ""
  baseline:
    description: The lock to compare with, for audit and "lock --check". The default is that of the target; with none, an audit looks for no change.
    default: ""
  fail-on:
    description: The gate, which is critical, high, medium, low or info. The default is that of the settings, or medium.
    default: ""
  min-exercised:
    description: The percentage of the tools that a sandboxed audit must exercise. The default is that of the target, or 50.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  binary:
    description: The path of mcpwitness. The default is to build it from this action's source.
    default: ""

outputs:
  status:
    description: 0 if nothing is at or above the gate, 2 if something is, and 1 if the job could not be done.
    value: ${{ steps.run.outputs.status }}
  reports:
    description: The folder that holds report.json, report.sarif, report.xml, report.md and report.html, or for a check only report.md. Empty if there is no report.
    value: ${{ steps.run.outputs.reports }}
  sarif:
    description: The path of the SARIF report. Empty if there is none.
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    # Inputs travel only as variables: text put into a script would be run.
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SETTINGS: ${{ inputs.settings }}
        INPUT_SETTINGS_COMMIT: ${{ inputs.settings-commit }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_MIN_EXERCISED: ${{ inputs.min-exercised }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
