import type { FailureCode } from '../../core/failure.ts';
import type { SearchToolResult, ToolJob, ToolPage, ToolResult } from '../../tools/schemas.ts';

// Formats results and failures as text for a language model.

const permanentFailureHint = 'Do not retry; use another source.';
const transientFailureHint = 'Try again in a few seconds.';

const hintsByFailureCode: Partial<Record<FailureCode, string>> = {
  invalid_url: 'Give the http or https URL of a public page.',
  insufficient_credits: 'Do not retry; tell the user that the account needs more credits.',
  blocked_by_robots: permanentFailureHint,
  blocked_by_site_policy: permanentFailureHint,
  target_refused: permanentFailureHint,
  unsupported_content: permanentFailureHint,
  fetch_failed: "Check the URL (web_map lists a site's pages). If it is right, retry once.",
  fetch_timeout: 'Retry once, then use another source.',
  llm_failed: 'Call again without json to read the page.',
  search_failed: 'Retry once, then use another source.',
  concurrency_limit: 'Try again later.',
  overloaded: transientFailureHint,
  internal_error: transientFailureHint,
};

export function formatFailureText({ code, message }: { code: FailureCode; message: string }): string {
  return `${code}: ${message} ${hintsByFailureCode[code] ?? ''}`.trim();
}

export function formatJobText({ result, error }: ToolJob): string {
  const notes = result?.notes?.map((note) => `- ${note}`).join('\n');
  return [error && formatFailureText(error), result && formatResultText(result), notes && `Notes:\n${notes}`]
    .filter(Boolean)
    .join('\n\n');
}

function formatResultText(result: ToolResult): string {
  if ('pages' in result) return result.pages.map(formatPageText).join('\n\n---\n\n') || 'No page was read.';
  if ('results' in result)
    return result.results.map(formatSearchResultText).join('\n\n---\n\n') || 'No result was found.';
  if ('json' in result) return formatPageText({ ...result, content: JSON.stringify(result.json) });
  if (!('links' in result)) return formatPageText(result);
  if (result.links.length === 0) return 'No URL was found.';
  const lines = result.links.map(({ url, title }) => (title ? `${url} ${title}` : url));
  if (result.truncated)
    lines.push('', '[The site may have more URLs. Narrow with search or include_paths, or raise max_urls.]');
  return lines.join('\n');
}

function formatSearchResultText({ url, title, description, page }: SearchToolResult['results'][number]): string {
  return formatPageText(page ?? { url, title, content: description, truncated: false }).trimEnd();
}

function formatPageText({
  url,
  title,
  content,
  next_offset: offset,
  total_chars: totalChars,
  passages,
  headings,
}: ToolPage): string {
  const header = `URL: ${url}${title ? `\nTitle: ${title}` : ''}`;
  const blocks = [header, content.trimEnd()];
  if (passages)
    blocks.push(
      `[These are the matching passages of ${totalChars} characters. For the whole page, call web_scrape with this URL and no query.]`,
    );
  else if (offset !== undefined)
    blocks.push(
      `[Cut at ${offset} of ${totalChars} characters. To read on, call web_scrape with this URL and offset ${offset}.]`,
    );
  if (headings?.length) {
    const lines = headings.map((heading) => `${heading.offset}: ${'#'.repeat(heading.level)} ${heading.text}`);
    blocks.push(`Headings, by offset:\n${lines.join('\n')}`);
  }
  return blocks.join('\n\n');
}
