#!/bin/sh
# Compiles the adapter, the test runner and the Maven extension from the folder $1 into the folder $2.
set -eu
sources=$1/debugbroker
target=$2
classes=$(mktemp -d)
mkdir -p "$target/junit"

# Copies, since the folder is also mounted into projects' own images. JUnit is for tests with no build file.
cd /usr/share/java
cp -L gson.jar "$target"
cp -L junit4.jar hamcrest.jar opentest4j.jar apiguardian-api.jar univocity-parsers.jar \
    junit-jupiter-api.jar junit-jupiter-engine.jar junit-jupiter-params.jar \
    junit-platform-commons.jar junit-platform-engine.jar junit-platform-launcher.jar "$target/junit"

cd "$classes"
javac -J-XX:ArchiveClassesAtExit="$target/javac.jsa" --release 17 -g -encoding UTF-8 \
    -Xlint:all,-path -Werror -cp "$target/gson.jar:$target/junit/*" -d . \
    "$sources"/adapter/*.java "$sources"/expressions/*.java "$sources"/setup/*.java "$sources"/build/*.java
# The test runner is in the project's JVM, which may be as old as 8.
javac --release 8 -g -Xlint:all,-path,-options,-classfile -Werror -cp "$target/junit/*:/usr/share/java/testng.jar" \
    -d . "$sources"/testing/*.java
# Maven's scanner passes over an extension whose class file is newer than it knows.
javac --release 8 -Xlint:-options -proc:none -cp "/usr/share/maven/lib/*" -d . "$sources"/maven/*.java \
    "$sources"/build/Compilation.java
mkdir -p META-INF/sisu
printf 'debugbroker.maven.%s\n' ClassPathWriter CompilationRecorder >META-INF/sisu/javax.inject.Named
jar cf "$target/maven.jar" debugbroker/maven debugbroker/build/Compilation.class META-INF/sisu
jar cf "$target/tests.jar" debugbroker/testing
jar cf "$target/adapter.jar" debugbroker/adapter debugbroker/build debugbroker/expressions debugbroker/setup
java -XX:ArchiveClassesAtExit="$target/adapter.jsa" -Xlog:disable -XX:+UseSerialGC \
    -cp "$target/adapter.jar:$target/gson.jar" debugbroker.setup.Rehearsal
rm -r "$classes"
