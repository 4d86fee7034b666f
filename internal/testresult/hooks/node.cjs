// Records Jest, Vitest and `node --test`, if this process turns out to run one of them. Every Node process of a gate
// loads this file, so it does little.
'use strict';

const Module = require('module');
const path = require('path');

function install() {
  // The wrapper has left PATH, and a version manager may have put another node before it.
  const wrapper = path.join(__dirname, '..', 'bin', 'node');
  const entries = (process.env.PATH || '').split(path.delimiter).filter((entry) => entry !== wrapper);
  if (process.env.PATH && entries.some((entry) => require('fs').existsSync(path.join(entry, 'node')))) {
    process.env.PATH = [wrapper, ...entries].join(path.delimiter);
  }

  const script = process.argv[1] || '';
  if (process.execArgv.includes('--test')) {
    require('./nodetest.cjs').recordRunner();
  } else if (/^vitest(\.mjs)?$/.test(path.basename(script))) {
    require('./vitest.cjs').install(script);
  } else {
    if (/test|spec/i.test(path.relative('.', script))) require('./nodetest.cjs').recordScript();
    const load = Module._load;
    Module._load = function (request) {
      const exports = load.apply(this, arguments);
      return /^@jest\/(core|test-result|reporters)$/.test(request) ? require('./jest.cjs')(request, exports) : exports;
    };
  }
}

try {
  if (process.env.PAWL_NODE_TEST_FILES) require('./nodetest.cjs').recordFile();
  else if (!process.env.PAWL_IN_TEST && require('worker_threads').isMainThread) install();
} catch (error) {
  // A version that the hook does not fit runs unrecorded.
}
