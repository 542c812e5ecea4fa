import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { parseHTML } from 'linkedom';
import * as z from 'zod';
import { buildCurlCommand } from '../../src/gateway/openapi/curl-example.ts';
import { renderDocsPage } from '../../src/gateway/openapi/docs-page.ts';
import { buildOpenApiDocument } from '../../src/gateway/openapi/document.ts';
import { convertToJsonSchema } from '../../src/gateway/openapi/json-schema.ts';
import { startSite } from '../support/site.ts';

test('every route has an example, which curl sends as a request that matches the document', async () => {
  let lastRequest;
  await using server = await startSite({
    async '*'(req, res) {
      const { method, headers } = req;
      lastRequest = { method, headers, url: new URL(req.url, server.origin), body: await text(req) };
      res.end();
    },
  });
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-examples-'));
  writeFileSync(join(directory.path, 'report.pdf'), 'file content');
  const env = {
    PATH: process.env.PATH,
    LEAFMILL_URL: server.origin,
    LEAFMILL_KEY: 'apiKey',
    LEAFMILL_ADMIN_TOKEN: 'adminToken',
    OUTPUT_FILE: 'output',
  };
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const document = buildOpenApiDocument();
  const page = parseHTML(renderDocsPage(document)).document;
  for (const [path, pathItem] of Object.entries(document.paths)) {
    for (const [method, { operationId, security, parameters, requestBody }] of Object.entries(pathItem)) {
      const command = page.querySelector(`#${operationId} pre`).textContent;
      for (const { name } of parameters.filter((parameter) => parameter.in === 'path')) env[name.toUpperCase()] = name;
      await promisify(execFile)('sh', ['-uc', command], { env, cwd: directory.path });
      const { url, headers, body } = lastRequest;
      assert.equal(`${lastRequest.method} ${url.pathname}`, `${method.toUpperCase()} ${path.replaceAll(/[{}]/g, '')}`);
      assert.equal(headers.authorization, security[0] && `Bearer ${Object.keys(security[0])[0]}`, command);
      for (const parameter of parameters)
        if (parameter.in === 'query' && parameter.required) assert.ok(url.searchParams.has(parameter.name), command);
      if (!requestBody) continue;
      const mediaType = headers['content-type'].split(';')[0];
      const { schema } = requestBody.content[mediaType];
      if (mediaType === 'application/json') assert.ok(ajv.validate(schema, JSON.parse(body)), command);
      else assert.match(body, /file content/, command);
    }
  }
});

test('a route without an example gets one from its schemas', () => {
  const bodySchema = z.object({
    urls: z.array(z.string()),
    mode: z.enum(["it's", 'b']),
    limit: z.int().min(5),
    note: z.string().optional(),
  });
  const command = buildCurlCommand({
    method: 'PUT',
    path: '/things/{id}',
    security: [],
    parameters: [{ name: 'label', in: 'query', required: true, schema: { type: 'string' } }],
    requestBody: { content: { 'application/json': { schema: convertToJsonSchema(bodySchema) } } },
    responses: {},
  });
  assert.deepEqual(command.split(' \\\n  '), [
    'curl -X PUT "$LEAFMILL_URL/things/$ID?label=LABEL"',
    String.raw`--json '{"urls":["https://example.com/"],"mode":"it'\''s","limit":5}'`,
  ]);
});
