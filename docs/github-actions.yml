# Copy to .github/workflows/goldbench.yml in your service's repository.
# A pull request fails when an SLO breaks, or when it is significantly worse than the last
# passing run of main. To accept a regression, merge it: main is judged by the SLOs alone.
# Every run of main, nightly or after a push, joins a history: trend.html in the artifact.
name: goldbench

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

# One run of main at a time, so that each adds to the history that the last one saved.
concurrency: goldbench-${{ github.ref }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install goldbench
        env:
          # A repository variable: git+https://HOST/goldbench.git@COMMIT, or the path of a wheel.
          SOURCE: ${{ vars.GOLDBENCH_SOURCE }}
        run: pip install "$SOURCE"

      - name: Start the service
        run: docker compose up --wait # or whatever starts yours

      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: baseline
          key: goldbench-${{ github.event.pull_request.base.sha }}
          restore-keys: goldbench-

      - name: Measure and gate
        env:
          API_KEY: ${{ secrets.API_KEY }} # for ${API_KEY} in the scenario
        run: |
          if [ -d baseline ]; then
            goldbench run goldbench.yaml --out run --tag commit="${GITHUB_SHA::7}" --baseline baseline
          else
            echo "::notice::No baseline, so only the SLOs are checked."
            goldbench run goldbench.yaml --out run --tag commit="${GITHUB_SHA::7}"
          fi

      - name: Show the result
        if: ${{ !cancelled() }}
        run: |
          for file in run/summary.md run/compare.md; do
            if [ -f "$file" ]; then { cat "$file"; echo; } >> "$GITHUB_STEP_SUMMARY"; fi
          done

      - name: Fetch the history
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        uses: actions/cache/restore@v5
        with:
          path: history
          key: history-goldbench-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-goldbench-

      - name: Add this run to the history
        id: history
        if: ${{ !cancelled() && github.event_name != 'pull_request' && hashFiles('run/summary.json') }}
        run: |
          entry="history/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          mkdir -p "$entry"
          cp run/scenario.json run/summary.json run/questions.json "$entry"
          goldbench trend history --out run

      - name: Save the history
        if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: history
          key: history-goldbench-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: goldbench
          path: run

      - name: Make this run the baseline
        if: github.event_name == 'push'
        run: cp -r run baseline

      - name: Save the baseline
        if: github.event_name == 'push'
        uses: actions/cache/save@v5
        with:
          path: baseline
          key: goldbench-${{ github.sha }}
