#!/bin/sh
# Makes the library that recorded builds link. Without it, as on another processor, runs are stepped.
set -eu
[ "$(uname -m)" = x86_64 ] || exit 0
mkdir -p "$1/recorder"
gcc -O2 -Wall -Wextra -Werror -fPIC -mgeneral-regs-only -fno-stack-protector -fno-builtin -fcf-protection=none \
    -c /tmp/recorder.c -o /tmp/recorder.o
ar rcs "$1/recorder/libdebugbroker.a" /tmp/recorder.o
