#!/bin/sh
# Installs pytest, and fills the tools folder: the debugger, the installer, and a Python for the supervisor.
set -eu
tools=$1

install_with_pip() { pip install --no-cache-dir --root-user-action ignore "$@"; }

install_with_pip -c /tmp/requirements.txt --break-system-packages --ignore-installed pytest
# Off the program's path, so that a project may have its own debugpy or pytest.
install_with_pip -c /tmp/requirements.txt --target "$tools" debugpy
install_with_pip -r /tmp/spare.txt --no-deps --target "$tools/spare/site-packages"

install_with_pip -c /tmp/requirements.txt --target /opt/debug-fetch py-rattler

# The musl build is static, and so runs in any image.
install_with_pip -c /tmp/requirements.txt --target /tmp/uv \
    --only-binary :all: --platform "musllinux_1_1_$(uname -m)" uv
install -D /tmp/uv/bin/uv "$tools/bin/uv"
rm -r /tmp/uv

python=$(readlink -f /usr/bin/python3)
library=/usr/lib/$(basename "$python")
runtime=$tools/runtime
install -D "$python" "$runtime/bin/python3"
mkdir "$runtime/lib"
cp -a "$library" "$runtime/lib/"
cd "$runtime/lib/$(basename "$python")"
rm -rf config-* test pydoc_data unittest asyncio email
# With _hashlib, every supervisor would load OpenSSL. Only one in a Pod needs it, through _ssl.
for unused in _hashlib _sqlite3 _curses _dbm readline _test; do rm -f lib-dynload/"$unused"*; done
ldd "$python" lib-dynload/*.so | awk '$2 == "=>" { print $3 }' | sort -u |
    xargs cp -L -t "$runtime/lib"
cp -L "$(ldd "$python" | awk '/ld-linux/ { print $1 }')" "$runtime/ld.so"
