name: pinneapple check
description: Check simulation results and surrogate models, and annotate the pull request with the findings.
branding:
  icon: check-circle
  color: yellow

inputs:
  paths:
    description: Files or folders whose targets are checked, one on each line. The default is the working directory, or all of `config`.
    default: ""
  config:
    description: The configuration file, where it is not the nearest one.
    default: ""
  args:
    description: Further options, such as `--select PC3 --fail-on warning`. Quotes group words; nothing is expanded.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  extras:
    description: The extras of pinneapple-check to install, separated by commas.
    default: onnx
  html:
    description: Where to write the HTML report. None is written by default.
    default: ""
  upload-sarif:
    description: "`true` uploads the findings to code scanning, which needs `security-events: write`, and in a private repository `actions: read`."
    default: "false"
  category:
    description: Keeps apart several uploads from one job. Each shard gets its own without this.
    default: ""

outputs:
  status:
    description: The checker's exit status. 0 is clean, 1 means findings, 2 bad usage or an internal error.
    value: ${{ steps.check.outputs.status }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install pinneapple-check
      id: install
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
        HTML: ${{ inputs.html }}
      run: |
        if [ -n "$HTML" ]; then EXTRAS="html${EXTRAS:+,$EXTRAS}"; fi
        cd "$GITHUB_ACTION_PATH"
        python -m pip install --quiet --disable-pip-version-check ".${EXTRAS:+[$EXTRAS]}"

    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PATHS: ${{ inputs.paths }}
        CONFIG: ${{ inputs.config }}
        ARGS: ${{ inputs.args }}
        HTML: ${{ inputs.html }}
        PINNEAPPLE_SARIF_CATEGORY: ${{ inputs.category }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/pinneapple.XXXXXX")
        arguments=(--format github --summary "$GITHUB_STEP_SUMMARY")
        arguments+=(--json "$reports/report.json" --sarif "$reports/report.sarif")
        if [ -n "$CONFIG" ]; then arguments+=(--config "$CONFIG"); else PATHS=${PATHS:-.}; fi
        if [ -n "$HTML" ]; then arguments+=(--html "$HTML"); fi

        # xargs honours quotes, and unlike eval runs nothing that they hold.
        if ! words=$(xargs printf '%s\n' <<< "$ARGS" 2> /dev/null); then
          echo "::error title=pinneapple check::args has a quote that is not closed: close it, or put a backslash before it"
          echo "status=2" >> "$GITHUB_OUTPUT"
          exit 0
        fi
        while IFS= read -r word; do
          if [ -n "$word" ]; then arguments+=("$word"); fi
        done <<< "$words"$'\n--\n'"$PATHS"

        # The status waits for the last step, so that findings are uploaded before they fail the job.
        # -P keeps the repository's own modules from shadowing the checker's imports.
        status=0
        python -P -m pinneapple_check "${arguments[@]}" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        for format in json sarif; do
          if [ -f "$reports/report.$format" ]; then echo "$format=$reports/report.$format" >> "$GITHUB_OUTPUT"; fi
        done

    # After an internal error the report is incomplete, and uploading it would close alerts that still hold.
    - name: Upload to code scanning
      id: upload
      if: inputs.upload-sarif == 'true' && steps.check.outputs.sarif != '' && steps.check.outputs.status != '2'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}

    - name: Exit with the checker's status
      id: finish
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
