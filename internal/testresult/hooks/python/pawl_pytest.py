"""Records pytest with a plugin.

The plugin is registered from inside the process. With -p or PYTEST_PLUGINS, pytest would fail wherever a command has
replaced PYTHONPATH.
"""

import functools
import os
import re

import pawl_events

# With one of these options, pytest has a session that runs no test.
NO_RUN = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan", "cacheshow")
TESTS_FAILED, NO_TESTS = 1, 5


def install(config_module):
    get_config = config_module.get_config
    first = config_module.hookimpl(tryfirst=True)
    for name in "pytest_configure", "pytest_sessionstart", "pytest_sessionfinish":
        first(getattr(Plugin, name))

    @functools.wraps(get_config)
    def get_config_with_plugin(*args, **kwargs):
        config = get_config(*args, **kwargs)
        if not pawl_events.recording:
            config.pluginmanager.register(Plugin(), "pawl")
        return config

    config_module.get_config = get_config_with_plugin


class Plugin:
    def __init__(self):
        self.events = None
        self.root = None
        # The status, the message and the output, so far, of each test that has not been torn down.
        self.running = {}
        self.finished = 0
        self.failed_reports = 0

    def pytest_configure(self, config):
        # xdist reads the options before the session starts.
        if pawl_events.TOLERATE and not os.environ.get("PAWL_IN_TEST"):
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            if getattr(config.option, "dist", "no") != "no":
                add_argument(config, "--maxfail=0")

    def pytest_sessionstart(self, session):
        config = session.config
        if not any(getattr(config.option, name, None) for name in NO_RUN):
            self.root = pawl_events.relative(getattr(config, "rootpath", None) or config.rootdir)
            self.events = pawl_events.begin("pytest")

    def name(self, nodeid):
        return nodeid if self.root in (None, os.curdir) else self.root + "/" + nodeid

    def pytest_collectreport(self, report):
        if self.events and report.failed:
            self.failed_reports += 1
            detail = re.sub(r"(?m)^E +", "", str(report.longrepr))
            self.events.problem("pytest cannot collect " + (self.name(report.nodeid) or "the tests"), detail, "not-loaded")

    def pytest_runtest_logreport(self, report):
        if not self.events:
            return
        status, message, output = self.running.get(report.nodeid, (None, "", ""))
        if report.outcome == "rerun":
            status, message, output = None, "", ""
        elif report.failed:
            self.failed_reports += 1
            status, message, output = "failed", message or message_of(report), output + describe(report)
        elif status != "failed" and (report.skipped or report.when == "call"):
            status = report.outcome
        self.running[report.nodeid] = status, message, output
        if report.when not in ("setup", "call", "teardown"):
            self.events.problem("A pytest worker crashed in " + self.name(report.nodeid), cause="incomplete")
        if report.when not in ("setup", "call") and status:
            self.finish(report.nodeid)

    def finish(self, nodeid):
        self.finished += 1
        self.events.test(self.name(nodeid), *self.running.pop(nodeid))

    def pytest_sessionfinish(self, session, exitstatus):
        if not self.events:
            return
        for nodeid, (status, _, _) in list(self.running.items()):
            if status == "failed":
                self.finish(nodeid)
        if not self.events.problems:
            if self.finished < session.testscollected or exitstatus not in (0, TESTS_FAILED, NO_TESTS):
                self.events.problem("pytest stopped before its last test", cause="incomplete")
            elif session.testsfailed > self.failed_reports:
                self.events.problem("A pytest plugin, such as a coverage check, has failed the run")
        if self.events.end(exitstatus in (0, NO_TESTS)) and exitstatus == TESTS_FAILED:
            session.exitstatus = 0
        self.events = None


def add_argument(config, argument):
    """Adds to the command line, which each worker of xdist parses again."""
    old = config.invocation_params
    arguments = list(old.args)
    arguments.insert(arguments.index("--") if "--" in arguments else len(arguments), argument)
    config.invocation_params = type(old)(args=tuple(arguments), plugins=old.plugins, dir=old.dir)


def message_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message if crash else getattr(report.longrepr, "errorstring", str(report.longrepr))


def describe(report):
    sections = ["--- %s ---\n%s" % section for section in report.sections if section[1]]
    return "\n".join([str(report.longrepr)] + sections) + "\n"
