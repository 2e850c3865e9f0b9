# Compares with stored runs, which also shows losses that come from new packages or drivers.
# Copy this file to .github/workflows/ and gate.sh to ci/. Then set the runner, the installation and the task.
name: Benchmark against a stored baseline

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      new_baseline:
        description: Replace the baseline, after a change of speed or of hardware that you accept
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  gate:
    # Always the same, quiet machine: runs from different CPU or GPU models are not comparable.
    # In a public repository, do not let pull requests from forks run on a machine of your own.
    runs-on: self-hosted
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install your project, with isaaclab-bench among its dependencies
        run: pip install .

      - name: Fetch the newest baseline
        id: baseline
        if: ${{ !inputs.new_baseline }}
        uses: actions/cache/restore@v4
        with:
          path: benchmark-baseline
          key: benchmark-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchmark-baseline-

      - name: Benchmark and compare
        id: gate
        run: bash ci/gate.sh benchmark-baseline benchmark-results --task CartPole-v1 --num_envs 256 --num_steps 5000

      - name: Keep a new baseline
        if: ${{ github.ref == 'refs/heads/main' && !steps.baseline.outputs.cache-matched-key }}
        uses: actions/cache/save@v4
        with:
          path: benchmark-baseline
          key: benchmark-baseline-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Show the verdict
        id: summary
        if: ${{ !cancelled() && hashFiles('benchmark-results/verdict.md') }}
        run: cat benchmark-results/verdict.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the bundles and the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: benchmark-results
          path: benchmark-results
