import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { failures } from '../../src/core/failure.ts';
import { StoreUnavailableError } from '../../src/store/store.ts';
import { createReaderClient, startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildApiError, startMockLlm } from '../support/mock-llm.ts';
import { startMockSearxng } from '../support/mock-searxng.ts';
import { getFreePort } from '../support/redis.ts';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';

const llm = await startMockLlm();
const searxng = await startMockSearxng(() => ({ status: 500 }));
after(() => Promise.all([llm.close(), searxng.close()]));

let injectedError;
const loggedErrors = [];
const leafmill = await startLeafmill({
  env: { LEAFMILL_ALLOW_NETWORKS: '127.0.0.1/32', ...llm.env, ...searxng.env },
  log: { info() {}, warn() {}, error: ({ err }) => loggedErrors.push(err) },
  wrap: (store) => ({
    ...store,
    tasks: {
      ...store.tasks,
      acquireHostSlot: (...args) =>
        injectedError ? Promise.reject(injectedError) : store.tasks.acquireHostSlot(...args),
    },
  }),
});
const privateSite = await startSite({ '*': buildArticleHtml('Private') }, { host: '127.0.0.2' });
const aiOptOutSite = await startSite({
  '/robots.txt': 'User-agent: *\nContent-Signal: ai-input=no\nAllow: /',
  '*': buildArticleHtml('No'),
});
const site = await startSite({
  '/robots.txt': 'User-agent: Leafmill\nDisallow: /disallowed',
  '/page': buildArticleHtml('Page'),
  '/app': buildAppShellHtml('app.textContent = 1'),
  '/to-disallowed': { status: 302, headers: { location: '/disallowed' } },
  '/to-private': { status: 302, headers: { location: privateSite.origin } },
  '/loop': { status: 302, headers: { location: '/loop' } },
  '/archive.html': { body: Buffer.from('PK\x03\x04\x14\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0', 'latin1') },
  '/empty': '<html><body></body></html>',
  '/hang': { delayMs: 60_000 },
  '/login':
    '<title>Sign in</title><h1>Sign in to continue</h1><form><input name="email"><input type="password"></form>',
  ...Object.fromEntries(
    [401, 403, 410, 429, 451, 500].map((status) => [`/${status}`, { status, body: buildArticleHtml('Error') }]),
  ),
});
after(() => Promise.all([leafmill, site, privateSite, aiOptOutSite].map((server) => server.close())));

const createReadCall = (path, query) => (user) => user.read(path.startsWith('/') ? site.origin + path : path, query);
const createFailingReadCall = (error) => async (user) => {
  injectedError = error;
  return createReadCall('/page')(user).finally(() => (injectedError = undefined));
};

/** Test cases per error code: `[description, sendRequest, expectedMessage?, expectedTargetStatus?]`. */
const casesByCode = {
  invalid_url: [
    ['an unsupported scheme', createReadCall('ftp://mill.example/'), /ftp/],
    ['a URL that is too long', createReadCall(`/${'a'.repeat(9000)}`), /longer/],
    ['a private address', createReadCall(privateSite.origin), /LEAFMILL_ALLOW_NETWORKS/],
    ['a redirect to a private address', createReadCall('/to-private')],
    ['a crawl of a private address', (user) => user.call('POST', '/crawl', { url: privateSite.origin })],
  ],
  invalid_parameter: [
    ['no url', (user) => user.call('GET', '/read'), /^url is missing/],
    ['a timeout out of range', createReadCall('/page', { timeout: 61 }), /^timeout/],
    ['a non-numeric max_chars', createReadCall('/page', { max_chars: 'many' }), /^max_chars/],
    ['an empty offset', createReadCall('/page', { offset: '' }), /^offset/],
    ['an invalid selector', createReadCall('/page', { keep: 'a[' }), /^keep\[0\]/],
    [
      'a URL that is not encoded',
      (user) => user.call('GET', `/read?url=${site.origin}/page?a=1&b=2`),
      /percent-encode/,
    ],
    ['a screenshot with render=never', createReadCall('/page', { render: 'never', screenshot: 'viewport' })],
    [
      'a custom User-Agent header',
      (user) => user.call('POST', '/read', { url: site.origin, headers: { 'User-Agent': 'x' } }),
    ],
    ['malformed JSON', (user) => user.call('POST', '/read', undefined, { body: '{"url"' }), /cannot be read/],
    ['a body that is too large', (user) => user.call('POST', '/read', { url: 'a'.repeat(2e6) }), /larger than/],
    [
      'an unsupported regular expression',
      (user) => user.call('POST', '/crawl', { url: site.origin, include_paths: ['(?=a)'] }),
      /Look-around/,
    ],
    ['too many URLs', (user) => user.call('POST', '/batch', { urls: Array(100_001).fill('a.b') }), /^urls/],
  ],
  invalid_api_key: [
    ['no key', () => createReadCall('/page')(createReaderClient(leafmill.origin, ''))],
    ['an invalid key', (user) => createReadCall('/page')(createReaderClient(leafmill.origin, `${user.key}0`))],
  ],
  insufficient_credits: [
    ['render=always with a balance of 1 credit', createReadCall('/page', { render: 'always' })],
    ['an app shell with a balance of 1 credit', createReadCall('/app'), /needs a browser/],
  ],
  blocked_by_robots: [
    ['a disallowed page', createReadCall('/disallowed')],
    ['a redirect to a disallowed page', createReadCall('/to-disallowed')],
  ],
  blocked_by_site_policy: [['ai-input=no', createReadCall(aiOptOutSite.origin)]],
  not_found: [
    ['an unknown route', (user) => user.call('GET', '/reed')],
    ['an unknown job', (user) => user.call('GET', '/jobs/none')],
    [
      "another account's job",
      async (user) =>
        user.call('DELETE', `/jobs/${await (await leafmill.createUser()).startJob('batch', { urls: ['x y'] })}`),
    ],
  ],
  unsupported_content: [
    ['an archive', createReadCall('/archive.html')],
    ['an empty page', createReadCall('/empty')],
  ],
  concurrency_limit: [
    [
      'a read above the concurrency limit',
      async (user) => {
        await leafmill.store.tasks.admitTask({
          token: 'other',
          account: user.name,
          keyId: '',
          reservedCredits: 0,
          leaseMs: 60_000,
        });
        return createReadCall('/page')(user).finally(() => leafmill.store.tasks.completeTask('other', { credits: 0 }));
      },
    ],
  ],
  internal_error: [
    [
      'an unexpected exception',
      createFailingReadCall(new TypeError('a secret detail')),
      /^Leafmill failed with an unexpected error\. The cause is in its log\.$/,
    ],
  ],
  target_refused: [
    ...[401, 403, 429, 451].map((status) => [`HTTP ${status}`, createReadCall(`/${status}`), /refused/, status]),
    ['a login wall', createReadCall('/login'), /login/, 200],
  ],
  fetch_failed: [
    ...[404, 410, 500].map((status) => [`HTTP ${status}`, createReadCall(`/${status}`), /HTTP/, status]),
    ['a redirect loop', createReadCall('/loop'), /loop/],
    ['a closed port', async (user) => user.read(`http://127.0.0.1:${await getFreePort()}/`)],
  ],
  llm_failed: [
    [
      'a model that rejects the request',
      (user) => {
        llm.replies.push(buildApiError(400, 'Bad request'));
        return user.call('POST', '/read', { url: `${site.origin}/page`, json: { prompt: 'The title' } });
      },
    ],
  ],
  search_failed: [['a search engine error', (user) => user.call('POST', '/search', { query: 'rye' })]],
  overloaded: [
    ['an unavailable store', createFailingReadCall(new StoreUnavailableError('Redis is not answering.')), /Redis/],
  ],
  fetch_timeout: [['an unresponsive site', createReadCall('/hang', { timeout: 1 }), /fetching/]],
};

for (const [code, { status }] of Object.entries(failures)) {
  for (const [description, sendRequest, expectedMessage = /./, expectedTargetStatus] of casesByCode[code]) {
    test(`${description} returns ${status} ${code} and costs no credits`, async () => {
      const user = await leafmill.createUser({ credits: 1, concurrency: 1 });
      const response = await sendRequest(user);
      assert.deepEqual([response.status, response.body.error.code], [status, code]);
      assert.match(response.body.error.message, expectedMessage);
      if (expectedTargetStatus) assert.equal(response.body.error.target_status, expectedTargetStatus);
      if (code === 'overloaded') assert.equal(response.headers.get('retry-after'), '1');
      assert.partialDeepStrictEqual(await user.getAccount(), { credits: 1, held: 0, running: 0 });
      // Blocked URLs are never requested, and only an internal error is logged.
      assert.deepEqual(
        [site.countRequests('/disallowed'), privateSite.requests.length, aiOptOutSite.countRequests('/')],
        [0, 0, 0],
      );
      const expectedErrors = code === 'internal_error' ? ['TypeError: a secret detail'] : [];
      assert.deepEqual(loggedErrors.splice(0).map(String), expectedErrors);
    });
  }
}

test('a revoked key is rejected immediately', async () => {
  const user = await leafmill.createUser();
  const [{ id }] = await leafmill.store.accounts.listKeys(user.name);
  await leafmill.store.accounts.revokeKey(user.name, id);
  assert.equal((await user.call('GET', '/account')).status, 401);
});

test('an unclaimed render times out, reports the stage and costs no credits', async () => {
  const user = await leafmill.createUser({ credits: 2 });
  const { body } = await createReadCall('/app', { timeout: 3 })(user);
  assert.match(body.error.message, /waiting for a free browser/);
  await waitUntil(async () => (await user.getAccount()).credits === 2);
});
