# Gates a pull request against committed baselines, and posts the verdict as a comment.
# Copy it to .github/workflows/. It reads ppcv.toml and baseline.jsonl from the root of your
# repository. See docs/guides/pull-request.md.
name: Evaluation gate

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ppcv-${{ github.ref }}
  cancel-in-progress: true

env:
  BASELINE: baseline.jsonl

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          # Fetch the merge commit and its parents. HEAD^1 is then the base branch.
          fetch-depth: 2
          persist-credentials: false

      - uses: astral-sh/setup-uv@v7

      - name: Install ppcv
        env:
          # Anything that `uv tool install` takes, such as git+https://HOST/ppcv@TAG.
          SOURCE: ${{ vars.PPCV_SOURCE }}
        run: uv tool install "${SOURCE:?Set the repository variable PPCV_SOURCE.}"

      # Use the base branch's baseline file, so that a pull request cannot pass by editing it.
      # If the base branch has none yet, the pull request's copy is used.
      - name: Take the base branch's baselines
        run: |
          if [ -n "$(git ls-tree --name-only HEAD^1 -- "$BASELINE")" ]; then
            git checkout HEAD^1 -- "$BASELINE"
          fi

      # If the job must start the candidate's server, add that step here.

      # Exit 3 is a regression and 4 is inconclusive. Both fail the job.
      - name: Gate
        env:
          # If ppcv.toml names production's server, override it here with the candidate's.
          # PPCV_SERVER: http://localhost:8080
          # PPCV_TOKENIZER: OWNER/MODEL
          PPCV_API_KEY: ${{ secrets.PPCV_API_KEY }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: >-
          ppcv nightly --against "$BASELINE" --meta "commit=$COMMIT"
          --out "$RUNNER_TEMP/verdict.md"

      - name: Post the verdict
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          # A fork's token cannot write, so its verdict is only in the job's summary.
          MAY_COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          verdict="$RUNNER_TEMP/verdict.md"
          # Always post something, or an older comment would look like this push's verdict.
          [ -s "$verdict" ] || echo "ppcv gave no verdict. See the job's log." > "$verdict"
          cat "$verdict" >> "$GITHUB_STEP_SUMMARY"
          if [ "$MAY_COMMENT" = true ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$verdict"
          fi

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ppcv-reports
          path: reports
          if-no-files-found: ignore
