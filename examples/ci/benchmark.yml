# Fails a pull request that makes a task slower. It needs no stored baseline: both sides run here, in turns.
# Copy this file to .github/workflows/. Then set the runner, the installation and the task.
name: Benchmark

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    # A shared runner will do for a task on the CPU.
    # In a public repository, do not let pull requests from forks run on a machine of your own.
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      # This checks out the pull request merged into its base branch. The merge's first parent is that branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install your project, with isaaclab-bench among its dependencies
        run: pip install --editable .

      - name: Test the pull request against its base branch
        id: gate
        run: >
          isaaclab-bench ab --task robot:Balance --baseline_ref HEAD^1 --explain --quiet --output_path benchmark-results
          --markdown benchmark-results/verdict.md --junit benchmark-results/verdict.xml

      - name: Show the verdict
        id: summary
        if: ${{ !cancelled() && hashFiles('benchmark-results/verdict.md') }}
        run: cat benchmark-results/verdict.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the bundles and the log
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: benchmark-results
          path: benchmark-results
