import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sampleText, startSite } from '../support/site.ts';
import { neverRespond, startSharedPool } from './fixture.ts';

const { renderUrl } = await startSharedPool({ maxTabs: 5 });
const emptyList = '<ul id="rows"></ul>';

/** Renders an article with `placeholder`, whose script adds "Late words" when `path` responds. */
async function renderArticle(placeholder, path, route) {
  await using site = await startSite({
    '/': `<!doctype html><main>${`<p>${sampleText}</p>`.repeat(3)}${placeholder}</main>
      <script>fetch('${path}').then(() => document.querySelector('ul').append('Late' + ' words'))</script>`,
    '*': route,
    '/robots.txt': '',
  });
  const result = await renderUrl(`${site.origin}/`, { timeoutMs: 90_000 });
  assert.ok(result.ok, result.failure?.message);
  return { html: result.html, warningCodes: result.warnings?.map(({ code }) => code) ?? [] };
}

const openRequests: [name: string, placeholder: string, path: string, expectedCodes: string[]][] = [
  ['an update endpoint beside an empty list', emptyList, '/api/updates?cursor=5', []],
  ['a long poll that its query identifies', emptyList, '/db/feed?mode=longpoll', []],
  ['a request beside an empty notification list', '<ul id="notification-list"></ul>', '/api/next', []],
  ['an update endpoint beside a spinner', '<div class="spinner"></div>', '/api/updates', ['request_pending']],
];

describe('long polls', { concurrency: 5 }, () => {
  for (const [name, placeholder, path, expectedCodes] of openRequests) {
    test(`${name} gives ${expectedCodes[0] ?? 'no warning'}`, async () => {
      assert.deepEqual((await renderArticle(placeholder, path, neverRespond)).warningCodes, expectedCodes);
    });
  }

  test('a slow update endpoint fills an empty list', async () => {
    const { html } = await renderArticle(emptyList, '/api/updates', { body: '{}', delayMs: 2500 });
    assert.match(html, /Late words/);
  });
});
