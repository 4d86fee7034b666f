"""Records unittest's TextTestRunner, which `python -m unittest`, unittest.main and Django all use."""

import functools
import os
import re
import sys

import pawl_events


def install(runner_module):
    run = runner_module.TextTestRunner.run

    @functools.wraps(run)
    def recorded_run(runner, test, *args, **kwargs):
        events = pawl_events.begin("unittest")
        if events is None:
            return run(runner, test, *args, **kwargs)
        recorder = Recorder(events)
        make_result = runner._makeResult
        runner._makeResult = lambda: recorder.watch(make_result())
        if pawl_events.TOLERATE:
            runner.failfast = False
        try:
            result = run(runner, test, *args, **kwargs)
            recorder.end(result)
            return result
        finally:
            del runner._makeResult
            events.close()

    runner_module.TextTestRunner.run = recorded_run


def message_of(traceback):
    """Returns what follows the last frame of a traceback."""
    return re.split(r'(?m)^  File ".*\n(?:    .*\n)*', traceback)[-1]


class Recorder:
    """Reads each test's result from the lists of a TestResult, which every subclass fills."""

    def __init__(self, events):
        self.events = events
        self.directory = pawl_events.relative(os.curdir)
        self.files = {}
        # How many entries of each of the result's lists have been read.
        self.read = {}
        self.succeeded = False

    def watch(self, result):
        add_success, stop_test = result.addSuccess, result.stopTest

        def recorded_add_success(test, *args, **kwargs):
            self.succeeded = True
            return add_success(test, *args, **kwargs)

        def recorded_stop_test(test):
            stop_test(test)
            self.stop(result, test)

        result.addSuccess, result.stopTest = recorded_add_success, recorded_stop_test
        return result

    def new(self, result, name):
        entries = getattr(result, name, [])
        start, self.read[name] = self.read.get(name, 0), len(entries)
        return entries[start:]

    def failures(self, result):
        """Returns the output of the new failures of tests, and records the other new failures as problems."""
        output = []
        for failed, traceback in self.new(result, "errors") + self.new(result, "failures"):
            kind = type(failed).__name__
            if kind == "_FailedTest":
                self.events.problem("unittest cannot load " + failed._testMethodName, traceback, "not-loaded")
            elif kind == "_ErrorHolder":
                self.events.problem("unittest failed in " + failed.id(), traceback)
            else:
                output.append("%s\n%s" % (failed, traceback) if kind == "_SubTest" else traceback)
        return output + ["The test passed, but is expected to fail." for _ in self.new(result, "unexpectedSuccesses")]

    def stop(self, result, test):
        output = self.failures(result)
        skipped = self.new(result, "skipped") + self.new(result, "expectedFailures")
        status = "failed" if output else "passed" if self.succeeded else "skipped" if skipped else None
        self.succeeded = False
        # The loader makes up a test for a module that fails or is skipped on import.
        if status and type(test).__module__ != "unittest.loader":
            self.events.test(self.name(test), status, message_of(output[0]) if output else "", "\n".join(output))

    def name(self, test):
        module, name = type(test).__module__, test.id()
        if module not in self.files:
            path = getattr(sys.modules.get(module), "__file__", None)
            self.files[module] = path and pawl_events.relative(path)
        if self.files[module] and name.startswith(module + "."):
            return self.files[module] + "::" + name[len(module) + 1 :]
        return name if self.directory in (None, os.curdir) else self.directory + "::" + name

    def end(self, result):
        for output in self.failures(result):
            self.events.problem("unittest failed outside its tests", output)
        if result.shouldStop:
            self.events.problem("unittest stopped before its last test", cause="incomplete")
        if self.events.end(result.wasSuccessful()):
            # The runner has printed the failures, and its caller takes the exit code from these lists.
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
