// Reads local pages with a real model: LEAFMILL_LLM_URL=… LEAFMILL_LLM_MODEL=… node bench/llm/check.ts
import { isDeepStrictEqual } from 'node:util';
import { startLeafmill } from '../../test/support/leafmill.ts';
import { buildArticleHtml, sampleText, startSite } from '../../test/support/site.ts';

const settings = Object.entries(process.env).filter(([name]) => name.startsWith('LEAFMILL_LLM_'));
await using leafmill = await startLeafmill({
  env: { LEAFMILL_LLM_MAX_INPUT_CHARS: '2000', ...Object.fromEntries(settings) },
});
const offer = '<h2>Price</h2><p>The price of one sack is 14 euros. The city of delivery is Leiden.</p>';
await using site = await startSite({
  '/short': buildArticleHtml('Rye flour', offer),
  '/long': buildArticleHtml('Rye flour', `<p>${sampleText}</p>`.repeat(200) + offer),
});
const user = await leafmill.createUser();

const schema = {
  type: 'object',
  properties: { price: { type: 'integer' }, city: { type: 'string', maxLength: 30 } },
  required: ['price', 'city'],
  additionalProperties: false,
};
const json = { schema, prompt: 'What is the price of one sack, and the city of delivery?' };
const checks: [path: string, params: object, field: string, expected?: object][] = [
  ['/short', { json }, 'json', { price: 14, city: 'Leiden' }],
  ['/long', { json }, 'json', { price: 14, city: 'Leiden' }],
  ['/short', { summary: true }, 'summary'],
  ['/short', { question: 'What is the price of one sack?' }, 'answer'],
];
for (const [path, params, field, expected] of checks) {
  const { body } = await user.call('POST', '/read', { url: site.origin + path, ...params });
  const hasPassed = expected ? isDeepStrictEqual(body[field], expected) : Boolean(body[field]);
  console.log(hasPassed ? 'pass' : 'FAIL', path, field, JSON.stringify(body.error ?? body[field]));
  if (!hasPassed) process.exitCode = 1;
}
