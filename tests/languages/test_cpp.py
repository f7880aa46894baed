"""What only C++ has: CMake, GoogleTest, exceptions and the standard library."""

import io
import tarfile

import pytest

from tests.languages.native import restart, stops_at
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually
from tests.support.servers import web_server


def test_cmake_with_folders_a_shared_library_and_fetched_googletest(agent, project):
    project.write(
        """
        cmake_minimum_required(VERSION 3.20)
        project(sums CXX)
        include(FetchContent)
        FetchContent_Declare(googletest URL https://example.invalid/googletest.zip)
        FetchContent_MakeAvailable(googletest)
        add_library(sums SHARED sums.cpp)
        add_executable(broken broken.cpp)
        add_subdirectory(tests)
        """,
        "CMakeLists.txt",
    )
    project.write("int add(int a, int b) {\n    return a + b; // @add\n}", "sums.cpp")
    project.write("this is not needed, so it is not built", "broken.cpp")
    project.write(
        "add_executable(sums_test sums_test.cpp)\ntarget_link_libraries(sums_test sums gtest_main)",
        "tests/CMakeLists.txt",
    )
    project.write(
        """
        #include <gtest/gtest.h>
        int add(int, int);
        struct Sums : testing::TestWithParam<int> {};
        TEST_P(Sums, Double) { EXPECT_EQ(add(GetParam(), GetParam()), 2 * GetParam()); }
        INSTANTIATE_TEST_SUITE_P(Small, Sums, testing::Values(4, 5));
        TEST(Other, Skips) { GTEST_SKIP(); }
        TEST(Other, Fails) {
            EXPECT_EQ(add(1, 1), 3) << "on purpose"; // @fails
            throw std::length_error("escaped"); // @escapes
        }
        """,
        "tests/sums_test.cpp",
    )
    reply = agent.start(None, "add", test="tests/sums_test.cpp::Sums.Double")
    assert stops_at(reply, project, "add") and "a = 4" in reply
    assert "a = 5" in agent.call("resume", wait_seconds=50)
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"

    agent.call("remove_breakpoints", all=True)
    reply = restart(agent, args=["--gtest_filter=Other.*"])
    assert stops_at(reply, project, "fails") and "(test failed)" in reply
    assert "Which is: 2" in reply and "on purpose" in reply.partition("\nlocals")[0]
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "escapes") and "std::length_error: escaped" in reply


@pytest.mark.slow
def test_what_cmake_fetches_is_installed_once(own_broker, python_image, project):
    files = {"CMakeLists.txt": "add_library(made made.cpp)", "made.cpp": "int made() { return 6; }"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"made/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    project.write("int made();\nint main() { return made(); }", "main.cpp")
    with web_server(lambda _: (200, {}, packed.getvalue())) as server:
        project.write(
            f"""
            cmake_minimum_required(VERSION 3.24)
            project(app CXX)
            include(FetchContent)
            FetchContent_Declare(made URL {server.url}/made.tar.gz)
            FetchContent_MakeAvailable(made)
            add_executable(app main.cpp)
            target_link_libraries(app made)
            """,
            "CMakeLists.txt",
        )
        with connect(own_broker("docker", outbound_private=server.address), project) as agent:
            for entry in ({"program": "main.cpp"}, {"module": "app"}):
                assert headline(agent.start(**entry)) == "exited with code 6"
            agent.stop_all()
    assert server.seen == ["/made.tar.gz"]


def test_exceptions(agent, project):
    project.write(
        """
        #include <stdexcept>
        #include <vector>
        struct Tagged { virtual ~Tagged() = default; int tag = 1; };
        struct Refused : Tagged, std::runtime_error { using runtime_error::runtime_error; };
        int main(int count, char **words) {
            try {
                throw 42; // @caught
            } catch (int) {}
            if (count == 1) std::vector<int>().at(3); // @library
            throw Refused("no entry"); // @own
        }
        """,
        "main.cpp",
    )
    reply = agent.start(program="main.cpp")
    assert stops_at(reply, project, "library") and "(uncaught exception)" in reply
    assert "std::out_of_range: vector::_M_range_check" in reply
    reply = restart(agent, args=["own"])
    assert stops_at(reply, project, "own") and "Refused: no entry" in reply
    reply = agent.start(program="main.cpp", exceptions="raised")
    assert stops_at(reply, project, "caught") and "int: 42" in reply


def test_the_end_of_a_million_linked_items(agent, project):
    project.write(
        """
        #include <deque>
        #include <list>
        #include <map>
        int main() {
            std::map<int, long> tree;
            std::list<int> chain;
            std::deque<int> queue;
            for (int n = 0; n < 1000000; n++) {
                tree.emplace_hint(tree.end(), n, -n), chain.push_back(n), queue.push_front(n);
            }
            return 0; // @full
        }
        """,
        "main.cpp",
    )
    assert agent.start(None, "full", program="main.cpp").count("(1000000 items)") == 3
    for name, last in (("tree", -999_999), ("chain", 999_999), ("queue", 0)):
        assert agent.call("get_variables", names=[name], start=999_999).endswith(f"[999999] = {last}")
    assert "tree[19999] = -19999" in agent.call("get_variables", names=["tree[19999]"])
    assert "not among the first 20000" in agent.attempt("get_variables", names=["tree[20000]"])[0]


def test_the_standard_library_and_a_deadlock(agent, project):
    project.write(
        """
        #include <list>
        #include <memory>
        #include <mutex>
        #include <optional>
        #include <set>
        #include <sstream>
        #include <thread>
        #include <unordered_map>
        #include <vector>
        struct Shape { virtual ~Shape() = default; int id = 1; };
        struct Circle : Shape { double radius = 1.5; };
        int measure(const std::string &name) {
            return name.size(); // @measure
        }
        int main() {
            std::unique_ptr<Shape> shape = std::make_unique<Circle>();
            std::unordered_map<std::string, std::vector<int>> scores{{"ada", {1, 2}}};
            std::optional<std::string> some = "x", none;
            std::tuple<std::set<int>, std::list<bool>> both{{2, 1}, {true}};
            std::wstring wide = L"wïde";
            std::ostringstream stream;
            stream << "so far";
            std::string name = "tea";
            measure(name + "pot"); // @call
            std::mutex lock;
            lock.lock();
            std::thread other([&] {
                lock.lock(); // @locks
            });
            other.join(); // @joins
        }
        """,
        "main.cpp",
    )
    reply = agent.start(None, "call", program="main.cpp")
    for shown in (
        "shape = Circle(id=1, radius=1.5)",
        'scores = {"ada": [1, 2]}',
        'some = "x"',
        "none = nullopt",
        "both = ([1, 2], [true])",
        'wide = "wïde"',
        'stream = "so far"',
    ):
        assert f"  {shown}\n" in reply + "\n"
    assert agent.value('scores["ada"][1] + scores.size()') == "3"
    assert agent.value('name == "tea" && shape->id == 1') == "true"
    assert "= 2" in agent.call("get_variables", names=['scores["ada"][-1]'])
    assert 'name = "jam"' in agent.call("set_variable", name="name", value='"jam"')
    reply = agent.call("resume", action="step_into", wait_seconds=50)
    assert stops_at(reply, project, "measure") and 'name = "jampot"' in reply

    agent.call("resume", wait_seconds=0)
    waits = (project.place("locks"), project.place("joins"))
    eventually(lambda: all(wait in agent.call("get_stack", all_threads=True) for wait in waits))
    reply = agent.call("pause", session=session_of(reply))
    assert project.place("locks") in reply and project.place("joins") in reply
