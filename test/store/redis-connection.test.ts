import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redis } from 'ioredis';
import { RedisConnection } from '../../src/store/redis/connection.ts';
import { StoreUnavailableError } from '../../src/store/store.ts';
import { startRedis } from '../support/redis.ts';

test('a programming error propagates unchanged, and only a connection failure is an outage', async () => {
  await using server = await startRedis();
  const client = new Redis(server.url);
  const connection = new RedisConnection(client);
  try {
    await assert.rejects(connection.runScript('no-such-script'), TypeError);
    await assert.rejects(
      connection.execute(async () => JSON.parse('{')),
      SyntaxError,
    );
  } finally {
    client.disconnect();
  }
  await assert.rejects(
    connection.execute((redis) => redis.ping()),
    StoreUnavailableError,
  );
});

test('a silent server is an outage, but a blocked event loop is not', async () => {
  await using server = await startRedis();
  const client = new Redis(server.url);
  try {
    await client.ping();
    server.sendSignal('SIGSTOP');
    const reply = new RedisConnection(client).execute((redis) => redis.ping());
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
    server.sendSignal('SIGCONT');
    assert.equal(await reply, 'PONG');

    server.sendSignal('SIGSTOP');
    await assert.rejects(
      new RedisConnection(client, 80).execute((redis) => redis.ping()),
      StoreUnavailableError,
    );
  } finally {
    client.disconnect();
  }
});
