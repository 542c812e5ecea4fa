// Tests Leafmill with the unmodified Python SDK: node bench/firecrawl-py/run.ts [arguments of unittest]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildLinksHtml, serveArticle, buildPdf } from '../../test/gateway/firecrawl/fixture.ts';
import { startLeafmill } from '../../test/support/leafmill.ts';
import { startMockLlm } from '../../test/support/mock-llm.ts';
import { startMockSearxng } from '../../test/support/mock-searxng.ts';
import { buildArticleHtml, startSite } from '../../test/support/site.ts';

const venvDirectory = join(import.meta.dirname, '../../.cache/firecrawl-py');
const pythonPath = join(venvDirectory, 'bin/python');
if (!existsSync(pythonPath)) execFileSync('python3', ['-m', 'venv', venvDirectory], { stdio: 'inherit' });
execFileSync(pythonPath, ['-m', 'pip', 'install', '--quiet', '--upgrade', 'firecrawl-py'], { stdio: 'inherit' });

await using site = await startSite({
  '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /docs/private' },
  '/docs/': buildArticleHtml('Docs', buildLinksHtml('/docs/a', '/docs/b', '/docs/private')),
  '/docs/a': serveArticle,
  '/docs/b': serveArticle,
  '/slow': { body: buildArticleHtml('Slow'), delayMs: 3000 },
  '/big': { headers: { 'content-type': 'text/plain' }, body: 'Rye and oats. '.repeat(70_000) },
  '/grains.pdf': { headers: { 'content-type': 'application/pdf' }, body: await buildPdf('Rye', 'Oats', 'Barley') },
});
await using llm = await startMockLlm();
await using searxng = await startMockSearxng(() => [`${site.origin}/docs/a`, `${site.origin}/gone`]);
await using leafmill = await startLeafmill({ browser: true, env: { ...llm.env, ...searxng.env } });
const { key } = await leafmill.createUser({ concurrency: 5 });
const env = { ...process.env, API_URL: leafmill.origin, API_KEY: key, SITE: site.origin };
const testProcess = spawn(pythonPath, [join(import.meta.dirname, 'check.py'), '--verbose', ...process.argv.slice(2)], {
  env,
  stdio: 'inherit',
});
process.exitCode = (await once(testProcess, 'exit'))[0] ?? 1;
