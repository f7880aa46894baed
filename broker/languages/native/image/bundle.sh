#!/bin/sh
# Fills the adapter's folder with gdb, Python and all that they load, so that it runs in any image.
set -eu
adapter=$1
python=$(readlink -f /usr/bin/python3)
library=/usr/lib/$(basename "$python")
system=/usr/lib/$(gcc -print-multiarch)

mkdir -p "$adapter/bin" "$adapter/runtime/bin" "$adapter/runtime/lib/gconv" "$adapter/runtime/share"
gcc -O2 -Wall -Wextra -Werror -static -s -DADAPTER="\"$adapter\"" -o "$adapter/bin/launch" /tmp/launch.c
# It names no C library, so that it also loads in a project's own image.
gcc -O2 -Wall -Wextra -Werror -shared -fPIC -nostdlib -fno-stack-protector -fno-builtin -s -Wl,-z,initfirst \
    -DADAPTER="\"$adapter\"" -o "$adapter/bin/children.so" /tmp/children.c
cd "$adapter/runtime"
cp /usr/bin/gdb bin/gdb
cp -a "$library" lib/
(cd "lib/$(basename "$python")" && rm -rf config-* test pydoc_data unittest asyncio email xml sitecustomize.py)
ldd bin/gdb | awk '$2 == "=>" { print $3 }' | sort -u | xargs cp -L -t lib
cp -L "$(ldd bin/gdb | awk '/ld-linux/ { print $1 }')" ld.so
# gdb opens these by name: for thread-local variables, and for wide strings.
cp -L "$system/libthread_db.so.1" lib/
cp "$system"/gconv/UTF-16.so "$system"/gconv/UTF-32.so "$system"/gconv/gconv-modules lib/gconv/

cp -a /usr/share/gdb share/
cp -a /usr/share/gcc/python/libstdcxx share/gdb/python/
python3 -m compileall -q share/gdb/python
