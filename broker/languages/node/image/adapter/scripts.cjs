// The scripts of one thread.
'use strict';

const fs = require('node:fs');
const { Script } = require('../scripts/script.cjs');

class Scripts {
  #inspector;
  #run;
  #byId = new Map();

  constructor(inspector, run) {
    this.#inspector = inspector;
    this.#run = run;
  }

  add(parsed) {
    const script = new Script(parsed, this.#run.wanted.project);
    this.#byId.set(script.id, script);
    return script;
  }

  // V8 does not report every script, such as an expression that it evaluated for a debugger.
  get(scriptId) {
    return (
      this.#byId.get(scriptId) ?? this.add({ scriptId, url: 'debug-broker:unreported', startLine: 0, startColumn: 0 })
    );
  }

  get files() {
    return [...this.#byId.values()].filter((script) => script.file);
  }

  load(scriptId) {
    return this.perform(this.get(scriptId).load());
  }

  // Runs one of the generators of ../scripts.
  async perform(task) {
    let step = task.next();
    while (!step.done) {
      const [method, argument] = step.value;
      step = task.next(await (method === 'read' ? this.read(argument) : this.#inspector.send(method, argument)));
    }
    return step.value;
  }

  // An attached program's files are where it runs.
  async read(file) {
    try {
      if (this.#run.isLaunched) return fs.readFileSync(file, 'utf8');
      return (await this.#inspector.evaluate(`require('fs').readFileSync(${JSON.stringify(file)}, 'utf8')`)).value;
    } catch {
      return undefined;
    }
  }
}

module.exports = { Scripts };
