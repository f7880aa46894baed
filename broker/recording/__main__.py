"""A worker. It does one job at a time, and ends when its stdin does."""

import gc
import json
import os
import pickle
import sys
import traceback
from contextlib import ExitStack, suppress
from functools import partial

import numpy as np

from broker.errors import BrokerError
from broker.recording import jobs, moments
from broker.recording.event_files import STEPPED
from broker.recording.model import Recording
from broker.recording.store import extras, format1
from broker.recording.store.building import Builder
from broker.recording.store.opening import opened
from broker.recording.store.recent import Recent
from broker.recording.store.site_files import SiteTable
from broker.recording.store.source import short_names, statements
from broker.recording.store.table import Array
from broker.recording.suspects.analysis import analyse
from broker.recording.suspects.experiments import plan_experiments
from broker.recording.suspects.selecting import empty_tests, keep_nearest_tests
from broker.recording.suspects.test_runs import contents
from broker.recording.views import browsing, questions
from broker.recording.views.tree import call_tree
from broker.recording.walking import answers
from broker.redaction.redactor import Redactor, Secrets
from broker.syntax.test_names import test_names

_NICENESS = 5
_recent = Recent()


def _do(job: object) -> object:
    with ExitStack() as files:
        match job:
            case jobs.ReadSites(folder):
                if (folder / STEPPED).exists():
                    document = json.loads((folder / STEPPED).read_bytes())
                    return jobs.Survey(
                        list(dict.fromkeys(file for _, file, *_ in document["functions"])), set()
                    )
                table = SiteTable()
                for file in sorted(folder.glob("*.sites")):
                    table.read_functions(file)
                return jobs.Survey(list(dict.fromkeys(one.file for one in table.functions)), table.words)
            case jobs.Build():
                _recent.trim(0)  # it needs the memory
                return _build(job)
            case jobs.Ask(file, question, other):
                theirs = files.enter_context(opened(other)) if other else None
                return questions.answer(files.enter_context(opened(file)), question, theirs)
            case jobs.ListTests(file):
                return contents(files.enter_context(opened(file)))
            case jobs.Explain(file, evidence):
                return analyse(files.enter_context(opened(file)), evidence)
            case jobs.PlanExperiments():
                return plan_experiments(job)
            case jobs.NameTests(texts):
                return {file: test_names(file, text) for file, text in texts.items()}
            case jobs.EmptyTests():
                return empty_tests(job)
            case jobs.KeepNearestTests():
                return keep_nearest_tests(job)
            case moments.StoreExplanation(file, explanation):
                extras.add_explanation(file, explanation)
                return None
            case jobs.Browse(file):
                return _browse(files.enter_context(_recent.opened(file)), job)
    raise TypeError(job)


def _browse(recording: Recording, job: object) -> object:
    match job:
        case jobs.ListBranches(_, id, question):
            return browsing.branches(recording, id, question)
        case jobs.ListStatements(_, question):
            return browsing.statements(recording, question)
        case moments.ReadOutline(_, id):
            return answers.outline(recording, id)
        case moments.Go():
            return answers.go(recording, job)
        case moments.ReadValues():
            return answers.read_values(recording, job)
        case moments.FindOrigin():
            return answers.find_origin(recording, job)
        case moments.CountHits():
            return answers.count_hits(recording, job)
        case moments.ReadText(_, name):
            return extras.text_of(recording, name)
        case moments.ReadExplanation():
            return extras.explanation_of(recording)
    raise TypeError(job)


def _build(job: jobs.Build) -> tuple[jobs.Answer, Secrets]:
    described, redactor = {}, Redactor()
    redactor.learn(job.secrets)
    if (job.folder / STEPPED).exists():
        described = format1.write_event_files(json.loads((job.folder / STEPPED).read_bytes()), job.folder)
    builder = Builder(job.folder, job.workspace, job.crashes)
    builder.build(job.file, redactor, partial(statements, builder.table, job.texts), job.notes, **described)
    names = short_names({function.file for function in builder.table.functions}, job.workspace)
    own_first = sorted(names.keys() & job.texts, key=lambda path: (not path.startswith(job.workspace), path))
    extras.add_files(job.file, {names[path]: job.texts[path] for path in own_first}, redactor)
    with opened(job.file) as recording:
        picked: list[Array] = []
        for word in job.picks:
            try:
                picked += [
                    calls for calls in questions.chosen_calls(recording, word)[1:] if calls is not None
                ]
            except BrokerError as error:
                recording.notes.append(str(error))
        tops = np.unique(np.concatenate(picked)) if picked else None
        rows = call_tree(recording, tops, job.room) if recording.size and job.room else []
        return questions.summary(recording, "calls", rows), redactor.secrets


def _serve() -> None:
    # Other users' steps come first.
    os.nice(_NICENESS)
    # The collection after each job would otherwise go through all that was imported.
    gc.freeze()
    # A job makes many objects and few cycles.
    gc.set_threshold(20_000)
    while True:
        job = pickle.load(sys.stdin.buffer)
        outcome: tuple[object, Exception | None]
        try:
            outcome = _do(job), None
        except BrokerError as error:
            outcome = None, error
        except OSError as error:
            outcome = None, OSError(error.errno, error.strerror)
        except Exception:
            outcome = None, RuntimeError(traceback.format_exc())
        reply = pickle.dumps(outcome)
        sys.stdout.buffer.write(len(reply).to_bytes(8) + reply)
        sys.stdout.buffer.flush()
        _recent.trim()
        gc.collect()


with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
    _serve()
