import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createFailure } from '../../src/core/failure.ts';
import { Navigation } from '../../src/net/http/fetch.ts';
import { classifyHttpStatus } from '../../src/net/http/status.ts';
import { startSite } from '../support/site.ts';
import { neverAbortedSignal, createTestClient, getBodyText } from './servers.ts';

const redirectTo = (location, headers = {}) => ({ status: 302, headers: { location, ...headers } });

/** Navigates to `url`, and returns the final document or failure with `requestUrls`. A body `go:URL` is a meta refresh. */
async function fetchDocument(url, { headers = {}, checkUrl = (_url) => undefined } = {}) {
  using client = createTestClient();
  const navigation = new Navigation(client, new URL(url), headers);
  const requestUrls = [];
  for (;;) {
    requestUrls.push(navigation.url.href);
    const response = checkUrl(navigation.url) ?? (await navigation.sendRequest({ signal: neverAbortedSignal }));
    if (!response.ok) return { ...response, requestUrls };
    const { document } = response;
    if (!document) continue;
    if (!getBodyText(document).startsWith('go:')) return { ...document, requestUrls };
    const redirect = navigation.followRedirect(getBodyText(document).slice(3), document.status);
    if (!redirect.ok) return { ...redirect, requestUrls };
  }
}

test('follows every kind of redirect with one cookie jar, and exposes each URL before its request', async () => {
  await using site = await startSite({
    '/a': redirectTo('b', {
      'set-cookie': ['one=1; HttpOnly; SameSite=Lax', 'gone=1; Max-Age=0', 'far=1; Domain=example.com'],
    }),
    '/b': { headers: { refresh: "0; URL='/c'" } },
    '/c': { headers: { 'set-cookie': 'two=2; Path=/d' }, body: 'go:/d' },
    '/d': 'end',
  });
  const document = await fetchDocument(`${site.origin}/a#top`);
  assert.equal(getBodyText(document), 'end');
  assert.deepEqual(
    document.requestUrls,
    ['/a#top', '/b#top', '/c', '/d'].map((path) => site.origin + path),
  );
  assert.equal(site.requests[3].headers.cookie, 'two=2; one=1');
  assert.deepEqual(document.cookies, [
    { name: 'one', value: '1', domain: '127.0.0.1', path: '/', secure: false, httpOnly: true, sameSite: 'Lax' },
    { name: 'two', value: '2', domain: '127.0.0.1', path: '/d', secure: false, httpOnly: false },
  ]);
});

test("a Location's expectedHeaders fragment wins, and its bytes reach the site unchanged", async () => {
  await using site = await startSite({
    '/utf8': redirectTo(Buffer.from('/café?q=é#new').toString('latin1')),
    '/latin1': redirectTo('/caf\xe9'),
    '*': 'end',
  });
  assert.equal((await fetchDocument(`${site.origin}/utf8#old`)).url, `${site.origin}/caf%C3%A9?q=%C3%A9#new`);
  assert.equal((await fetchDocument(`${site.origin}/latin1`)).url, `${site.origin}/caf%E9`);
});

test('a page that reloads itself, refreshes after a long delay or opens an app is the document', async () => {
  for (const refresh of ['30', '1.5', '0; url=/', '60; url=/later', '0; url=app://open']) {
    await using site = await startSite({ '/': { headers: { refresh }, body: 'here' } });
    assert.equal(getBodyText(await fetchDocument(site.origin)), 'here', refresh);
  }
});

test('a 5 s refresh redirects from a stub, and not from a full page', async () => {
  const headers = { refresh: '5; url=/next' };
  await using site = await startSite({
    '/stub': { headers },
    '/full': { headers, body: 'a'.repeat(3000) },
    '/next': 'end',
  });
  assert.equal((await fetchDocument(`${site.origin}/stub`)).url, `${site.origin}/next`);
  assert.equal((await fetchDocument(`${site.origin}/full`)).url, `${site.origin}/full`);
});

test('ten redirects succeed; more, a loop or a missing Location fail permanently', async () => {
  await using site = await startSite({
    '/0': 'end',
    '/x': redirectTo('/y'),
    '/y': 'go:/x',
    '/nowhere': { status: 302 },
  });
  for (let index = 1; index <= 11; index++) site.routes[`/${index}`] = redirectTo(`/${index - 1}`);
  assert.equal(getBodyText(await fetchDocument(`${site.origin}/10`)), 'end');
  for (const [path, cause] of [
    ['/11', /more than 10/],
    ['/x', /loop/],
    ['/nowhere', /no Location header/],
  ]) {
    const { failure } = await fetchDocument(site.origin + path);
    assert.match(failure.message, cause);
    assert.deepEqual([failure.code, failure.permanent], ['fetch_failed', true]);
  }
  assert.equal(site.countRequests('/x'), 1);
});

test('a redirect to the same URL that sets a cookie is not a loop', async () => {
  await using site = await startSite({
    '/': (req, res) =>
      req.headers.cookie.includes('id=new')
        ? res.end(req.headers.cookie)
        : res.writeHead(302, { location: '/', 'set-cookie': 'id=new' }).end(),
  });
  assert.equal(
    getBodyText(await fetchDocument(site.origin, { headers: { cookie: 'id=old; mine=1' } })),
    'mine=1; id=new',
  );
});

test("the caller's headers and password go redirectTo the first origin alone, on every index", async () => {
  await using home = await startSite({ '/back': 'end' });
  await using other = await startSite({ '/': redirectTo(`${home.origin}/back`) });
  home.routes['/'] = redirectTo(other.origin);
  const result = await fetchDocument(home.origin.replace('//', '//ann:secret@'), {
    headers: { 'x-key': 'k', cookie: 'a=1' },
  });
  const getCallerHeaders = ({ headers }) => [headers.authorization, headers['x-key'], headers.cookie];
  const expectedHeaders = [`Basic ${btoa('ann:secret')}`, 'k', 'a=1'];
  assert.deepEqual(home.requests.map(getCallerHeaders), [expectedHeaders, expectedHeaders]);
  assert.deepEqual(other.requests.map(getCallerHeaders), [[undefined, undefined, undefined]]);
  assert.doesNotMatch(JSON.stringify(result), /secret/);
});

test('a redirect bypasses neither the address guard, the scheme check nor a check before each request', async () => {
  await using inner = await startSite({ '*': 'private' });
  await using site = await startSite({ '/file': redirectTo('file:///etc/hosts'), '/on': redirectTo(inner.origin) });
  assert.match((await fetchDocument(`${site.origin}/file`)).failure.message, /redirects .* not file:/);
  const checkUrl = (url) => (url.origin === inner.origin ? createFailure('blocked_by_robots', 'No.') : undefined);
  assert.equal((await fetchDocument(`${site.origin}/on`, { checkUrl })).failure.code, 'blocked_by_robots');
  site.routes['/in'] = redirectTo(inner.origin.replace('127.0.0.1', '0.0.0.0'));
  assert.equal((await fetchDocument(`${site.origin}/in`)).failure.code, 'invalid_url');
  assert.equal(inner.requests.length, 0);
});

test('the body of a redirect or an error cannot delay or hide its status', async () => {
  await using site = await startSite({
    '/': (req, res) => res.writeHead(301, { location: '/refused' }).write('never ends'),
    '/refused': { status: 429, headers: { 'content-encoding': 'gzip', 'retry-after': '7' }, body: 'not gzip' },
  });
  const { failure } = await fetchDocument(site.origin);
  assert.deepEqual([failure.code, failure.targetStatus, failure.retryAfterMs], ['target_refused', 429, 7000]);
});

test('statuses and challenge headers become failures', () => {
  const classifyStatus = (status, headers = {}) => {
    const failure = classifyHttpStatus(status, headers)?.failure;
    return failure && [failure.code, failure.targetStatus, failure.permanent ?? false].join();
  };
  for (const status of [200, 204, 304]) assert.equal(classifyStatus(status), undefined);
  for (const status of [401, 403, 429, 451]) assert.equal(classifyStatus(status), `target_refused,${status},false`);
  for (const status of [400, 404, 410, 999]) assert.equal(classifyStatus(status), `fetch_failed,${status},true`);
  for (const status of [408, 500, 503]) assert.equal(classifyStatus(status), `fetch_failed,${status},false`);
  assert.equal(classifyStatus(200, { 'cf-mitigated': 'challenge' }), 'target_refused,200,true');
  assert.equal(classifyStatus(202, { 'x-amzn-waf-action': 'challenge' }), 'target_refused,202,true');
});

test("Retry-After is read as seconds, or as a date on the site's clock", () => {
  const date = 'Mon, 01 Jan 2024 10:00:00 GMT';
  const getRetryAfterMs = (value) => classifyHttpStatus(503, { 'retry-after': value, date }).failure.retryAfterMs;
  const values = [
    '120',
    'Mon, 01 Jan 2024 10:00:30 GMT',
    'Mon, 01 Jan 2024 09:00:00 GMT',
    '9'.repeat(400),
    '-5',
    'soon',
  ];
  assert.deepEqual(values.map(getRetryAfterMs), [120_000, 30_000, 0, 86_400_000, undefined, undefined]);
});
