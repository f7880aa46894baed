# What installs and builds share. It is sourced, by a shell that stops at the first failure.

adapter=/opt/debug-adapter
kotlin=$HOME/.kotlin-compiler
state=$HOME/.cache/builds/java
result=$TMPDIR/class-path

# Java takes its home folder from /etc/passwd, where a project's own image has no line for the sandbox's user.
# And a build ends before the JVM's slower, optimising compiler has paid for itself.
export JAVA_TOOL_OPTIONS="-Duser.home=$HOME -XX:TieredStopAtLevel=1" GRADLE_USER_HOME="$HOME/.gradle"
# These are launch.json's vmArgs, which are for the program and not for its compiler.
unset JDK_JAVA_OPTIONS

refuse() {
    if [ -n "${BUILD_REFUSAL:-}" ]; then echo "$*" >"$BUILD_REFUSAL"; else echo "$*" >&2; fi
    exit 1
}

# A JVM announces JAVA_TOOL_OPTIONS, which would come before a compiler's messages.
quiet() {
    env -u JAVA_TOOL_OPTIONS "$@"
}

require_jdk() {
    compiler=$(command -v "${DEBUG_JAVA_BIN:-}javac") || refuse "The image has no javac. Debugging Java needs a JDK, 17 or later."
    release=$(dirname "$(readlink -f "$compiler")")/../release
    if grep -qsE '^JAVA_VERSION="(1|9|1[0-6])[."]' "$release"; then
        refuse "The image's JDK is too old: debugging needs 17 or later, which builds for 8 and 11 too."
    fi
}

go_online() {
    require_jdk
    options=$(quiet "${DEBUG_JAVA_BIN:-}java" -cp "$adapter/adapter.jar" debugbroker.setup.Network)
    export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS $options" DEBUG_JAVA_ONLINE=1
    mkdir -p "$GRADLE_USER_HOME/init.d"
    cp "$adapter/bin/debug.gradle" "$GRADLE_USER_HOME/init.d"
}

go_offline() {
    mv "$HOME/.m2/offline.xml" "$HOME/.m2/settings.xml"
    rm -rf "$GRADLE_USER_HOME/daemon" "$GRADLE_USER_HOME/.tmp" "$GRADLE_USER_HOME"/wrapper/dists/*/*/*.zip
}

# An install builds, to learn what a build downloads. Its classes must not be kept, or they would go stale.
enter_copy() {
    copy=$(mktemp -d)
    cp -R "$WORKSPACE/." "$copy"
    cd "$copy/${PWD#"$WORKSPACE"}"
}

# build_with COMMAND...
# The command writes a class path to $result. If it was the last to run, javac alone may do for the edits since.
build_with() {
    export DEBUG_JAVA_COMPILATIONS="$state/compilations"
    mkdir -p "$state"
    class_path=
    if [ -n "${BUILD_EDITS:-}" ] && [ "$(cat "$state/command" 2>/dev/null)" = "$PWD $*" ]; then
        class_path=$(cat "$state/class-path")
    fi
    rm -rf "$state/command"
    if ! recompile "$class_path" "$1" || [ -z "$class_path" ]; then
        rm -rf "$state/classes"
        mkdir "$state/classes"
        # Until there is a record of what Maven compiled, the classes that it misses cannot be deleted singly.
        [ "$1" != maven_build ] || [ -d "$DEBUG_JAVA_COMPILATIONS" ] || touch "$state/../not-incremental"
        "$@"
        [ ! -d "$DEBUG_JAVA_COMPILATIONS" ] || rm -f "$state/../not-incremental"
        mv "$result" "$state/class-path"
    fi
    printf '%s\n' "$PWD $*" >"$state/command"
    cp "$state/class-path" "$BUILD_RESULT"
}

# recompile CLASS_PATH FUNCTION
recompile() {
    [ -d "$DEBUG_JAVA_COMPILATIONS" ] && [ -s "${BUILD_EDITS:-}" ] || return 1
    if [ "$2" = gradle_build ]; then set -- "$1" keep; else set -- "$1"; fi
    quiet "${DEBUG_JAVA_BIN:-}java" -XX:SharedArchiveFile="$adapter/adapter.jsa" -Xlog:disable -XX:+UseSerialGC \
        -XX:TieredStopAtLevel=1 -cp "$adapter/adapter.jar:$adapter/gson.jar" debugbroker.build.Recompile "$BUILD_EDITS" "$@"
}

# compile_java SOURCE_PATH CLASS_PATH FILE...
compile_java() {
    source_path=$1 class_path=$2
    shift 2
    quiet javac -J-XX:+IgnoreUnrecognizedVMOptions -J-XX:SharedArchiveFile="$adapter/javac.jsa" -J-Xlog:disable \
        -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -g -parameters -encoding UTF-8 -nowarn \
        -Xprefer:source -Xmaxerrs 5 -d "$state/classes" -sourcepath "$source_path" -cp "$state/classes:$class_path" "$@"
    printf %s "$state/classes:$class_path" >"$result"
}

# Kotlin's compiler takes no wildcard in a class path.
expanded() {
    case $1 in
    */junit/\*) printf %s "${1%:*}" && printf ':%s' "$adapter"/junit/*.jar ;;
    *) printf %s "$1" ;;
    esac
}

# compile_kotlin CLASS_PATH FILE...
compile_kotlin() {
    class_path=$(printf '%s:' "$kotlin"/kotlin-stdlib-*.jar "$kotlin"/kotlin-test*.jar)$(expanded "$1")
    shift
    quiet java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g -cp "$kotlin/*" \
        org.jetbrains.kotlin.cli.jvm.K2JVMCompiler \
        -no-stdlib -no-reflect -nowarn -Xdebug -jvm-target 17 -d "$state/classes" -cp "$class_path" "$@"
    printf %s "$state/classes:$class_path" >"$result"
}

# fetch_kotlin POM
fetch_kotlin() {
    cd "$(mktemp -d)"
    cp "$1" pom.xml
    maven_build . validate -Dmaven.repo.local=repository
    mkdir "$kotlin"
    find repository -name '*.jar' -exec mv {} "$kotlin" ';'
}

# The checks that are skipped judge style or need git's history, and make nothing that the program needs.
maven() {
    if command -v mvn >/dev/null; then
        set -- mvn "$@"
    elif [ -f mvnw ]; then
        set -- sh mvnw "$@"
    else
        refuse "The image has no mvn, and the project no mvnw. Use one such as maven:3-eclipse-temurin-21."
    fi
    "$@" -B -q -Dstyle.color=never -Dmaven.compiler.debug=true -Denforcer.skip -Dcheckstyle.skip -Drat.skip \
        -Dspotless.check.skip -Dlicense.skip -Djacoco.skip -Dmaven.gitcommitid.skip -Dmaven.buildNumber.skip \
        -Daether.dependencyCollector.impl=bf >"$TMPDIR/maven.log" 2>&1 && return
    # Maven ends with a dozen lines of general advice, which would crowd out the cause.
    sed -e '/-> \[Help 1\]/q' -e '/^Picked up/d' "$TMPDIR/maven.log" >&2
    return 1
}

# maven_build MODULE PHASE OPTION...
maven_build() {
    module=$1
    shift
    [ "$module" = . ] || set -- -pl "$module" -am "$@"
    rm -f "$result"
    maven "$@" -Dmaven.ext.class.path="$adapter/maven.jar" \
        -Ddebug.module="$PWD/$module" -Ddebug.result="$result"
    [ -f "$result" ] || refuse "Maven did not build the module $module."
}

run_gradle() {
    "$adapter/bin/gradle" "$@" --quiet --no-daemon --no-configuration-cache --console=plain --warning-mode=none \
        -Pkotlin.compiler.execution.strategy=in-process >"$TMPDIR/gradle.log" 2>&1 && return
    sed -e '/^\* Try:/,$d' -e '/^Picked up/d' -e '/^[[:space:]]*at /d' "$TMPDIR/gradle.log" >&2
    if grep -q 'at org.gradle.wrapper.Download' "$TMPDIR/gradle.log"; then
        echo "The Gradle wrapper could not download Gradle." >&2
    fi
    return 1
}

# gradle_build FOLDER SOURCE_SET
gradle_build() {
    run_gradle debugClassPath -PdebugFolder="$PWD/$1" -PdebugSourceSet="$2" -PdebugResult="$result"
}
