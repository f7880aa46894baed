# Clones $URL at $REF into the current folder, in a sandbox. See repositories.py for the other variables.
set -f
git init --quiet .
git remote add origin "$URL"
if git fetch --depth 1 --no-tags origin "$REF"; then
    git checkout --quiet FETCH_HEAD
elif [ -n "$MAY_BE_ABBREVIATED" ]; then
    git fetch --quiet origin
    git checkout --quiet "$REF" --
else
    exit 1
fi
git submodule update --quiet --init --recursive --depth 1 || echo "A submodule could not be fetched."

# Files in Git LFS are fetched if they all fit. Those that are still pointers afterwards are listed.
pointers() { git grep -z --recurse-submodules "$@" -- ':(attr:filter=lfs)' || true; }
if [ -n "$(pointers -l -e '^oid sha256:' | head -c 1)" ]; then
    bytes=$(pointers -h -e '^size [0-9]*$' | awk '{ sum += $2 } END { printf "%.0f", sum }')
    if [ $((bytes + $(du -sk . | cut -f 1) * 1024)) -le "$MOST_BYTES" ]; then
        pull='git lfs install --local --skip-repo >/dev/null && git lfs pull || true'
        sh -c "$pull"
        git submodule --quiet foreach --recursive "$pull" || true
    fi
    pointers -I -l -e '^version https://git-lfs' >"$TMPDIR/pointers"
fi

# The files that history.py describes.
if git grep -qE "$ASKS_GIT" -- $BUILD_FILES; then
    head=$(git rev-parse HEAD)
    git fetch --quiet --tags --filter=tree:0 $([ -f .git/shallow ] && echo --unshallow) origin "$head" || true
    mkdir "$TMPDIR/.git"
    echo "$head" >"$TMPDIR/.git/HEAD"
    [ ! -f .git/shallow ] || cp .git/shallow "$TMPDIR/.git"
    git for-each-ref --merged=HEAD --format='%(objectname) %(refname)' refs/tags >"$TMPDIR/.git/packed-refs"
    { git rev-list HEAD; git rev-list --no-walk --objects --filter=blob:none HEAD; } |
        cat - "$TMPDIR/.git/packed-refs" | cut -c-40 |
        git pack-objects --quiet --stdout --window=0 >"$TMPDIR/.git/history.pack"
fi
rm -rf .git
