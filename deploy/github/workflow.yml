# A workflow that exports the logs of a failed run. Copy its last three steps into your own.
name: e2e

on: [pull_request]

permissions:
  contents: read

jobs:
  e2e:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: make e2e # your tests, on a kind cluster

      - if: failure()
        run: kind export logs cluster-logs

      - if: failure()
        uses: actions/checkout@v6
        with:
          repository: ${{ vars.RETROSPAN_REPOSITORY }} # OWNER/NAME of your clone of retrospan
          path: .retrospan

      - if: failure()
        uses: ./.retrospan/deploy/github
        with:
          paths: cluster-logs
          endpoint: ${{ vars.OTLP_ENDPOINT }}
          # With "=", a variable that is not set leaves its flag out.
          flags: --verify=${{ vars.TRACES_QUERY_URL }} --ui=${{ vars.TRACES_UI_URL }}
        env:
          RETROSPAN_TOKEN: ${{ secrets.OTLP_TOKEN }}
