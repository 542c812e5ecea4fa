import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { buildParagraphs, extractBody, extractContent } from './fixture.ts';

const createReference = (name) => ({ $ref: `#/components/schemas/${name}` });
const createJsonContent = (schema) => ({ content: { 'application/json': { schema } } });
const createDocument = (paths, schemas = {}) => ({
  openapi: '3.1.0',
  info: { title: 'Mill API' },
  paths,
  components: { schemas },
});

const document = createDocument(
  {
    '/sacks/{id}': {
      parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'integer' }, description: 'R&D <id' }],
      put: {
        summary: 'Replace a sack',
        description: 'Sacks are *weighed* again.',
        requestBody: { required: true, ...createJsonContent(createReference('Sack')) },
        responses: {
          200: { description: 'Saved', ...createJsonContent({ type: 'array', items: { type: 'string' } }) },
        },
      },
    },
  },
  {
    Item: { required: ['grain'], properties: { grain: { type: 'string', enum: ['rye', 'oats'] } } },
    Sack: {
      allOf: [
        createReference('Item'),
        {
          properties: {
            weight: { type: 'object', properties: { kg: { type: 'number', default: 25 } } },
            parent: createReference('Sack'),
          },
        },
      ],
    },
  },
);
const expectedMarkdown = `# Mill API

## PUT /sacks/{id}

Replace a sack

Sacks are *weighed* again.

**Parameters**

- \`id\` (integer, in path, required): R&D \\<id

**Request body (required)**

- \`application/json\` (Sack)
  - \`weight\` (object)
    - \`kg\` (number, default \`25\`)
  - \`parent\` (Sack)
  - \`grain\` (string, required, one of \`rye\`, \`oats\`)

**Responses**

- \`200\`: Saved
  - \`application/json\` (array of string)`;

function extractRendered(text, bodyHtml = '<div class="swagger-ui">PUT /sacks/{id}</div>') {
  const script = `<script type="application/vnd.oai.openapi">${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</script>`;
  return extractContent(`<html><body>${bodyHtml}</body></html>${script}`, {}, { rendered: true });
}

for (const [format, serialize] of Object.entries({ JSON: JSON.stringify, YAML: stringify })) {
  test(`a fetched ${format} document replaces the viewer`, async () => {
    const { markdown, title } = await extractRendered(serialize(document));
    assert.equal(markdown, expectedMarkdown);
    assert.equal(title, 'Mill API');
  });
}

const json = JSON.stringify(document);
for (const [name, html] of [
  [
    'Redoc’s state',
    `<div id="redoc">PUT</div><script>const __redoc_state = {"spec":{"data":${json}}}; start()</script>`,
  ],
  ['Scalar’s script', `<script id="api-reference" type="application/yaml">${stringify(document)}</script>`],
  [
    'Scalar’s configuration',
    `<div id="app"></div><script src="/scalar.js"></script><script>Scalar.createApiReference('#app', { content: ${json} })</script>`,
  ],
  [
    'Swagger UI’s options',
    `<div id="swagger-ui"></div><script>SwaggerUIBundle({ spec: ${json}, plugins: [a.b] })</script>`,
  ],
]) {
  test(`a document in ${name} is read without a browser`, async () => {
    const { content, needsBrowser } = await extractBody(`<!doctype html><body>${html}<script src="/app.js"></script>`);
    assert.deepEqual([content.markdown, needsBrowser], [expectedMarkdown, undefined]);
  });
}

test('text around a viewer is retained, and a page without a viewer is unchanged', async () => {
  const { markdown } = await extractRendered(json, `${buildParagraphs(2)}<redoc>PUT</redoc>`);
  assert.match(markdown, /^In week 1 [^]*door\.\n\n# Mill API/);
  assert.doesNotMatch((await extractRendered(json, buildParagraphs(2))).markdown, /Mill API/);
});

test('an invalid document leaves the viewer’s text', async () => {
  assert.equal((await extractRendered('{"openapi": "3.0.0", "paths": {')).markdown, 'PUT /sacks/{id}');
});

test('a Swagger 2 document has its body parameter and response schema', async () => {
  const schema = { $ref: '#/definitions/Sack' };
  const parameters = [
    { name: 'sack', in: 'body', schema },
    { name: 'dry', in: 'query', type: 'boolean' },
  ];
  const paths = { '/sacks': { post: { tags: ['Sacks'], parameters, responses: { 201: { schema } } } } };
  const definitions = { Sack: { properties: { kg: { type: 'number' } } } };
  const { markdown } = await extractRendered(JSON.stringify({ swagger: '2.0', paths, definitions }));
  assert.equal(
    markdown,
    '## Sacks\n\n### POST /sacks\n\n**Parameters**\n\n- `sack` (Sack, in body)\n  - `kg` (number)\n- `dry` (boolean, in query)\n\n' +
      '**Responses**\n\n- `201`\n  - Body (Sack)\n    - `kg` (number)',
  );
});

test('exponential references give each field at least once, in linear space', async () => {
  const schemas = Object.fromEntries(
    Array.from({ length: 60 }, (_, level) => {
      const child = createReference(`Level${level + 1}`);
      return [`Level${level}`, { properties: { [`left${level}`]: child, [`right${level}`]: child } }];
    }),
  );
  const paths = { '/': { get: { responses: { 200: createJsonContent(createReference('Level0')) } } } };
  const { markdown, warnings } = await extractRendered(JSON.stringify(createDocument(paths, schemas)));
  for (let level = 0; level < 60; level++) assert.ok(markdown.includes(`\`right${level}\``), `level ${level}`);
  assert.ok(markdown.length < 10_000);
  assert.equal(warnings, undefined);
});

test('references that only point to each other, and cyclic YAML aliases, terminate', async () => {
  const sack = { properties: {} };
  sack.properties.parent = sack;
  const responses = { 200: createJsonContent(createReference('A')), 201: createJsonContent(sack) };
  const schemas = { A: createReference('B'), B: { allOf: [createReference('A')] } };
  const { markdown } = await extractRendered(stringify(createDocument({ '/': { get: { responses } } }, schemas)));
  assert.match(markdown, /`201`\n {2}- `application\/json`\n {4}- `parent`$/);
});

test('a document that expands beyond the limit is truncated with a warning', async () => {
  const get = { summary: 'x'.repeat(1_000_000) };
  const paths = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`/${index}`, { $ref: '#/shared' }]));
  const { markdown, warnings } = await extractRendered(JSON.stringify({ ...createDocument(paths), shared: { get } }));
  assert.deepEqual([markdown.match(/^## GET/gm).length, warnings[0].code], [9, 'input_reduced']);
});
