// Records Vitest. The flag --reporter would replace the reporters of the project's configuration, so the hook waits
// until Vitest initializes one of its own reporters, and adds another.
'use strict';

const fs = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { begin, relative, tolerate, trimStack } = require('./events.cjs');

function install(script) {
  const dist = path.join(path.dirname(fs.realpathSync(script)), 'dist');
  // Vitest 4.1 has moved the reporters, and its old module prints a warning.
  const isCurrent = (name) => fs.existsSync(name) && !/reporters\S* is deprecated/.test(fs.readFileSync(name, 'utf8'));
  const file = ['reporters.js', 'node.js'].map((name) => path.join(dist, name)).find(isCurrent);
  // Vitest imports the same classes, and starts a server before it uses them, so this import ends first.
  if (file) setImmediate(() => import(pathToFileURL(file)).then(watchReporters).catch(() => {}));
}

function watchReporters(exports) {
  for (const { prototype } of Object.values(exports).filter(Boolean)) {
    const onInit = prototype && prototype.onInit;
    if (!onInit) continue;
    prototype.onInit = function (vitest) {
      addReporter(vitest);
      return onInit.apply(this, arguments);
    };
  }
}

const seen = new WeakSet();

function addReporter(vitest) {
  if (seen.has(vitest) || vitest.config.watch || vitest.config.mode === 'benchmark') return;
  seen.add(vitest);
  let events = begin('Vitest');
  if (!events) return;
  if (tolerate) for (const { config } of [vitest, ...(vitest.projects || [])]) config.bail = 0;
  const end = () => {
    if (events && recordRun(events, vitest)) process.exitCode = 0;
    events = undefined;
  };
  // Vitest 3 has both names for the end of a run.
  vitest.reporters.push({ onFinished: end, onTestRunEnd: end });
  // Vitest before 3 exits at once if it finds no test file.
  process.on('exit', () => vitest.state.getFiles().length === 0 && end());
}

function recordRun(events, vitest) {
  for (const file of vitest.state.getFiles()) {
    recordTask(events, file, [(file.projectName ? `[${file.projectName}] ` : '') + relative(file.filepath)]);
  }
  if (!vitest.config.dangerouslyIgnoreUnhandledErrors) {
    for (const error of vitest.state.getUnhandledErrors()) {
      events.problem('Vitest caught an error outside its tests', error && error.message);
    }
  }
  return events.end(!process.exitCode || vitest.state.getFiles().length === 0);
}

function recordTask(events, task, names) {
  const { state = task.mode, errors = [] } = task.result || {};
  if (task.tasks) {
    if (state === 'fail' && errors.length > 0) {
      const cause = task.tasks.length === 0 ? 'not-loaded' : 'other';
      events.problem(`Vitest cannot run ${names.join(' > ')}`, errors[0].message, cause);
    }
    for (const child of task.tasks) recordTask(events, child, [...names, child.name]);
  } else if (state === 'fail') {
    events.test(names, 'failed', errors.map(describe).join('\n'));
  } else if (state === 'pass' || state === 'skip' || state === 'todo') {
    events.test(names, state === 'pass' && !task.fails ? 'passed' : 'skipped');
  } else if (!events.problems) {
    events.problem(`Vitest stopped before the last test of ${names[0]}`, '', 'incomplete');
  }
}

function describe(error) {
  const stack = String(error.stack || '');
  return [stack.includes(error.message) ? '' : error.message, trimStack(stack), error.diff].filter(Boolean).join('\n');
}

module.exports = { install };
