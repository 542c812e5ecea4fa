import assert from 'node:assert/strict';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Firecrawl } from 'firecrawl';
import PDFDocument from 'pdfkit';
import { buildArticleHtml, sampleText, startSite } from '../../support/site.ts';

/** Creates the unmodified SDK client and `sendRequest`, which returns the raw `{ status, body, byteCount }`. */
export function createClients(origin, key) {
  async function sendRequest(method, path, json, headers) {
    const body = json === undefined || typeof json === 'string' ? json : JSON.stringify(json);
    const response = await fetch(new URL(path, origin), {
      method,
      body,
      headers: { authorization: `Bearer ${key}`, ...headers },
    });
    const text = await response.text();
    return { status: response.status, body: JSON.parse(text), byteCount: Buffer.byteLength(text) };
  }
  return { key, sendRequest, sdk: new Firecrawl({ apiKey: key, apiUrl: origin }) };
}

/** Creates an account with `limits` and returns its clients. */
export async function createSdkClient(leafmill, limits) {
  const user = await leafmill.createUser(limits);
  return { name: user.name, getAccount: user.getAccount, ...createClients(leafmill.origin, user.key) };
}

export const getSourceUrls = (documents) => documents.map(({ metadata }) => metadata.sourceURL).toSorted();
export const getSourcePaths = (documents) => getSourceUrls(documents).map((url) => url.replace(/^\w+:\/\/[^/]+/, ''));
export const buildLinksHtml = (...hrefs) => hrefs.map((href) => `<a href="${href}">${href}</a>`).join(' ');

export function serveArticle(req, res) {
  res.writeHead(200, { 'content-type': 'text/html' }).end(buildArticleHtml(`Page ${req.url}`));
}

/** Creates a route that defers `handler` until `release` is called. */
export function createDeferredRoute(handler = serveArticle) {
  const { promise, resolve } = Promise.withResolvers();
  return { release: resolve, route: (req, res) => void promise.then(() => handler(req, res)) };
}

/** Starts a webhook endpoint that responds with `getStatus(delivery)`, or never responds if that is undefined. */
export async function startReceiver(getStatus = (_delivery) => 200) {
  const deliveries = [];
  const site = await startSite({
    '*': async (req, res) => {
      const raw = await buffer(req);
      const delivery = { raw, headers: req.headers, ...JSON.parse(raw) };
      deliveries.push(delivery);
      const status = getStatus(delivery);
      if (status) res.writeHead(status).end();
    },
  });
  return { ...site, deliveries, url: `${site.origin}/hook`, getEventTypes: () => deliveries.map(({ type }) => type) };
}

/** Builds a PDF with a heading and a paragraph on each page. */
export async function buildPdf(...headings) {
  const pdf = new PDFDocument({ autoFirstPage: false });
  const bytes = buffer(pdf);
  for (const heading of headings) {
    pdf.addPage().fontSize(20).text(heading, 72, 160).moveDown().fontSize(11).text(`${heading} is next. ${sampleText}`);
  }
  pdf.end();
  return bytes;
}

/** Starts firecrawl-mcp with the API key `key` and returns a connected client. */
export async function connectMcpClient(origin, key) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [join(import.meta.dirname, '../../../node_modules/firecrawl-mcp/dist/index.js')],
      env: { FIRECRAWL_API_URL: origin, FIRECRAWL_API_KEY: key },
      stderr: 'ignore',
    }),
  );
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

export async function callTool(mcp, tool, input) {
  const { content, isError } = await mcp.callTool({ name: `firecrawl_${tool}`, arguments: input });
  assert.ok(!isError, content[0].text);
  return JSON.parse(content[0].text);
}
