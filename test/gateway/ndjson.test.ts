import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { startLeafmill } from '../support/leafmill.ts';
import { startSite } from '../support/site.ts';

test('a result with Unicode line separators is one line of the NDJSON stream', async () => {
  const content = 'one\u2028two\u2029three\u0085four';
  await using site = await startSite({
    '/': { headers: { 'content-type': 'text/plain; charset=utf-8' }, body: content },
  });
  await using leafmill = await startLeafmill();
  const user = await leafmill.createUser();
  const id = await user.startJob('batch', { urls: [site.origin] });
  const { body } = await user.call('GET', `/jobs/${id}`, undefined, { headers: { accept: 'application/x-ndjson' } });
  const values = await Array.fromAsync(createInterface(Readable.from([body])), (line) => JSON.parse(line));
  assert.deepEqual(
    values.flatMap((value) => value.content ?? []),
    [content],
  );
});
