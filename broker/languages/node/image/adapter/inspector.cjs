// A session with the inspector of one thread, in the Chrome DevTools Protocol. Its events are the protocol's, and `closed`.
'use strict';

const { EventEmitter } = require('node:events');
const websocket = require('./websocket.cjs');

class Inspector extends EventEmitter {
  #transport;
  #awaited = new Map();
  #lastId = 0;
  isClosed = false;

  static async dial(url) {
    const inspector = new Inspector();
    inspector.#transport = await websocket.connect(
      url,
      (text) => inspector.#receive(text),
      () => inspector.close(),
    );
    return inspector;
  }

  // A worker thread is reached through the session of the thread that started it.
  worker(sessionId) {
    const worker = new Inspector();
    const listeners = {
      'NodeWorker.receivedMessageFromWorker': (event) =>
        event.sessionId === sessionId && worker.#receive(event.message),
      'NodeWorker.detachedFromWorker': (event) => event.sessionId === sessionId && worker.close(),
      closed: () => worker.close(),
    };
    for (const entry of Object.entries(listeners)) this.setMaxListeners(0).on(...entry);
    worker.#transport = {
      send: (message) => this.tell('NodeWorker.sendMessageToWorker', { sessionId, message }),
      close: () => {
        for (const entry of Object.entries(listeners)) this.off(...entry);
        this.tell('NodeWorker.detach', { sessionId });
      },
    };
    return worker;
  }

  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error('The process has ended.');
      this.#awaited.set(++this.#lastId, { resolve, reject });
      this.#transport.send(JSON.stringify({ id: this.#lastId, method, params }));
    });
  }

  // For a request whose failure changes nothing.
  tell(method, params) {
    return this.send(method, params).catch(() => undefined);
  }

  // Evaluates in the main context unless told otherwise, with `require` at hand, and never stops in it.
  async evaluate(expression, options) {
    const quietly = { includeCommandLineAPI: true, disableBreaks: true, silent: true, returnByValue: true };
    const { result, exceptionDetails } = await this.send('Runtime.evaluate', { expression, ...quietly, ...options });
    if (exceptionDetails) throw new Error(result.description ?? exceptionDetails.text);
    return result;
  }

  async closeWhenAnswered() {
    while (this.#awaited.size && !this.isClosed) await this.tell('Runtime.getIsolateId');
    this.close();
  }

  close() {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#transport.close();
    for (const { reject } of this.#awaited.values()) reject(new Error('The process has ended.'));
    this.emit('closed');
  }

  #receive(text) {
    const { id, method, params, result, error } = JSON.parse(text);
    if (method) return void this.emit(method, params);
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    if (error) awaited?.reject(new Error(error.message));
    else awaited?.resolve(result);
  }
}

module.exports = { Inspector };
