import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildAppShellHtml, startSite } from '../support/site.ts';
import { insertContentScript, startSharedPool } from './fixture.ts';

const { renderUrl } = await startSharedPool();
const json = '{"openapi":"3.1.0","info":{"title":"Rye & </script>"}}';
const escapedJson = '{"openapi":"3.1.0","info":{"title":"Rye &amp; &lt;/script>"}}';
const yaml = 'info:\n  title: Rye\nswagger: "2.0"\n';
const buildFetchScript = (method) => `fetch('/api.yaml').then((response) => response.${method}()).then(show)`;
const xhrScript = `const xhr = new XMLHttpRequest(); xhr.open('GET', '/api.yaml'); xhr.onload = show; xhr.send()`;

for (const [name, body, script, expectedText] of [
  ['JSON read as text is captured', json, buildFetchScript('text'), escapedJson],
  ['JSON read as an object is captured', json, buildFetchScript('json'), escapedJson],
  ['YAML read as a blob is captured', yaml, buildFetchScript('blob'), yaml],
  ['YAML from XMLHttpRequest is captured', yaml, xhrScript, yaml],
  ['a nested openapi key is ignored', `{"example":${json}}`, buildFetchScript('text'), undefined],
  ['Markdown that quotes a document is ignored', `\`\`\`\n${yaml}\`\`\``, buildFetchScript('text'), undefined],
]) {
  test(`OpenAPI: ${name}`, async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(`function show() { ${insertContentScript} } ${script}`),
      '/api.yaml': { body },
    });
    const { html } = await renderUrl(`${site.origin}/`);
    assert.equal(/<script type="application\/vnd.oai.openapi">(.*?)<\/script>/s.exec(html)?.[1], expectedText);
  });
}
