#!/bin/sh
# Compiles the recorder from the folder $1 into one jar in the folder $2, with a copy of ASM.
set -eu
sources=$1/debugbroker
target=$2
jars=/usr/share/java
work=$(mktemp -d)
mkdir "$work/plain"

cd "$work/plain"
for part in asm asm-tree asm-analysis; do jar xf "$jars/$part.jar" org; done
# The recorder is in the project's JVM, which may be as old as 8.
find "$sources/recorder" -name '*.java' -exec javac --release 8 -g -encoding UTF-8 -Xlint:all,-options -Werror -d . {} +

cd "$work"
java -cp "$jars/asm.jar:$jars/asm-commons.jar" "$sources/packaging/Relocation.java" plain moved
printf '%s\n' 'Premain-Class: debugbroker.recorder.Agent' 'Boot-Class-Path: recorder.jar' \
    'Can-Retransform-Classes: true' >manifest
jar --create --no-compress --file "$target/recorder.jar" --manifest manifest -C moved debugbroker
rm -r "$work"
