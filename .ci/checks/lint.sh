#!/usr/bin/env bash
# Lints every Python, JavaScript and shell file that .ci/lint/exempt.txt does not name, and
# type-checks the Python that is not a test, and the site's scripts.
source "$(dirname "$0")/../lib.sh"
cd "$ROOT"

git ls-files -z --cached --others --exclude-standard >"$SCRATCH/files"
python=() typed=() javascript=() shell=()
while IFS= read -r -d '' file; do
    if [ ! -f "$file" ] || grep --quiet --line-regexp --fixed-strings -- "$file" .ci/lint/exempt.txt; then
        continue
    fi
    # A script with no extension is known by its first line.
    case $file:$(head -c 80 -- "$file" | tr -d '\0' | sed -n '1{/^#!/p}') in
        *.py:* | *:*python*) python+=("$file") ;;
        *.js:* | *.mjs:* | *.cjs:*) javascript+=("$file") ;;
        *.sh:* | *:*[/\ ]sh | *:*bash*) shell+=("$file") ;;
    esac
done <"$SCRATCH/files"

for file in "${python[@]}"; do
    case /$file in
        */tests/* | */test_*.py | *_test.py | /.ci/cards/* | /.ci/drills/* | /.ci/protocols/* | /.ci/signatures/*) ;;
        *) typed+=("$file") ;;
    esac
done

status=0
if ((${#python[@]})); then
    bin=$(python_env lint ruff==0.17.8 mypy==2.5.0)
    "$bin/ruff" check --no-cache --config .ci/lint/ruff.toml -- "${python[@]}" || status=1
    # One at a time, because scripts in different folders may share a name.
    for file in "${typed[@]}"; do
        "$bin/mypy" --config-file .ci/lint/mypy.ini --cache-dir "$SCRATCH/mypy" -- "$file" || status=1
    done
fi
if ((${#javascript[@]})); then
    modules=$(node_env lint eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1)/node_modules
    NODE_PATH=$modules "$modules/.bin/eslint" --config .ci/lint/eslint.config.cjs --max-warnings 0 -- "${javascript[@]}" || status=1
fi
scripts=()
for file in static/*.js; do
    # These two are older than the type checker.
    [[ $file == static/site.js || $file == static/console.js ]] || scripts+=("$file")
done
"$(node_env types typescript@7.1.2)/node_modules/.bin/tsc" --allowJs --checkJs --noEmit --strictNullChecks false \
    --target es2024 --module esnext --moduleDetection force "${scripts[@]}" || status=1
bin=$(conda_env lint shellcheck=0.11.0 actionlint=1.7.12)
"$bin/shellcheck" --rcfile .ci/lint/shellcheckrc -- "${shell[@]}" || status=1
"$bin/actionlint" -shellcheck "$bin/shellcheck" || status=1

echo "Linted ${#python[@]} Python (${#typed[@]} type-checked), ${#javascript[@]} JavaScript and ${#shell[@]} shell files, and the workflows."
exit $status
