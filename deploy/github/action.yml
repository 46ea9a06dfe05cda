name: retrospan
description: Say what stalled in a run's etcd and Kubernetes logs, and send the traces to Jaeger or Tempo.

inputs:
  paths:
    description: Log files, folders or archives, one on each line.
    required: true
  endpoint:
    description: The OTLP endpoint. Without one, nothing is sent. The variable RETROSPAN_TOKEN is its bearer token.
    default: ""
  flags:
    description: More flags for "retrospan export", separated by white space.
    default: ""
  fail-if:
    description: Limits that fail the step, such as stall>5s, one on each line. They apply with or without an endpoint.
    default: ""
  baseline:
    description: The logs of a good run, or the summary.json from its artifact, to compare this run with.
    default: ""
  baseline-fail-if:
    description: Limits on the change from the baseline, such as worse or stalled>50%, one on each line.
    default: ""
  redact:
    description: Whether names get pseudonyms in all that is written and sent.
    default: "false"
  timezone:
    description: The zone of clocks that show none.
    default: ""
  artifact:
    description: The name of the artifact that holds the reports. Each job of a matrix needs its own.
    default: retrospan

outputs:
  junit:
    description: The path of a JUnit file, with a test case for each limit of fail-if.
    value: ${{ runner.temp }}/retrospan/junit.xml
  summary:
    description: The path of the JSON summary, which a later run can take as its baseline.
    value: ${{ runner.temp }}/retrospan/summary.json

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false # the cache key can only be taken from a go.sum in the workspace

    - name: Build retrospan
      shell: bash
      run: GOBIN="$RUNNER_TEMP/retrospan" make -C "$GITHUB_ACTION_PATH/../.." install

    - name: Summarise and export the logs
      shell: bash
      # Inputs go through the environment, so that the shell never reads them as code.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ENDPOINT: ${{ inputs.endpoint }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_FAIL_IF: ${{ inputs.fail-if }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BASELINE_FAIL_IF: ${{ inputs.baseline-fail-if }}
        INPUT_REDACT: ${{ inputs.redact }}
        INPUT_TIMEZONE: ${{ inputs.timezone }}
      run: bash "$GITHUB_ACTION_PATH/run.sh"

    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() }}
      with:
        name: ${{ inputs.artifact }}
        path: |
          ${{ runner.temp }}/retrospan/report.html
          ${{ runner.temp }}/retrospan/junit.xml
          ${{ runner.temp }}/retrospan/summary.json
