// Writes the events of one invocation of a runner, in the form that events.go reads.
'use strict';

// Tests may replace these functions with mocks.
const { existsSync, mkdtempSync, openSync, readFileSync, realpathSync, writeSync } = require('fs');
const { stringify } = JSON;
const path = require('path');

const scratch = path.dirname(__dirname);
const tolerate = existsSync(path.join(scratch, 'tolerate'));
const tree = realpathSync(readFileSync(path.join(scratch, 'tree'), 'utf8'));
const outputLimit = 16384;

// Returns a file's path from the root of the checkout.
function relative(file) {
  return path.relative(tree, file.startsWith('file:') ? require('url').fileURLToPath(file) : file);
}

// Sets variables, and returns their previous values.
function setEnvironment(values) {
  const previous = {};
  for (const [name, value] of Object.entries(values)) {
    previous[name] = process.env[name];
    if (value) process.env[name] = value;
    else delete process.env[name];
  }
  return previous;
}

// Returns the variables that differ for the tests, which must not start a runner with Pawl's hooks.
function environmentForTests() {
  const { env } = process;
  const isHook = (entry) => existsSync(entry) && realpathSync(entry).startsWith(scratch + path.sep);
  return {
    PAWL_IN_TEST: '1',
    PATH: (env.PATH || '').split(path.delimiter).filter((entry) => !isHook(entry)).join(path.delimiter),
    NODE_OPTIONS: (env.NODE_OPTIONS || '').replace(env.PAWL_NODE_OPTIONS || '', '').trim(),
    MAVEN_OPTS: (env.MAVEN_OPTS || '').replace(env.PAWL_MAVEN_OPTS || '', ''),
  };
}

class Events {
  constructor(runner) {
    this.directory = mkdtempSync(path.join(scratch, 'runs', 'node.'));
    this.file = openSync(path.join(this.directory, 'events'), 'w');
    this.failures = this.problems = 0;
    this.environment = setEnvironment(environmentForTests());
    this.write({ runner });
  }

  write(event) {
    try {
      writeSync(this.file, stringify(event) + '\n');
    } catch (error) {
      // The last event is lost too, which shows that the results are incomplete.
    }
  }

  // Records a test. Its name is a list: the file, the suites, and the test's own name.
  test(names, status, output = '') {
    if (status === 'failed') this.failures++;
    if (output.length > outputLimit) output = output.slice(0, outputLimit / 2) + '\n' + output.slice(-outputLimit / 2);
    this.write({ test: names.join(' > '), status, output: status === 'failed' ? output : undefined });
  }

  // Records a problem. The first line of an error is the one that names it.
  problem(what, detail = '', cause = 'other') {
    this.problems++;
    const line = String(detail).trim().split('\n')[0].slice(0, outputLimit);
    this.write({ problem: line ? `${what}: ${line}` : what, cause });
  }

  // Ends the invocation, and reports whether the runner must hide its failures from its exit code.
  end(passed) {
    this.write({ end: passed ? 'passed' : 'failed' });
    setEnvironment(this.environment);
    return tolerate && this.failures > 0 && this.problems === 0;
  }
}

// Returns the events of a new invocation, or undefined if a test has started the runner.
function begin(runner) {
  try {
    return process.env.PAWL_IN_TEST ? undefined : new Events(runner);
  } catch (error) {
    return undefined;
  }
}

// Removes the frames of Node and of dependencies from a stack trace, which leaves room for the test's own.
function trimStack(text) {
  return String(text).replace(/\n\s+at .*(node_modules\/|node:|<anonymous>\)$).*/gm, '');
}

module.exports = { begin, environmentForTests, relative, setEnvironment, tolerate, trimStack };
