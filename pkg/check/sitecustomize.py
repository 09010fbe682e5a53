"""Makes `python -m unittest` write a JUnit report, as pytest can. A check has this file on its PYTHONPATH."""
import os
import sys


def report_to(path):
    import unittest

    base = unittest.TextTestResult
    start_test, stop_run = base.startTest, base.stopTestRun
    started = {}  # by result; tests may make results of their own, and the first is the run's

    def startTest(result, test):
        os.environ.pop("AGENTCTL_JUNIT", None)  # the programs that tests start must not report
        started.setdefault(result, []).append(test.id())
        start_test(result, test)

    def stopTestRun(result):
        stop_run(result)
        if result is next(iter(started), result):
            with open(path, "w", encoding="utf-8", errors="replace") as report:
                report.write(as_junit(result, started.get(result, [])))

    base.startTest, base.stopTestRun = startTest, stopTestRun


def as_junit(result, started):
    def ids(entries):
        return {getattr(test, "test_case", test).id() for test, _ in entries}  # a subtest stands for its test

    def quoted(text):
        return "".join(c if c.isalnum() or c in "._" else "?" for c in text)

    failed = ids(result.failures + result.errors)
    skipped = ids(result.skipped + result.expectedFailures)
    cases = []
    for test in started:
        if not test.startswith("unittest.loader."):  # a module that could not be loaded
            group, _, name = quoted(test).rpartition(".")
            verdicts = "<failure/>" * (test in failed) + "<skipped/>" * (test in skipped)
            cases.append('<testcase classname="%s" name="%s">%s</testcase>' % (group, name, verdicts))
    return '<testsuite name="unittest">%s</testsuite>\n' % "".join(cases)


def run_hidden_sitecustomize():
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1:] if here in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if {"unittest", "-munittest"} & set(getattr(sys, "orig_argv", ())) and "AGENTCTL_JUNIT" in os.environ:
    report_to(os.environ["AGENTCTL_JUNIT"])
if sys.version_info[0] >= 3:
    run_hidden_sitecustomize()
