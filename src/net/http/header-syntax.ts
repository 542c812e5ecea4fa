export function isHeaderName(name: string): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name);
}

/** Replaces each character of `text` that is invalid in a header value with a space. */
export function sanitizeHeaderValue(text: string): string {
  return text.replace(/[^\t -~\x80-\xff]/g, ' ');
}
