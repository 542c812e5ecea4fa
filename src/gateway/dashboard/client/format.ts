export function formatNumber(value: number): string {
  return value.toLocaleString('en');
}

export function formatCount(value: number, noun: string): string {
  return `${formatNumber(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function formatDate(isoDate: string, year?: 'numeric'): string {
  return new Date(isoDate).toLocaleDateString('en', { month: 'short', day: 'numeric', year, timeZone: 'UTC' });
}

/** Formats in the user's time zone. */
export function formatTime(date: string | Date): string {
  const options = { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit', second: '2-digit' } as const;
  return new Date(date).toLocaleString('en', options);
}

export function formatBytes(bytes: number): string {
  const exponent = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const value = (bytes / 1000 ** exponent).toLocaleString('en', { maximumFractionDigits: 1 });
  return `${value} ${['B', 'kB', 'MB', 'GB', 'TB'][exponent]}`;
}

/** Converts a code such as `out_of_scope` to words. */
export function formatCode(code: string): string {
  return code.replaceAll('_', ' ');
}

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

const staticReasonTexts: Record<string, string> = {
  no_scripts: 'The page has no scripts that could add content',
  content_in_html: 'The content was already in the HTML',
  content_in_noscript: 'The site serves its content to readers without JavaScript',
  short_page: 'The page is short, with no sign of more to come',
  document: 'This is a document',
  not_html: 'This is not an HTML page',
};

const renderReasonTexts: Record<string, string> = {
  empty_shell: 'The HTML is an empty shell that scripts fill',
  loading_skeleton: 'The HTML shows only that something is loading',
  unfilled_template: 'The HTML is a template that scripts fill in',
  asks_for_javascript: 'The page asks for JavaScript',
  script_redirect: 'A script sends the reader on to another page',
  hash_route: 'The part of the URL after # picks the content',
  framed_content: 'The content is inside a frame',
  requested: 'You asked for it',
};

/** Returns a sentence that explains why the page was or was not rendered. */
export function formatRenderReason({
  rendered,
  reason,
  credits,
}: {
  rendered: boolean;
  reason: string;
  credits: number;
}): string {
  const cause = staticReasonTexts[reason] ?? renderReasonTexts[reason] ?? `The classifier said ${reason}`;
  if (rendered) {
    const costNote = credits < 2 ? ' That added nothing, and was free.' : '';
    return `${cause}, so it was read in a browser.${costNote}`;
  }
  return reason in renderReasonTexts
    ? `${cause}, but you ruled out a browser. Content may be missing.`
    : `${cause}, so no browser was needed.`;
}

export function quoteShellArgument(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
