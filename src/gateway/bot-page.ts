import { escapeUTF8 } from 'entities';
import { productToken } from '../net/user-agent.ts';

/** Returns the HTML page for site owners that the URL in the User-Agent header points to. */
export function renderBotPage(userAgent: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The ${productToken} bot</title>
<style>body { font: 1rem/1.5 system-ui; max-width: 42rem; margin: 2rem auto; padding: 0 1rem } pre { white-space: pre-wrap }</style>
<main>
<h1>The ${productToken} bot</h1>
<p>${productToken} reads web pages on behalf of its users and turns them into text, often for an AI assistant. It is
self-hosted: whoever runs this server runs the bot that linked here. It always sends this User-Agent:</p>
<pre>${escapeUTF8(userAgent)}</pre>
<h2>Keeping it out</h2>
<p>It obeys <code>robots.txt</code>, and sees a change within an hour.</p>
<pre>User-agent: ${productToken}
Disallow: /</pre>
<p><code>Content-Signal: ai-input=no</code> keeps it out too.</p>
<h2>Slowing it down</h2>
<p>It obeys <code>Crawl-delay</code> and <code>Retry-After</code>, and limits how many of a site's pages it asks for at once.</p>
<pre>User-agent: ${productToken}
Crawl-delay: 5</pre>
<h2>What it never does</h2>
<p>It does not disguise itself, solve CAPTCHAs, or try another way in after a refusal.</p>
</main>
</html>
`;
}
