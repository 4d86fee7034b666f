"""Writes the events of one invocation of a runner, in the form that events.go reads."""

import os
from json import JSONEncoder

DIRECTORY = os.path.dirname(os.path.abspath(__file__))
SCRATCH = os.path.dirname(os.path.dirname(DIRECTORY))
TOLERATE = os.path.exists(os.path.join(SCRATCH, "tolerate"))
OUTPUT_LIMIT = 16384

with open(os.path.join(SCRATCH, "tree"), "rb") as tree:
    TREE = os.path.realpath(os.fsdecode(tree.read()))

# Tests may replace these functions with mocks.
encode = JSONEncoder().encode
getpid = os.getpid

# Whether this process is recording. The variable PAWL_IN_TEST is not enough, because a test may clear it.
recording = False


def relative(path):
    """Returns a path from the root of the checkout, or None if the path is outside it."""
    path = os.path.relpath(os.path.realpath(str(path)), TREE)
    return None if path.split(os.sep)[0] == os.pardir else path


def begin(runner):
    """Returns the events of a new invocation, or None if a test has started the runner."""
    if recording or os.environ.get("PAWL_IN_TEST"):
        return None
    try:
        return Events(runner)
    except OSError:
        return None


def environment_for_tests():
    """Returns the variables that differ for the tests, which must not start a runner with Pawl's hooks."""
    changes = {"PAWL_IN_TEST": "1"}
    for name in "PATH", "PYTHONPATH":
        entries = os.environ.get(name, "").split(os.pathsep)
        changes[name] = os.pathsep.join(e for e in entries if not e.startswith(SCRATCH + os.sep))
    changes["MAVEN_OPTS"] = os.environ.get("MAVEN_OPTS", "").replace(os.environ.get("PAWL_MAVEN_OPTS", ""), "")
    return changes


def set_environment(values):
    for name, value in values.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


class Events:
    def __init__(self, runner):
        global recording
        directory = os.path.join(SCRATCH, "runs", "python." + os.urandom(8).hex())
        os.mkdir(directory)
        # Without a buffer, a process that exits abruptly loses nothing.
        self.file = open(os.path.join(directory, "events"), "wb", buffering=0)
        self.pid = getpid()
        self.failures = self.problems = 0
        changes = environment_for_tests()
        self.environment = {name: os.environ.get(name) for name in changes}
        set_environment(changes)
        recording = True
        self.write(runner=runner)

    def write(self, **event):
        if getpid() != self.pid:
            return
        try:
            self.file.write(encode(event).encode("ascii") + b"\n")
        except (OSError, ValueError):
            pass  # The last event is lost too, which shows that the results are incomplete.

    def test(self, name, status, message="", output=""):
        if status != "failed":
            self.write(test=name, status=status)
            return
        self.failures += 1
        if len(output) > OUTPUT_LIMIT:
            output = output[: OUTPUT_LIMIT // 2] + "\n" + output[-OUTPUT_LIMIT // 2 :]
        self.write(test=name, status=status, message=message[:OUTPUT_LIMIT], output=output)

    def problem(self, what, detail="", cause="other"):
        """Records a problem. The last line of a traceback is the one that names the error."""
        self.problems += 1
        lines = detail.strip().splitlines()
        self.write(problem=what + ": " + lines[-1][:OUTPUT_LIMIT] if lines else what, cause=cause)

    def end(self, passed):
        """Ends the invocation, and reports whether the runner must hide its failures from its exit code."""
        self.write(end="passed" if passed else "failed")
        self.close()
        return TOLERATE and self.failures > 0 and self.problems == 0

    def close(self):
        global recording
        if not self.file.closed:
            recording = False
            set_environment(self.environment)
            try:
                self.file.close()
            except OSError:
                pass  # A test has closed the descriptor.
