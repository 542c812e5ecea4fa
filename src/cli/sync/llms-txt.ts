import type { OutputFiles } from './output-files.ts';
import type { IndexEntry } from './page-index.ts';

const collapseWhitespace = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Returns `text` as one line of literal Markdown. */
function escapeText(text: string): string {
  return collapseWhitespace(text).replace(/[\\[\]`*_<>&]/g, '\\$&');
}

/** Writes `llms.txt`, which lists `entries`, and `llms-full.txt`, which has their content. Both are sorted by URL. */
export function writeLlmsTxt(files: OutputFiles, entries: IndexEntry[]): void {
  const pages = entries
    .flatMap(({ final_url: url, file, title, metadata }) =>
      url && file && files.hasPath(file) ? { url, file, title: title || url, description: metadata?.description } : [],
    )
    .toSorted((left, right) => (left.url < right.url ? -1 : 1));
  // The page with the shortest URL describes the site.
  const [homePage] = pages.toSorted((left, right) => left.url.length - right.url.length);
  const summary = homePage?.description ? `> ${escapeText(homePage.description)}\n\n` : '';
  const heading = `# ${escapeText(homePage?.title ?? 'Pages')}\n\n${summary}`;
  const links = pages.map(({ url, title, description }) => {
    const destination = url.replace(/[\\()]/g, '\\$&');
    return `- [${escapeText(title)}](${destination})${description ? `: ${escapeText(description)}` : ''}\n`;
  });
  files.writeFile('llms.txt', [heading, '## Pages\n\n', ...links]);
  files.writeFile('llms-full.txt', [heading, ...pages.map(({ file }) => `${files.readFile(file)}\n`)]);
}
