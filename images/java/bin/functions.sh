# What installs and builds share. It is sourced, by a shell that stops at the first failure.

adapter=/opt/debug-adapter
quick="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
dependency_plugin=org.apache.maven.plugins:maven-dependency-plugin:3.8.1
kotlin=$HOME/.kotlin-compiler

# Java takes its home folder from /etc/passwd, where a project's own image has no line for the sandbox's user.
export MAVEN_OPTS="-Duser.home=$HOME $quick ${MAVEN_OPTS-}" GRADLE_USER_HOME="$HOME/.gradle"
# These are launch.json's vmArgs, which are for the program and not for its compiler.
unset JDK_JAVA_OPTIONS

refuse() {
    echo "$*" >&2
    exit 1
}

require_jdk() {
    compiler=$(command -v javac) || refuse "The image has no javac. Debugging Java needs a JDK, 17 or later."
    release=$(dirname "$(readlink -f "$compiler")")/../release
    if grep -qsE '^JAVA_VERSION="(1|9|1[0-6])[."]' "$release"; then
        refuse "The image's JDK is too old: debugging needs 17 or later, which can build for Java 8 and 11 too."
    fi
}

go_online() {
    require_jdk
    # shellcheck disable=SC2086
    options=$(java $quick -cp "$adapter/adapter.jar" debugbroker.setup.Network)
    export JAVA_TOOL_OPTIONS="$options -Duser.home=$HOME" DEBUG_JAVA_ONLINE=1
    mkdir -p "$GRADLE_USER_HOME/init.d"
    cp "$adapter/bin/debug.gradle" "$GRADLE_USER_HOME/init.d"
}

go_offline() {
    mv "$HOME/.m2/offline.xml" "$HOME/.m2/settings.xml"
    rm -rf "$GRADLE_USER_HOME/daemon" "$GRADLE_USER_HOME/.tmp" "$GRADLE_USER_HOME"/wrapper/dists/*/*/*.zip
}

# An install builds, to learn what a build downloads. Its classes must not be kept: edits would not replace them.
enter_copy() {
    copy=$(mktemp -d)
    cp -R "$WORKSPACE/." "$copy"
    cd "$copy/${PWD#"$WORKSPACE"}"
}

# build_if_changed COMMAND...
# The command writes a class path to $result. It is skipped if it was the last to run, and on the same files.
build_if_changed() {
    state=$HOME/.java-build
    result=$state/class-path
    fingerprint=$({
        echo "$PWD $*"
        find . -type d \( -name .gradle -o -name .kotlin -o -name node_modules \) -prune \
            -o -type d \( -name target -o -name build \) ! -path '*/src/*' -prune \
            -o -type f -exec stat -c '%n %s %y' {} + | sort
    } | cksum)
    if [ "$fingerprint" != "$(cat "$state/fingerprint" 2>/dev/null)" ]; then
        rm -rf "$state"
        mkdir -p "$state/classes"
        "$@"
        echo "$fingerprint" >"$state/fingerprint"
    fi
    cp "$result" "$BUILD_RESULT"
}

# compile_java SOURCE_PATH CLASS_PATH FILE...
compile_java() {
    source_path=$1 class_path=$2
    shift 2
    javac -J-XX:SharedArchiveFile="$adapter/javac.jsa" -J-Xlog:disable -J-XX:TieredStopAtLevel=1 \
        -J-XX:+UseSerialGC -g -parameters -encoding UTF-8 -nowarn -Xprefer:source -Xmaxerrs 5 \
        -d "$state/classes" -sourcepath "$source_path" -cp "$state/classes:$class_path" "$@"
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
    class_path=$(printf '%s:' "$kotlin"/kotlin-stdlib.jar "$kotlin"/kotlin-test*.jar)$(expanded "$1")
    shift
    # shellcheck disable=SC2086
    java $quick -Xmx1g -cp "$kotlin/*" org.jetbrains.kotlin.cli.jvm.K2JVMCompiler \
        -no-stdlib -no-reflect -nowarn -Xdebug -jvm-target 17 -d "$state/classes" -cp "$class_path" "$@"
    printf %s "$state/classes:$class_path" >"$result"
}

# fetch_kotlin POM
fetch_kotlin() {
    maven -f "$1" "$dependency_plugin:copy-dependencies" -Dmdep.stripVersion -DoutputDirectory="$kotlin" \
        -Dmaven.repo.local="$(mktemp -d)"
}

# The checks that are skipped judge style or need git's history, and make nothing that the program needs.
maven() {
    if command -v mvn >/dev/null; then
        set -- mvn "$@"
    elif [ -f mvnw ]; then
        set -- sh mvnw "$@"
    else
        refuse "The image has no mvn, and the project no mvnw. Use an image such as maven:3-eclipse-temurin-21."
    fi
    "$@" -B -q -Dstyle.color=never -Dmaven.compiler.debug=true -Denforcer.skip -Dcheckstyle.skip -Drat.skip \
        -Dspotless.check.skip -Dlicense.skip -Djacoco.skip -Dmaven.gitcommitid.skip -Dmaven.buildNumber.skip \
        >"$TMPDIR/maven.log" 2>&1 && return
    # Maven ends with a dozen lines of general advice, which would crowd out the cause.
    sed -e '/-> \[Help 1\]/q' -e '/^Picked up/d' "$TMPDIR/maven.log" >&2
    return 1
}

# maven_compile MODULE SCOPE OPTION...
maven_compile() {
    module=$1 scope=$2 phase=compile
    shift 2
    [ "$scope" = runtime ] || phase=test-compile
    [ "$module" = . ] || set -- -pl "$module" -am "$@"
    maven "$@" "$phase" "$dependency_plugin:build-classpath" -DincludeScope="$scope" \
        -Dmdep.outputFile=target/debug-class-path
    touch "$module/target/debug-class-path"
}

# Surefire supplies these, so projects do not list them. Prints "group artifact version" for each one missing.
junit_parts() {
    listed=$1/target/debug-class-path
    for part in platform:launcher:commons platform:engine:commons jupiter:engine:api; do
        family=${part%%:*} name=${part%:*}
        name=junit-$family-${name#*:}
        version=$(sed -n "s|.*/junit-$family-${part##*:}/\([^/]*\)/.*|\1|p" "$listed")
        if [ -n "$version" ] && ! grep -q "/$name/" "$listed"; then
            echo "$family $name $version"
        fi
    done
}

# maven_fetch MODULE SCOPE. An error in the source is for the build to report.
maven_fetch() {
    maven_compile "$1" "$2" -Dmaven.compiler.failOnError=false
    junit_parts "$1" | while read -r family name version; do
        maven -N "$dependency_plugin:get" -Dtransitive=false -Dartifact="org.junit.$family:$name:$version" </dev/null
    done
}

# maven_build MODULE SCOPE
maven_build() {
    maven_compile "$1" "$2" -o
    {
        [ "$2" = runtime ] || printf %s "$PWD/$1/target/test-classes:"
        printf %s "$PWD/$1/target/classes:$(cat "$1/target/debug-class-path")"
        junit_parts "$1" | while read -r family name version; do
            printf %s ":$HOME/.m2/repository/org/junit/$family/$name/$version/$name-$version.jar"
        done
    } >"$result"
}

run_gradle() {
    if [ -f gradlew ] && [ -f gradle/wrapper/gradle-wrapper.jar ]; then
        set -- sh gradlew "$@"
    elif command -v gradle >/dev/null; then
        set -- gradle "$@"
    else
        refuse "The project has no Gradle wrapper (gradlew and gradle/wrapper/gradle-wrapper.jar)." \
            "Add one with 'gradle wrapper', or use an image that has Gradle, such as gradle:jdk21."
    fi
    "$@" --quiet --no-daemon --no-configuration-cache --console=plain --warning-mode=none \
        -Pkotlin.compiler.execution.strategy=in-process >"$TMPDIR/gradle.log" 2>&1 && return
    sed -e '/^\* Try:/,$d' -e '/^Picked up/d' "$TMPDIR/gradle.log" >&2
    return 1
}

# gradle_build FOLDER SOURCE_SET
gradle_build() {
    run_gradle debugClassPath -PdebugFolder="$PWD/$1" -PdebugSourceSet="$2" -PdebugResult="${result:-/dev/null}"
}
