// Records Jest. A reporter would replace those of the project's configuration, so the hook wraps the functions that
// Jest's packages export to each other, which also covers programs that embed Jest.
'use strict';

const { begin, relative, tolerate, trimStack } = require('./events.cjs');

// With one of these options, Jest runs no test or never ends.
const noRun = ['listTests', 'collectTests', 'showConfig', 'clearCache', 'watch', 'watchAll'];

let events;

async function runCLI(original, argv, ...rest) {
  const own = noRun.some((option) => argv[option]) ? undefined : begin('Jest');
  if (!own) return original(argv, ...rest);
  events = own;
  const run = await original(tolerate ? { ...argv, bail: 0 } : argv, ...rest);
  events = undefined;
  const { results } = run;
  if (results.wasInterrupted) own.problem('Jest stopped before its last test', '', 'incomplete');
  if (own.end(results.success)) results.success = true;
  return run;
}

function addResult(original, results, file) {
  if (events) recordFile(file);
  return original(results, file);
}

function recordFile(file) {
  const project = file.displayName && (file.displayName.name || file.displayName);
  const name = (project ? `[${project}] ` : '') + relative(file.testFilePath);
  if (file.testExecError) {
    const cause = file.testResults.length === 0 ? 'not-loaded' : 'other';
    events.problem(`Jest cannot run ${name}`, file.testExecError.message, cause);
  }
  for (const test of file.testResults) {
    const ran = test.status === 'failed' || (test.status === 'passed' && !test.failing);
    const output = trimStack((test.failureMessages || []).join('\n'));
    events.test([name, ...(test.ancestorTitles || []), test.title], ran ? test.status : 'skipped', output);
  }
}

// A reporter fails the run if, for example, the coverage is too low.
function watchReporters({ BaseReporter }) {
  const setError = BaseReporter && BaseReporter.prototype._setError;
  if (!setError) return;
  BaseReporter.prototype._setError = function (error) {
    if (events) events.problem('A Jest reporter has failed the run', error && error.message);
    return setError.apply(this, arguments);
  };
}

// The exports cannot be assigned to, so the caller gets a copy.
function replace(exports, wrapper) {
  const properties = Object.getOwnPropertyDescriptors(exports);
  const value = (...args) => wrapper(exports[wrapper.name], ...args);
  return Object.defineProperties({}, { ...properties, [wrapper.name]: { value, enumerable: true } });
}

const wrapped = new WeakMap();

// Returns what a package of Jest exports, with the hook in place.
module.exports = (name, exports) => {
  if (!wrapped.has(exports)) {
    if (name === '@jest/reporters') watchReporters(exports);
    const wrapper = { '@jest/core': runCLI, '@jest/test-result': addResult }[name];
    wrapped.set(exports, wrapper ? replace(exports, wrapper) : exports);
  }
  return wrapped.get(exports);
};
