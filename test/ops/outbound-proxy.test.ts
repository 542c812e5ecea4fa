import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createCertificate, listenOnLoopback } from '../net/servers.ts';
import { spawnChild } from '../support/children.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { getFreePort } from '../support/redis.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const stack = new AsyncDisposableStack();
after(() => stack.disposeAsync());
const tempDirectory = stack.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-proxy-'))).path;

// Create a private CA and a server certificate that it signs.
const issueCertificate = (name, extraArgs) => {
  const args = `req -x509 -newkey rsa:2048 -noenc -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${extraArgs}`;
  execFileSync('openssl', args.trim().split(' '), { cwd: tempDirectory, stdio: 'pipe' });
  return {
    key: readFileSync(join(tempDirectory, `${name}.key`)),
    cert: readFileSync(join(tempDirectory, `${name}.pem`)),
  };
};
issueCertificate('ca', '');
const siteCertificate = issueCertificate(
  'site',
  '-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE',
);

// Tinyproxy binds outgoing connections to `proxyAddress`, so a site can distinguish proxied from direct connections.
const proxyAddress = '127.0.0.9';
const proxyPort = await getFreePort();
writeFileSync(
  join(tempDirectory, 'proxy.conf'),
  `Listen 127.0.0.1\nPort ${proxyPort}\nBind ${proxyAddress}\nBasicAuth op secret\nTimeout 60\n`,
);
const proxy = spawnChild('tinyproxy', ['-d', '-c', join(tempDirectory, 'proxy.conf')]);
stack.defer(() => proxy.kill('SIGKILL'));
let proxyLog = '';
proxy.stdout.on('data', (chunk) => {
  proxyLog += chunk;
});
await waitUntil(() => proxyLog.includes('Accepting connections'));

const blockedSite = stack.use(await startSite({ '*': 'Private' }, { host: '127.0.0.2' }));
const untrustedSite = stack.use(
  await listenOnLoopback(
    createServer(await createCertificate(['localhost']), (_req, res) => res.end(buildArticleHtml('Untrusted'))),
  ),
);
const buildFetchScript = (url) =>
  `fetch('${url}', { mode: 'no-cors' }).then(() => 'reached', () => 'refused').then((outcome) => (app.innerHTML = '<p>${sampleText} ' + outcome))`;
const httpSite = stack.use(
  await startSite({
    '/': buildArticleHtml('Mill'),
    '/app': buildAppShellHtml(`fetch('/text').then((r) => r.text()).then((text) => (app.innerHTML = text))`),
    '/text': `<p>${sampleText}</p>`,
    '/redirect-blocked': { status: 302, headers: { location: blockedSite.origin } },
    '/fetch-blocked': buildAppShellHtml(buildFetchScript(blockedSite.origin)),
    '/navigate-blocked': buildAppShellHtml(`location = '${blockedSite.origin}'`),
    '/fetch-untrusted': buildAppShellHtml(buildFetchScript(`https://localhost:${untrustedSite.port}`)),
  }),
);
const httpsSite = stack.use(
  await listenOnLoopback(createServer(siteCertificate, (req, res) => httpSite.server.emit('request', req, res))),
);
const remoteAddresses = new Set();
for (const { server } of [httpSite, httpsSite])
  server.on('connection', (socket) => remoteAddresses.add(socket.remoteAddress));

const env = {
  LEAFMILL_ALLOW_NETWORKS: '127.0.0.1/32',
  LEAFMILL_OUTBOUND_PROXY: `http://op:secret@127.0.0.1:${proxyPort}`,
  LEAFMILL_EXTRA_CA: join(tempDirectory, 'ca.pem'),
};
const client = await stack.use(await startLeafmill({ browser: true, env })).createUser();

for (const origin of [httpSite.origin, `https://localhost:${httpsSite.port}`]) {
  const { protocol } = new URL(origin);

  test(`static and rendered reads go through Tinyproxy, on ${protocol}`, async () => {
    for (const [path, rendered] of [
      ['/', false],
      ['/app', true],
    ]) {
      const { body } = await client.read(origin + path);
      assert.ok(body.content?.includes(sampleText), JSON.stringify(body));
      assert.equal(body.rendered, rendered);
    }
    assert.deepEqual([...remoteAddresses], [proxyAddress]);
  });

  test(`the address guard blocks URLs, redirects and script requests, on ${protocol}`, async () => {
    for (const url of [
      blockedSite.origin.replace('http:', protocol),
      `${origin}/redirect-blocked`,
      `${origin}/navigate-blocked`,
    ]) {
      assert.equal((await client.read(url)).body.error?.code, 'invalid_url', url);
    }
    assert.equal((await client.read(`${origin}/fetch-blocked`)).body.rendered, true);
    assert.deepEqual(blockedSite.requests, []);
    assert.match(proxyLog, /CONNECT 127\.0\.0\.1:/);
    assert.doesNotMatch(proxyLog, /127\.0\.0\.2/);
  });
}

test('static and rendered reads reject a certificate from an untrusted issuer', async () => {
  assert.match((await client.read(`https://localhost:${untrustedSite.port}`)).body.error.message, /certificate/);
  assert.match((await client.read(`${httpSite.origin}/fetch-untrusted`)).body.content, /refused$/);
});
