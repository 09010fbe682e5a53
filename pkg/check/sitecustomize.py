"""Makes pytest and `python -m unittest` write a JUnit report for us. A check has this file on its PYTHONPATH."""
import os
import sys


class PytestHook:
    """Adds a second report to pytest, whatever its options are. It imports nothing until pytest does."""

    def find_spec(self, name, path, target=None):
        if name != "_pytest.config":
            return None
        sys.meta_path.remove(self)
        from importlib.util import find_spec

        spec = find_spec(name)
        load = spec.loader.exec_module

        def load_with_plugin(module):
            load(module)
            plugin = sys.modules["agentctl_junit"] = type(sys)("agentctl_junit")
            plugin.pytest_configure = add_pytest_report
            module.default_plugins = getattr(module, "default_plugins", ()) + (plugin.__name__,)

        spec.loader.exec_module = load_with_plugin
        return spec


def add_pytest_report(config):
    path = os.environ.pop("AGENTCTL_JUNIT", None)  # the programs that tests start must not report
    asked_for = getattr(config.option, "xmlpath", None) or ""
    if not path or os.path.dirname(asked_for) == os.path.dirname(path):
        return
    config.option.continue_on_collection_errors = True  # as in pytestEnv
    try:
        from _pytest.junitxml import LogXML

        config.pluginmanager.register(LogXML(path, None, family="xunit1"))
    except (ImportError, TypeError):
        pass  # a release that has changed this goes without the report


def hook_unittest(path):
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


if "AGENTCTL_JUNIT" in os.environ and sys.version_info[0] >= 3:
    if {"unittest", "-munittest"} & set(getattr(sys, "orig_argv", ())):
        hook_unittest(os.environ["AGENTCTL_JUNIT"])
    else:
        sys.meta_path.insert(0, PytestHook())
if sys.version_info[0] >= 3:
    run_hidden_sitecustomize()
