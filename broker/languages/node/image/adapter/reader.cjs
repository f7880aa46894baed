// Calls the describer of values.cjs in the program.
'use strict';

const { makeDescriber } = require('./values.cjs');

const SOURCE = `'use strict'; (${makeDescriber})\n//# sourceURL=debug-broker:values`;
// One serves all of a thread's contexts. The key differs between releases, which may attach to one program in turn.
const INSTALL = `((home, key) => {
  const given = [require('util').types, Reflect.getOwnPropertyDescriptor];
  const make = () => require('vm').runInNewContext(${JSON.stringify(SOURCE)})(...given);
  return home[key] || Object.defineProperty(home, key, { value: make() })[key];
})(require('inspector'), Symbol.for('debug-broker.values.${SOURCE.length}'))`;

// V8's RemoteObject as an argument of a call. Anything else is passed as JSON.
function argument(given) {
  if (given?.objectId) return { objectId: given.objectId };
  if (given?.unserializableValue) return { unserializableValue: given.unserializableValue };
  return { value: given?.type ? given.value : given };
}

class Reader {
  #inspector;
  // V8 takes an object only along with others of its context, so each context has a handle on the describer.
  #handles = new Map();
  #isUsed = false;

  constructor(inspector) {
    this.#inspector = inspector;
  }

  async call(method, ...given) {
    return (await this.#call(method, given, true)).value;
  }

  // The RemoteObject of a value that has been described.
  object(reference) {
    return this.#call('object', [reference], false);
  }

  // Before the program goes on, so that nothing is kept alive. The requests are sent at once.
  forget() {
    if (!this.#isUsed) return;
    this.#isUsed = false;
    const [objectId] = this.#handles.values();
    this.#inspector.tell('Runtime.callFunctionOn', {
      objectId,
      functionDeclaration: 'function () { this.forget(); }',
      silent: true,
    });
    this.#inspector.tell('Runtime.releaseObjectGroup', { objectGroup: 'stop' });
  }

  async #handle(contextId) {
    if (!this.#handles.has(contextId)) {
      // The first is the main context's, which outlives the others.
      if (contextId !== undefined) await this.#handle(undefined);
      this.#handles.set(
        contextId,
        (await this.#inspector.evaluate(INSTALL, { contextId, returnByValue: false })).objectId,
      );
    }
    return this.#handles.get(contextId);
  }

  async #call(method, given, returnByValue) {
    // An id is made of the isolate, the context and a number.
    const context = given.find((value) => value?.objectId)?.objectId.split('.')[1];
    const objectId = await this.#handle(context && Number(context));
    this.#isUsed = true;
    const functionDeclaration = `function (...given) { return this.${method}(...given); }`;
    const asked = {
      objectId,
      functionDeclaration,
      arguments: given.map(argument),
      returnByValue,
      objectGroup: 'stop',
      silent: true,
    };
    const { result, exceptionDetails } = await this.#inspector.send('Runtime.callFunctionOn', asked);
    if (exceptionDetails) throw new Error(`The value could not be read: ${result.description?.split('\n')[0]}`);
    return result;
  }
}

module.exports = { Reader };
