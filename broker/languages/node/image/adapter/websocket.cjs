// As much of a WebSocket client as Node's inspector needs: whole text frames. Node's own client is slow to load.
'use strict';

const net = require('node:net');

const FINAL_TEXT = 0x81;
const CLOSE = 0x08;
const MASKED = 0x80;

function frame(text) {
  const size = Buffer.byteLength(text);
  // The mask, which follows the size, is left as zeros.
  const head = Buffer.alloc(size < 126 ? 6 : size < 65536 ? 8 : 14);
  head[0] = FINAL_TEXT;
  head[1] = MASKED | (size < 126 ? size : size < 65536 ? 126 : 127);
  if (head.length === 8) head.writeUInt16BE(size, 2);
  if (head.length === 14) head.writeBigUInt64BE(BigInt(size), 2);
  return Buffer.concat([head, Buffer.from(text)]);
}

// Where the payload of the first frame lies. With too few bytes to tell, `end` is beyond them.
function extent(data) {
  const short = data[1] & 0x7f;
  const start = short < 126 ? 2 : short === 126 ? 4 : 10;
  if (data.length < start) return { start, end: start };
  return {
    start,
    end: start + (start === 2 ? short : start === 4 ? data.readUInt16BE(2) : Number(data.readBigUInt64BE(2))),
  };
}

// Resolves with `send` and `close`.
function connect(address, onMessage, onClose) {
  const { hostname, port, host, pathname } = new URL(address);
  const socket = net.connect({ host: hostname.replace(/[[\]]/g, ''), port, noDelay: true });
  const upgrade = ['Connection: Upgrade', 'Upgrade: websocket', `Sec-WebSocket-Key: ${btoa('debug-broker-key')}`];
  socket.write(
    [`GET ${pathname} HTTP/1.1`, `Host: ${host}`, ...upgrade, 'Sec-WebSocket-Version: 13', '', ''].join('\r\n'),
  );
  let chunks = [];
  let missing = 0;
  let isOpen = false;
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('close', () => (isOpen ? onClose() : reject(new Error('The inspector hung up.'))));
    socket.on('data', (chunk) => {
      chunks.push(chunk);
      if ((missing -= chunk.length) > 0) return;
      let data = Buffer.concat(chunks);
      if (!isOpen) {
        const gap = data.indexOf('\r\n\r\n');
        if (gap < 0) return;
        if (!data.toString('latin1', 0, gap).startsWith('HTTP/1.1 101')) return void socket.destroy();
        isOpen = true;
        data = data.subarray(gap + 4);
        resolve({ send: (text) => socket.write(frame(text)), close: () => socket.destroy() });
      }
      for (;;) {
        const { start, end } = extent(data);
        if ((missing = end - data.length) > 0) break;
        if ((data[0] & 0x0f) === CLOSE) return void socket.destroy();
        onMessage(data.toString('utf8', start, end));
        data = data.subarray(end);
      }
      chunks = [data];
    });
  });
}

module.exports = { connect };
