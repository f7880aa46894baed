// One DAP connection with the broker.
'use strict';

class Dap {
  #socket;
  #seq = 0;
  #buffer = Buffer.alloc(0);
  #awaited = new Map();
  // Its methods are named as the requests that they answer.
  handlers = {};

  constructor(socket) {
    this.#socket = socket;
    socket.on('data', (data) => this.#receive(data)).on('error', () => {});
  }

  onClose(listener) {
    this.#socket.on('close', listener);
  }

  event(event, body = {}) {
    this.#send({ type: 'event', event, body });
  }

  // Resolves with the whole response.
  request(command, parameters) {
    this.#send({ type: 'request', command, arguments: parameters });
    return new Promise((resolve) => this.#awaited.set(this.#seq, resolve));
  }

  #send(message) {
    // Half of a surrogate pair is valid in JavaScript, and not in the UTF-8 that the broker stores.
    const mend = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value);
    const json = JSON.stringify({ seq: ++this.#seq, ...message }, mend);
    this.#socket.write(`Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`);
  }

  #receive(data) {
    this.#buffer = Buffer.concat([this.#buffer, data]);
    for (let gap; (gap = this.#buffer.indexOf('\r\n\r\n')) >= 0; ) {
      const end = gap + 4 + Number(/\d+/.exec(this.#buffer.toString('latin1', 0, gap)));
      if (this.#buffer.length < end) return;
      const message = JSON.parse(this.#buffer.toString('utf8', gap + 4, end));
      this.#buffer = this.#buffer.subarray(end);
      if (message.type === 'request') this.#answer(message);
      else this.#awaited.get(message.request_seq)?.(message);
    }
  }

  async #answer({ seq, command, arguments: parameters }) {
    const response = { type: 'response', request_seq: seq, command };
    try {
      if (!this.handlers[command]) throw new Error(`This connection does not take ${command}.`);
      this.#send({ ...response, success: true, body: (await this.handlers[command](parameters ?? {})) ?? {} });
    } catch (error) {
      this.#send({ ...response, success: false, message: error.message });
    }
  }
}

module.exports = { Dap };
