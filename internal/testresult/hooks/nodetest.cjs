// Records Node's own test runner. The flag --test-reporter would replace the default reporter and shift the
// destinations of the others, so the hook listens to the stream from which all reporters read.
'use strict';

const { appendFileSync, readFileSync, writeFileSync } = require('fs');
const path = require('path');
const { Readable } = require('stream');
const { begin, environmentForTests, relative, setEnvironment, trimStack } = require('./events.cjs');

// Calls found with the runner's stream, just before that emits its first event.
function findStream(found) {
  const { emit } = Readable.prototype;
  Readable.prototype.emit = function (type) {
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      delete Readable.prototype.emit;
      found(this);
    }
    return emit.apply(this, arguments);
  };
}

// Records `node --test`, which runs each file in a process of its own. Those processes load the hook too.
function recordRunner() {
  const options = process.env.NODE_OPTIONS;
  const events = process.execArgv.includes('--watch') ? undefined : begin('node --test');
  if (!events) return;
  const log = path.join(events.directory, 'files');
  writeFileSync(log, '');
  if (!/isolation[= ]none/.test(process.execArgv.join(' '))) {
    setEnvironment({ NODE_OPTIONS: options, PAWL_NODE_TEST_FILES: log });
  }
  findStream((stream) => record(events, stream, () => readFileSync(log, 'utf8').split('\n')));
}

// Notes, in the process of one file, whether the file runs to its end. To the runner, one that exits early has passed.
function recordFile() {
  const log = process.env.PAWL_NODE_TEST_FILES;
  setEnvironment({ ...environmentForTests(), PAWL_NODE_TEST_FILES: '' });
  const file = relative(process.argv[1]);
  if (!process.execArgv.includes('--test-force-exit')) appendFileSync(log, `started ${file}\n`);
  process.once('beforeExit', () => appendFileSync(log, `ended ${file}\n`));
}

// Records a script that uses node:test without the flag --test.
function recordScript() {
  findStream((stream) => {
    const events = begin('node:test');
    if (events) record(events, stream, () => []);
  });
}

function record(events, stream, readLog) {
  const names = [];
  const wholeFiles = [];
  const failedFiles = new Set();
  const brokenFiles = new Set();
  const filesWithTests = new Set();
  // The first error that each file has printed. The runner itself knows only a file's exit code.
  const errors = new Map();
  let complete = false;

  const finish = (passed, test) => {
    const file = test.file ? relative(test.file) : relative(process.argv[1] || '.');
    const { error, type } = test.details || {};
    const cause = (error && error.cause) || error || '';
    const name = [file, ...names.slice(0, test.nesting), test.name];
    const excused = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false);
    if (test.nesting === 0 && relative(path.resolve(test.name)) === file) {
      if (passed) wholeFiles.push(file);
      else brokenFiles.add(file);
      return;
    }
    filesWithTests.add(file);
    if (type === 'suite') {
      if (!passed && !excused && error.failureType !== 'subtestsFailed') {
        events.problem(`The suite ${name.join(' > ')} failed outside its tests`, cause.message || cause);
      }
    } else if (passed || test.todo !== undefined && test.todo !== false) {
      events.test(name, excused ? 'skipped' : 'passed');
    } else {
      failedFiles.add(file);
      events.test(name, 'failed', trimStack(cause.stack || cause.message || cause));
    }
  };
  stream.on('test:start', (test) => (names[test.nesting] = test.name));
  stream.on('test:pass', (test) => finish(true, test));
  stream.on('test:fail', (test) => finish(false, test));
  stream.on('test:stderr', ({ file, message }) => {
    const error = /^\w*Error\b.*/m.exec(message);
    if (error && file && !errors.has(relative(file))) errors.set(relative(file), error[0]);
  });
  stream.on('test:diagnostic', ({ nesting, message }) => {
    if (nesting === 0 && /^duration_ms /.test(message)) complete = true;
    if (/^Error: .* coverage does not meet threshold/.test(message)) events.problem(message);
  });

  process.on('exit', (code) => {
    if (!complete) return;
    const log = new Set(readLog());
    // A file without tests of its own is one test, as long as it has run to its end.
    for (const file of wholeFiles) if (log.has(`ended ${file}`)) events.test([file], 'passed');
    for (const file of brokenFiles) {
      const error = errors.get(file);
      // A file without tests of its own fails its assertions as it loads.
      const ownCause = /^AssertionError/.test(error) ? 'assertion' : 'not-loaded';
      events.problem(`The test file ${file} failed outside its tests`, error, filesWithTests.has(file) ? 'other' : ownCause);
    }
    for (const line of log) {
      const file = line.slice('started '.length);
      if (!line.startsWith('started ') || log.has(`ended ${file}`) || brokenFiles.has(file)) continue;
      if (failedFiles.has(file)) events.problem(`${file} ended before its last test`, '', 'incomplete');
      else events.write({ earlyExit: file });
    }
    if (events.end(!(process.exitCode || code))) process.exitCode = 0;
  });
}

module.exports = { recordFile, recordRunner, recordScript };
