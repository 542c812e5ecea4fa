import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mergeCookieHeaders } from '../../src/net/http/cookies.ts';

test('a site cookie replaces the caller cookie of the same name', () => {
  assert.equal(mergeCookieHeaders('id=caller;theme=dark; ', 'id=site'), 'theme=dark; id=site');
});

test('preserves duplicate cookie names within one header', () => {
  assert.equal(mergeCookieHeaders('a=1; a=2', 'id=docs; id=root'), 'a=1; a=2; id=docs; id=root');
});

test('returns the other header if one is empty', () => {
  assert.equal(mergeCookieHeaders('a=1;b=2', ''), 'a=1;b=2');
  assert.equal(mergeCookieHeaders('', 'a=1; b=2'), 'a=1; b=2');
});
