import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { RobotsPolicy } from '../../src/net/robots/policy.ts';
import { startSite } from '../support/site.ts';
import { neverAbortedSignal, createTestClient } from './servers.ts';

async function startRobotsFixture(route, options = {}) {
  const site = await startSite({ '/robots.txt': Buffer.isBuffer(route) ? { body: route } : route });
  const client = createTestClient(options);
  const policy = new RobotsPolicy(client);
  const checkPath = (path, signal = neverAbortedSignal) => policy.checkUrl(new URL(site.origin + path), signal);
  const dispose = async () => {
    client.close();
    await site.close();
  };
  return { site, checkPath, [Symbol.asyncDispose]: dispose };
}

/** Asserts that `file` blocks `blockedPaths` with `code` and allows `allowedPaths`. Both are space-separated lists. */
async function expectRules(file, blockedPaths, allowedPaths, code = 'blocked_by_robots') {
  await using fixture = await startRobotsFixture(file);
  for (const [paths, expected] of [
    [blockedPaths, code],
    [allowedPaths, undefined],
  ]) {
    for (const path of paths.match(/\S+/g) ?? []) {
      assert.equal(
        (await fixture.checkPath(path)).failure?.code,
        expected,
        `${path} under ${String(file).slice(0, 99)}`,
      );
    }
  }
}

test('the longest matching rule applies, and Allow takes precedence at equal length', () =>
  expectRules(
    'User-agent: *\nDisallow: /a\nAllow: /a/open\nDisallow: /b\nAllow: /b\nDisallow: /*.pdf$\nDisallow:',
    '/a /ab /a/x /c/d.pdf /c.pdf#page',
    '/ /A /a/open/1 /b /d.pdf?x /d.pdfs',
  ));

test('rules match URLs regardless of percent-encoding', async () => {
  for (const [rule, blockedPaths, allowedPaths] of [
    ['/private', '/%70rivate /priv%61te/x', '/%2570rivate'],
    ['/%7Eann', '/~ann /%7eann', '/ann'],
    ['/a%2Ab', '/a*b /a%2ab', '/axb'],
    ['/a%24', '/a$ /a$b', '/a'],
    ['/a$b', '/a$b', '/a'],
    ['/*?f[0]=|', '/s?f[0]=| /s?f%5B0%5D=%7C', '/s?f0='],
    ["/s?q='", "/s?q='x", '/s?q=x'],
    ['/*?', '/x? /x?y', '/x /x%3F'],
    ['/café/🌿', '/café/🌿 /caf%c3%a9/%F0%9F%8C%BF', '/cafe'],
    ['/a b', '/a%20b', '/a'],
    ['/a/b', '/a/b', '/a%2Fb'],
    ['/go?to=https://x', '/go?to=https://x /go?to=https%3A%2F%2Fx', '/go'],
    ['/', '/ /x', '/robots.txt'],
  ]) {
    await expectRules(`User-agent: *\nDisallow: ${rule}`, blockedPaths, allowedPaths);
  }
});

test('groups for the product token override the * group', async () => {
  const otherGroups = '\nDisallow: /a\n\nUser-agent: *\nDisallow: /\n\nUser-agent: leafmill\nDisallow: /b';
  for (const userAgent of ['Leafmill', 'LEAFMILL/1.0', 'Other\nUser-agent: Leafmill', 'Other, Leafmill']) {
    await expectRules(`User-agent: ${userAgent}${otherGroups}`, '/a /b', '/c');
  }
  await expectRules('User-agent: *\nDisallow: /\nUser-agent: Leafmill\nDisallow:', '', '/a');
  await expectRules('Disallow: /\nUser-agent: Leafmill-News\nUser-agent: Mozilla\nDisallow: /', '', '/a');
});

test('Content-Signal or Crawl-delay between User-agent lines splits the group only before a blank line', async () => {
  for (const line of ['Content-Signal: ai-train=no', 'Crawl-delay: 1']) {
    await expectRules(`User-agent: *\n${line}\nUser-agent: Other\nDisallow: /`, '/a', '');
    await expectRules(`User-agent: *\n${line}\n\nUser-agent: Other\nDisallow: /`, '', '/a');
  }
});

test('parses byte order marks, UTF-16, CR line endings, comments and missing colons', async () => {
  const file = '\ufeffUSER-AGENT : * # all\r\n\r\n  disallow:/é # not this\r\n';
  const utf16 = Buffer.from(file, 'utf16le');
  const variants = [file.replaceAll('\r\n', '\r'), 'User-agent *\nDisallow /é', utf16, Buffer.from(utf16).swap16()];
  for (const variant of [file, ...variants]) await expectRules(variant, '/é', '/e');
});

test('applies Content-Signal by group and path', async () => {
  const expectSignals = (file, blockedPaths, allowedPaths) =>
    expectRules(file, blockedPaths, allowedPaths, 'blocked_by_site_policy');
  await expectSignals('User-agent: *\nContent-Signal: search=yes, AI-Input = No\nAllow: /', '/ /a', '');
  await expectSignals('Content-Signal: ai-input=no', '/a', '');
  await expectSignals('# ai-input=no\nUser-agent: *\nContent-Signal: ai-train=no, ai-input=yes', '', '/a');
  await expectSignals('User-agent: Other\nContent-Signal: ai-input=no\nAllow: /\nUser-agent: *\nAllow: /', '', '/a');
  await expectSignals(
    'User-agent: *\nContent-Signal: /blog/ ai-input=no\nContent-Signal: /blog/free ai-input=yes',
    '/blog/1',
    '/ /blog/free',
  );
});

test('returns the crawl delay and the sitemap URLs', async () => {
  for (const [delay, expectedDelayMs] of [
    ['0.5', 500],
    ['120', 120_000],
    ['1e99', 3_600_000],
    ['-3', 0],
    ['soon', 0],
  ]) {
    const sitemapLines = 'Sitemap: /map.xml\nSitemap: ftp://x/y\nsitemap: https://cdn.example/m.xml';
    await using fixture = await startRobotsFixture(`User-agent: *\nCrawl-delay: ${delay}\n${sitemapLines}`);
    const sitemaps = [`${fixture.site.origin}/map.xml`, 'https://cdn.example/m.xml'];
    assert.deepEqual(await fixture.checkPath('/'), { ok: true, crawlDelayMs: expectedDelayMs, sitemaps });
  }
});

test('parses only the complete lines in the first 500 KiB', () => {
  const prefix = 'User-agent: *\nDisallow: /early\n#'.padEnd(500 * 1024 - 12, '-');
  return expectRules(`${prefix}\nDisallow: /cut\nDisallow: /late\n`, '/early', '/cut /late');
});

test('matches 9,000 wildcard rules, and blocks a URL that exceeds the comparison limit', async () => {
  const rules = Array.from({ length: 9000 }, (_, index) => `Disallow: /*/shelf-${index}/*?sort=`).join('\n');
  await expectRules(`User-agent: *\n${rules}`, '/a/shelf-8999/b?sort=1', `/a/shelf-1/${'b'.repeat(1000)}`);
  await using fixture = await startRobotsFixture(`User-agent: *\nDisallow: /${'*a'.repeat(4000)}$`);
  assert.match((await fixture.checkPath(`/${'a'.repeat(8000)}b`)).failure.message, /too many wildcard rules/);
});

test('a 4xx status, an HTML page or a redirect loop allows all paths', async () => {
  const redirectLoop = { status: 302, headers: { location: '/robots.txt' } };
  for (const route of [
    { status: 404 },
    { status: 403, body: 'User-agent: *\nDisallow: /' },
    '<html>Hi</html>',
    redirectLoop,
  ]) {
    await expectRules(route, '', '/a');
  }
});

test('a redirected robots.txt applies to the requested origin', async () => {
  await using otherSite = await startSite({ '/rules': 'User-agent: *\nDisallow: /a' });
  await expectRules({ status: 301, headers: { location: `${otherSite.origin}/rules` } }, '/a', '/b');
});

test('a 5xx status or a connection error fails the check, and is cached for less than 300 ms', async () => {
  for (const route of [{ status: 503 }, (request, response) => response.destroy()]) {
    await using fixture = await startRobotsFixture(route);
    const { failure } = await fixture.checkPath('/a');
    assert.deepEqual([failure.code, failure.permanent], ['fetch_failed', undefined]);
    assert.match(failure.message, /robots\.txt/);
    fixture.site.routes['/robots.txt'] = '';
    await sleep(300);
    assert.ok((await fixture.checkPath('/a')).ok);
  }
});

test('a blocked address fails with invalid_url', async () => {
  await using fixture = await startRobotsFixture('', { allow: [] });
  assert.equal((await fixture.checkPath('/a')).failure.code, 'invalid_url');
  assert.equal(fixture.site.requests.length, 0);
});

test('concurrent checks share one request, which continues if one caller aborts', async () => {
  await using fixture = await startRobotsFixture({ body: 'User-agent: *\nDisallow: /b', delayMs: 50 });
  const abortController = new AbortController();
  const checks = [fixture.checkPath('/a', abortController.signal), fixture.checkPath('/a'), fixture.checkPath('/b')];
  abortController.abort();
  const codes = (await Promise.all(checks)).map(({ failure }) => failure?.code);
  assert.deepEqual(codes, ['fetch_timeout', undefined, 'blocked_by_robots']);
  await fixture.checkPath('/c');
  assert.equal(fixture.site.requests.length, 1);
});
