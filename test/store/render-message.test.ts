import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serialize } from 'node:v8';
import { Keyring } from '../../src/core/keyring.ts';
import { decodeRenderMessage, encodeRenderMessage } from '../../src/pipeline/render-message.ts';

const keyring = new Keyring('secret');
const body = Buffer.from('<p>A paragraph.</p>'.repeat(10_000));

for (const [encoding, headers] of Object.entries({ plaintext: {}, encrypted: { cookie: 'session=1' } })) {
  const fields = { request: { document: { body }, headers, options: {} }, timeoutMs: 1000 };
  const message = { ...fields, blobPrefix: 'job-1' };

  test(`a render message is compressed (${encoding})`, () => {
    const payload = encodeRenderMessage(message, keyring);
    assert.ok(payload.length < body.length / 100);
    assert.deepEqual(decodeRenderMessage(payload, keyring), message);
  });

  test(`a format 1 render message is decoded (${encoding})`, () => {
    const bytes = serialize({ ...fields, folder: 'job-1' });
    const parts = encoding === 'encrypted' ? [Buffer.of(1), keyring.encryptBytes(bytes)] : [Buffer.of(0), bytes];
    assert.deepEqual(decodeRenderMessage(Buffer.concat(parts), keyring), message);
  });
}
