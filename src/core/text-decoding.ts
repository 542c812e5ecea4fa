import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { decodeBuffer, getEncoding } from 'encoding-sniffer';

/** Number of leading bytes of an HTML document that are searched for an encoding declaration. */
export const htmlPrescanBytes = 64 * 1024;

/** Covers a byte order mark, and is too short for a `<meta>` tag or an XML declaration. */
const minPrescanBytes = 4;
/** The sniffer's result if nothing declares an encoding. It converts this label in a `<meta>` tag to windows-1252. */
const undeclaredEncoding = 'x-user-defined';
const maxSampleBytes = 16 * 1024;
/** The confidence by which an encoding must exceed windows-1252. A few accented letters fit many encodings equally. */
const minConfidenceMargin = 0.03;

/** Maps jschardet's names of the legacy encodings in use on the web to their WHATWG names. */
const detectableEncodings = new Map([
  ...[1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map(
    (codePage) => [`Windows-${codePage}`, `windows-${codePage}`] as const,
  ),
  ...['ISO-8859-2', 'ISO-8859-5', 'ISO-8859-7', 'KOI8-R', 'IBM866', 'EUC-JP', 'Big5'].map(
    (name) => [name, name] as const,
  ),
  ...Object.entries({ CP932: 'Shift_JIS', CP949: 'EUC-KR', GB18030: 'gb18030', CP874: 'windows-874' }),
]);

export interface DecodeOptions {
  /** The `charset` parameter of the `Content-Type` header. */
  charset?: string;
  /** Number of leading bytes to search for a `<meta>` charset or an XML declaration. Default: 0. */
  prescanBytes?: number;
  /** The encoding if none is declared and the format specifies one. Default: detected from the bytes. */
  defaultEncoding?: string;
}

/**
 * Returns the name of the encoding of `bytes`. In order of precedence: a byte order mark, `charset`, a declaration in
 * the first `prescanBytes`, `defaultEncoding`, and detection from the bytes.
 */
export function detectEncoding(
  bytes: Uint8Array,
  { charset, prescanBytes = 0, defaultEncoding = undeclaredEncoding }: DecodeOptions = {},
): string {
  const encoding = getEncoding(bytes, {
    transportLayerEncodingLabel: charset,
    defaultEncoding,
    maxBytes: Math.max(prescanBytes, minPrescanBytes),
  });
  return encoding === undeclaredEncoding ? detectUndeclaredEncoding(bytes) : encoding;
}

/** Decodes `bytes` with the encoding that `detectEncoding` returns. Throws if that encoding is unsupported. */
export function decodeText(bytes: Uint8Array, options: DecodeOptions = {}): string {
  return decodeBuffer(toBuffer(bytes), { userEncoding: detectEncoding(bytes, options), maxBytes: minPrescanBytes });
}

function detectUndeclaredEncoding(bytes: Uint8Array): string {
  if (isUtf8(bytes)) return 'UTF-8';
  const sample = sampleNonAsciiText(bytes);
  if (isMostlyUtf8(sample)) return 'UTF-8';
  // Load on first use: the model takes 80 ms to load, and few responses need it.
  const { detectAll } = createRequire(import.meta.url)('jschardet') as typeof import('jschardet');
  const candidates = detectAll(sample, { minimumThreshold: 0, detectEncodings: [...detectableEncodings.keys()] });
  const [best] = candidates;
  const baseline = candidates.find(({ encoding }) => encoding === 'Windows-1252')?.confidence ?? 0;
  const isConfident = best && best.confidence - baseline >= minConfidenceMargin;
  return (isConfident && detectableEncodings.get(best.encoding ?? '')) || 'windows-1252';
}

/** Returns the lines and text nodes that have a non-ASCII byte, because markup and scripts dilute the statistics. */
function sampleNonAsciiText(bytes: Uint8Array): Buffer {
  let sample = '';
  for (const [segment] of toBuffer(bytes)
    .toString('latin1')
    .matchAll(/[^<>"\n]+/g)) {
    const index = segment.search(/[\x80-\xff]/);
    if (index >= 0) sample += `${segment.slice(Math.max(0, index - 200), index + maxSampleBytes)}\n`;
    if (sample.length >= maxSampleBytes) break;
  }
  return Buffer.from(sample, 'latin1');
}

/** Detects UTF-8 with a few invalid bytes, such as a truncated character. */
function isMostlyUtf8(sample: Buffer): boolean {
  const characters = sample.toString('utf8').match(/\P{ASCII}/gu) ?? [];
  return characters.filter((character) => character === '\ufffd').length * 5 <= characters.length;
}

function toBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
