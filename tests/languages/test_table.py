"""The table in docs/languages.md says what the shared suite checks, and no more."""

from broker.languages import LANGUAGES
from tests.languages import test_shared
from tests.languages.sample import all_samples
from tests.support.brokers import ROOT

# Each row's tests, and the name that a sample's `gaps` has for it.
ROWS = {
    "Line, text and function breakpoints": ("line_breakpoint text_breakpoint function_breakpoint", None),
    "Conditions, hit counts, logs": (
        "conditional_breakpoint conditional_breakpoint_in_a_long_loop hit_count_breakpoint log_breakpoint",
        None,
    ),
    "Why a breakpoint moved or never hit": (
        "breakpoint_on_a_comment_or_past_the_end breakpoints_that_never_hit",
        None,
    ),
    "Steps, and stop on entry": ("steps steps_over_a_logpoint stop_on_entry", None),
    "Pause; stacks, blocked or deep": ("pause stack stack_of_a_blocked_program deep_stack", None),
    "Nested values, with no getter run": ("nested_values many_locals", None),
    "A million items, a 50 MB string": ("large_values", None),
    "Secrets masked": ("secrets", None),
    "Evaluate in any frame; set a variable": ("evaluate_in_an_outer_frame set_variable", None),
    "Calls in an expression": ("evaluate", "call"),
    "Pause at an uncaught error": ("uncaught_error", None),
    "Output, stdin, exit code": ("exit_code_and_output stdin", None),
    "One test; pause at its failure": ("one_test", "tests"),
    "Recording: a call's lines, a history, a failure": ("recording", None),
    "Restart after an edit; failed starts": ("restart_after_an_edit missing_file", None),
    "CRLF, tabs, accents in paths and text": ("files_as_people_save_them", None),
    "An observer or an editor joins": ("an_observer_reads_a_shared_session an_editor_joins", None),
    "Still paused after the broker is killed": ("a_paused_program_outlives_the_broker", None),
}


def cell(sample, gap):
    return "no" if gap in sample.gaps else "✓¹" if "needs_archive" in sample.facts else "✓"


def test_every_language_has_a_sample_and_every_test_a_row():
    assert {sample.language for sample in all_samples()} == LANGUAGES.keys()
    listed = sorted(f"test_{name}" for tests, _ in ROWS.values() for name in tests.split())
    assert listed == sorted(name for name in vars(test_shared) if name.startswith("test_"))
    assert {gap for sample in all_samples() for gap in sample.gaps} <= {gap for _, gap in ROWS.values()}


def test_the_table_is_current():
    samples = all_samples()
    rows = [["", *(sample.language for sample in samples)], ["---"] * (len(samples) + 1)]
    rows += [[title, *(cell(sample, gap) for sample in samples)] for title, (_, gap) in ROWS.items()]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    assert table in (ROOT / "docs/languages.md").read_text(), f"it should read:\n{table}"
