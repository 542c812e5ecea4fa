import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { TLSSocket } from 'node:tls';
import { Worker } from 'node:worker_threads';
import { createCertificate, createTestClient } from './servers.ts';

const serverSource = `
  const { parentPort, workerData } = require('node:worker_threads');
  const server = require('node:https').createServer(workerData, (request, response) => response.end('ok'));
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));`;

test('a new HTTPS connection succeeds when the ServerHello arrives while the event loop is blocked', async (t) => {
  const keyPair = await createCertificate(['127.0.0.1']);
  await using server = new Worker(serverSource, { eval: true, workerData: keyPair });
  const [port] = await once(server, 'message');
  const startHandshake = TLSSocket.prototype._start;
  t.mock.method(TLSSocket.prototype, '_start', function () {
    startHandshake.call(this);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  });

  for (let attempt = 0; attempt < 5; attempt++) {
    using client = createTestClient({ extraCertificates: keyPair.cert });
    const response = await client.get(`https://127.0.0.1:${port}/`);
    assert.equal(response.status, 200, response.failure?.message);
  }
});
