import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ExtractPool } from '../../src/extract/pools/thread-pool.ts';
import { createExtractInput, buildParagraphs } from './fixture.ts';

const neverAbortedSignal = new AbortController().signal;
const smallInput = createExtractInput('<h1>Rye</h1>');
/** Creates an input whose `remove` selector would take years to match. */
const createSlowInput = (padding = '') =>
  createExtractInput(`${'<p>a</p>'.repeat(3000)}${padding}`, { options: { remove: [`b${' ~ p'.repeat(8)}`] } });

function createPool(t, options) {
  const pool = new ExtractPool({ threads: 1, ...options });
  t.after(() => pool.close());
  return pool;
}

test('extracts on a worker thread without detaching the input buffer', async (t) => {
  const body = new TextEncoder().encode('<h1>Rye</h1>');
  const result = await createPool(t).extract({ ...smallInput, body }, neverAbortedSignal);
  assert.equal(result.content.markdown, '# Rye');
  assert.equal(body.length, 12);
});

test('a timeout fails only the affected page', async (t) => {
  const pool = createPool(t);
  const [slowResult, nextResult] = await Promise.all([
    pool.extract(createSlowInput(), AbortSignal.timeout(500)),
    pool.extract(smallInput, neverAbortedSignal),
  ]);
  assert.deepEqual(slowResult.failure, { code: 'fetch_timeout', message: 'Timed out while extracting the content.' });
  assert.ok(nextResult.ok);
});

test('an out-of-memory error fails only the affected page', async (t) => {
  const pool = createPool(t, { memoryMb: 48 });
  const [outOfMemoryResult, nextResult] = await Promise.all([
    pool.extract(createExtractInput('<p>a'.repeat(500_000)), neverAbortedSignal),
    pool.extract(smallInput, neverAbortedSignal),
  ]);
  assert.equal(outOfMemoryResult.failure.code, 'unsupported_content');
  assert.ok(nextResult.ok);
});

test('a thread startup error rejects the read with its cause and does not crash the process', async (t) => {
  const pool = createPool(t, { memoryMb: 6 });
  await assert.rejects(
    async () => {
      for (let attempt = 0; attempt < 60; attempt++) await pool.extract(smallInput, AbortSignal.timeout(1000));
    },
    (error) => error.cause.code === 'ERR_WORKER_OUT_OF_MEMORY',
  );
});

test('a large page does not block a small page', async (t) => {
  const pool = createPool(t);
  const controller = new AbortController();
  const largeResult = pool.extract(createSlowInput(buildParagraphs(12_000)), controller.signal);
  assert.ok((await pool.extract(smallInput, neverAbortedSignal)).ok);
  controller.abort();
  assert.equal((await largeResult).failure.code, 'fetch_timeout');
});

test("a large page does not wait behind another account's backlog", async (t) => {
  const pool = createPool(t);
  const largeInput = createExtractInput(`<h1>Rye</h1><!--${' '.repeat(2 ** 21)}-->`);
  let completedAccounts = '';
  await Promise.all(
    ['a', 'a', 'a', 'b'].map(async (account) => {
      if ((await pool.extract({ ...largeInput, account }, neverAbortedSignal)).ok) completedAccounts += account;
    }),
  );
  assert.equal(completedAccounts, 'abaa');
});

test('a full queue fails further pages with overloaded', async (t) => {
  const pool = createPool(t, { maxQueue: 2 });
  const results = await Promise.all(Array.from({ length: 6 }, () => pool.extract(smallInput, neverAbortedSignal)));
  assert.ok(results[0].ok);
  assert.equal(results[5].failure.code, 'overloaded');
});

test('close() fails pending and later reads with overloaded', async (t) => {
  const pool = createPool(t);
  const pendingResult = pool.extract(createSlowInput(), neverAbortedSignal);
  await pool.close();
  for (const result of [await pendingResult, await pool.extract(smallInput, neverAbortedSignal)])
    assert.equal(result.failure.code, 'overloaded');
});
