# Drives Chromium through each journey, and checks every page for accessibility and width.
# With SCREENSHOTS=DIR it also saves a picture of each page.
. "$(dirname "$0")/../browser/lib.sh"

command -v chromium >/dev/null || debian_packages chromium
CHROMIUM=$(command -v chromium)
export CHROMIUM
start APPROVING serve --data-dir "$SCRATCH/approving" --only-allowed --allow 127.0.1.0/24 --require-approval
has_shared_data "the pages of real cards" || unset SHARED
start DIRECTORY serve --data-dir "$SCRATCH/directory" --only-allowed --allow 127.0.1.0/24 \
    --site-name "Harbour Agent Directory" --site-pages "$ROOT/.ci/browser/pages"
run_tests "$(node_env browser playwright-core@1.66.1 axe-core@4.14.1)" journeys.mjs layout.mjs visitors.mjs console.mjs teams.mjs forms.mjs
