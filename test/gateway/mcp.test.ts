import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { startService } from '../../src/server/roles.ts';
import { readSettings } from '../../src/core/settings.ts';
import { startLeafmill, testEnv, waitUntil } from '../support/leafmill.ts';
import { cliPath, runCli } from '../support/processes.ts';
import { errorOnlyLogger } from '../support/stores.ts';
import { deferResponse, getPathnames, startFixtureSite } from '../tools/fixture.ts';

const leafmill = await startLeafmill({ env: { LEAFMILL_PUBLIC_URL: 'https://leafmill.test/base' } });
const startGateway = () => startService(readSettings(testEnv), ['gateway'], leafmill.store, errorOnlyLogger);
const secondGateway = await startGateway();
after(() => secondGateway.stop().then(leafmill.close));

const negotiationModes = { 2025: 'legacy', 2026: { pin: '2026-07-28' } };

async function connectClient(transport, protocolYear) {
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode: negotiationModes[protocolYear] } },
  );
  await client.connect(transport);
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** Creates a transport that distributes requests round-robin over `origins`, like a load balancer. */
function createHttpTransport(key, origins = [leafmill.origin, `http://127.0.0.1:${secondGateway.port}`]) {
  let requestCount = 0;
  return new StreamableHTTPClientTransport(new URL('/mcp?structured=true', origins[0]), {
    requestInit: { headers: { authorization: `Bearer ${key}` } },
    fetch: (_url, init) => {
      const origin = origins[requestCount % origins.length];
      requestCount += 1;
      return fetch(`${origin}/mcp?structured=true`, init);
    },
  });
}

const transportFactories = {
  http: async () => createHttpTransport((await leafmill.createUser()).key),
  stdio: () =>
    new StdioClientTransport({ command: process.execPath, args: [cliPath, 'mcp', '--structured'], env: testEnv }),
};

for (const protocolYear of Object.keys(negotiationModes)) {
  describe(`a client of the ${protocolYear} protocol`, () => {
    for (const [name, createTransport] of Object.entries(transportFactories)) {
      test(`lists and calls all three tools over ${name}`, async () => {
        await using site = await startFixtureSite();
        await using client = await connectClient(await createTransport(), protocolYear);
        const callTool = (tool, args, options) => client.callTool({ name: tool, arguments: args }, options);
        const { tools } = await client.listTools();
        assert.deepEqual(
          tools.map((tool) => tool.name),
          ['web_scrape', 'web_map', 'web_crawl'],
        );
        for (const tool of tools)
          assert.ok(tool.outputSchema.properties.result && tool.inputSchema.required.join() === 'url');

        const url = `${site.origin}/long`;
        const firstSlice = await callTool('web_scrape', { url, max_chars: 10_000 });
        const { content, next_offset: offset, total_chars } = firstSlice.structuredContent.result;
        assert.ok(firstSlice.content[0].text.includes(`offset ${offset}.]`));
        const secondSlice = await callTool('web_scrape', { url, offset });
        assert.equal(content.length + secondSlice.structuredContent.result.content.length, total_chars);

        const map = await callTool('web_map', { url: site.origin });
        assert.ok(map.content[0].text.includes(`${site.origin}/wheel The water wheel`));

        const progressValues = [];
        const args = { url: site.origin, instructions: 'wheel bearings', max_pages: 3 };
        const crawl = await callTool('web_crawl', args, {
          onprogress: ({ progress }) => progressValues.push(progress),
        });
        assert.deepEqual(getPathnames(crawl.structuredContent.result.pages), ['/', '/wheel', '/wheel/bearings']);
        assert.ok(
          progressValues.length > 0 &&
            progressValues.every((progress, index) => index === 0 || progress > progressValues[index - 1]),
        );

        for (const tool of tools) {
          const errorResult = await callTool(tool.name, { url: `${site.origin}/gone` });
          assert.equal(errorResult.isError, true);
          assert.match(errorResult.content[0].text, /^fetch_failed: .*404.* Check the URL/);
        }
        assert.match((await callTool('web_crawl', { url, max_pages: 0 })).content[0].text, /max_pages/);
      });
    }

    test('cancels its crawl by canceling the call on any gateway', async () => {
      await using site = await startFixtureSite();
      deferResponse(site, '/wheel');
      const user = await leafmill.createUser();
      await using client = await connectClient(createHttpTransport(user.key), protocolYear);
      const abortController = new AbortController();
      const args = { url: site.origin, instructions: 'wheel' };
      const pendingCall = client.callTool({ name: 'web_crawl', arguments: args }, { signal: abortController.signal });
      await waitUntil(() => site.countRequests('/wheel'));
      abortController.abort();
      await assert.rejects(pendingCall);
      await waitUntil(
        async () => (await leafmill.store.jobs.countActiveJobs(user.name)) === 0,
        'job cancellation',
        20_000,
      );
      assert.equal((await user.getAccount()).spent, 1);
    });

    test('receives partial results when its gateway shuts down', async () => {
      await using site = await startFixtureSite();
      deferResponse(site, '/wheel');
      const gateway = await startGateway();
      await using client = await connectClient(
        createHttpTransport((await leafmill.createUser()).key, [`http://127.0.0.1:${gateway.port}`]),
        protocolYear,
      );
      const pendingCall = client.callTool({
        name: 'web_crawl',
        arguments: { url: site.origin, instructions: 'wheel' },
      });
      await waitUntil(() => site.countRequests('/wheel'));
      await gateway.stop();
      const { isError, content } = await pendingCall;
      assert.equal(isError, false);
      assert.match(content[0].text, /Title: Mill.*server is restarting/s);
    });
  });
}

test('/mcp requires an API key and rejects cross-origin requests', async () => {
  const { key } = await leafmill.createUser();
  const getResponseStatus = async (headers) => {
    const response = await fetch(`${leafmill.origin}/mcp`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    });
    await response.text();
    return response.status;
  };
  const authorization = `Bearer ${key}`;
  assert.equal(await getResponseStatus({}), 401);
  for (const origin of ['https://leafmill.test', 'http://localhost:6274'])
    assert.equal(await getResponseStatus({ authorization, origin }), 200);
  for (const origin of ['https://other.test', 'http://localhost.other.test', 'null'])
    assert.equal(await getResponseStatus({ authorization, origin }), 403);
});

test('leafmill mcp writes no output without a request and exits when stdin closes', async () => {
  assert.deepEqual(await runCli(['mcp']), { code: 0, stdout: '', stderr: '' });
});
