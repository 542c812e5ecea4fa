/** Decodes the first `length` bytes as Latin-1, for comparison with ASCII signatures. */
function getLatin1Prefix(body: Uint8Array, length: number): string {
  return Buffer.from(body.buffer, body.byteOffset, Math.min(body.length, length)).toString('latin1');
}

/** `zip` is the container of the Office, OpenDocument and EPUB formats, which only its entries distinguish. */
export type DocumentFormat = 'pdf' | 'zip' | 'image';

/** The signatures of PNG, JPEG, TIFF and BigTIFF in both byte orders, and WebP. */
// oxlint-disable-next-line no-control-regex
const imageSignaturePattern = /^(?:\x89PNG\r\n\x1a\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF[^]{4}WEBP)/;

/** Detects a document or an image by its signature. Returns undefined for any other format. */
export function sniffDocumentFormat(body: Uint8Array): DocumentFormat | undefined {
  const prefix = getLatin1Prefix(body, 1024);
  if (prefix.startsWith('PK\x03\x04')) return 'zip';
  if (imageSignaturePattern.test(prefix)) return 'image';
  const headerIndex = prefix.search(/%PDF-\d\.\d/);
  if (headerIndex < 0) return undefined;
  // PDF readers accept leading bytes before the header. Require the %%EOF trailer in that case, because a text may
  // quote the header.
  if (/^(?:\xef\xbb\xbf)?\s*$/.test(prefix.slice(0, headerIndex))) return 'pdf';
  return /%%EOF[\s\0]*$/.test(getLatin1Prefix(body.subarray(-64), 64)) ? 'pdf' : undefined;
}

/** Returns true if over 2% of the first 2,048 bytes are control codes, unless `body` is UTF-16 or starts as HTML. */
export function isBinary(body: Uint8Array, declaredCharset = ''): boolean {
  const prefix = getLatin1Prefix(body, 2048);
  if (/^(?:\xff\xfe|\xfe\xff)/.test(prefix) || /^utf-?16/i.test(declaredCharset)) return false;
  let controlByteCount = 0;
  for (const byte of body.subarray(0, 2048)) {
    if (byte < 9 || (byte > 13 && byte < 32 && byte !== 27)) controlByteCount++;
  }
  return controlByteCount > prefix.length * 0.02 && !/^\s*<(?:!doctype html|html)/i.test(prefix);
}

const prologPattern = /^(?:\s|<\?[^>]*>|<!--[^]*?-->)*/;
const htmlDocumentPattern = /^<(?:!doctype\s+html|html|head|body)[\s>]/i;
const htmlFragmentPattern =
  /^<(?:a|article|b|br|center|div|font|h[1-6]|iframe|link|main|meta|p|script|section|span|style|table|title|ul)[\s/>]/i;
const anyTagPattern = /<(?:!doctype|\/?[a-z][a-z\d-]*[\s/>])/i;

/** Returns the media type that the content of `text` identifies, and otherwise `declaredType`. */
export function sniffTextMediaType(text: string, declaredType = ''): string {
  const prefix = text.slice(0, 16_384);
  const afterProlog = prefix.slice(prologPattern.exec(prefix)?.[0].length);
  const isXml = /[/+]xml$/.test(declaredType) && declaredType !== 'application/xhtml+xml';
  const isDeclaredHtml = declaredType === 'text/html' || declaredType === 'application/xhtml+xml';
  if (htmlDocumentPattern.test(afterProlog)) return 'text/html';
  if (/^<svg[\s>]|^<!doctype svg/i.test(afterProlog) && (!isDeclaredHtml || /<\/svg>\s*$/.test(text.slice(-64)))) {
    return 'image/svg+xml';
  }
  if (/^[[{]/.test(afterProlog) && isJson(text))
    return declaredType.endsWith('json') ? declaredType : 'application/json';
  if (isXml) return declaredType;
  if (/^<(?:rss|feed|urlset|sitemapindex|rdf:RDF)[\s>]/.test(afterProlog)) return 'application/xml';
  if (/^\s*<\?xml/.test(prefix) && !htmlFragmentPattern.test(afterProlog)) return 'application/xml';
  if (isDeclaredHtml)
    return anyTagPattern.test(text) || /&#?\w+;/.test(text) || !afterProlog ? 'text/html' : 'text/plain';
  // Markdown files often start with a tag, so a fragment counts as HTML only if `declaredType` is not a text type.
  if (/^text\/|json$|javascript$|yaml$|toml$/.test(declaredType)) return declaredType;
  return htmlFragmentPattern.test(afterProlog) ? 'text/html' : 'text/plain';
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
