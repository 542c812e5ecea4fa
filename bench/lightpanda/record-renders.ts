// Preloaded into a browser test. Appends each of its renders to the file in RENDER_LOG, as a JSON line.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { getTestContext } from 'node:test';

const countByName = new Map();

subscribe('leafmill:test:render', ({ request, result }) => {
  const name = `${getTestContext()?.fullName} ${new URL(request.document.url).pathname}`;
  countByName.set(name, (countByName.get(name) ?? 0) + 1);
  const { url, engine, html } = result;
  const line = JSON.stringify({ name: `${name} #${countByName.get(name)}`, url, engine, html });
  appendFileSync(process.env['RENDER_LOG'], `${line}\n`);
});
