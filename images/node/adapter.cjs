// adapter.cjs SOCKET: js-debug's server, with a thread that stands by as the first process's watchdog.
// js-debug would start another Node for that, while the program waits. preload.cjs sends the order here instead.
'use strict';

const fs = require('node:fs');
const { Worker, isMainThread, workerData } = require('node:worker_threads');

function standBy(doorbell) {
  for (const name of ['crypto', 'dns', 'http', 'https', 'tls', 'zlib']) require(name);
  const server = require('node:net').createServer((connection) => {
    connection.destroy();
    server.close();
    const { file, env } = JSON.parse(fs.readFileSync(`${doorbell}.order`, 'utf8'));
    Object.assign(process.env, env);
    require(file);
  });
  server.listen(doorbell);
}

if (isMainThread) {
  new Worker(__filename, { workerData: `${process.argv[2]}.watchdog` }).on('error', console.error).unref();
  require('./js-debug/src/dapDebugServer.js');
} else {
  standBy(workerData);
}
