# Any file may be one that a target reads, so both hooks take them all and the checker picks the targets.
# require_serial: in batches, a case of many files would be checked many times at once.
# verbose: a warning does not fail the hook, and would go unseen.
# args: a file's name may begin with a dash.
- id: pinneapple-check
  name: pinneapple check
  description: Check the results and models that read the changed files, in an environment of its own.
  entry: pinneapple-check
  args: ["--"]
  language: python
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

# pre-commit 4.4 calls this language "unsupported". Older releases refuse the whole file for that name.
- id: pinneapple-check-system
  name: pinneapple check
  description: The same in your own environment, where the packages of your models are installed.
  entry: pinneapple-check
  args: ["--"]
  language: system
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
