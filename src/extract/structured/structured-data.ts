import type { Content } from '../../core/content.ts';
import { createFailure, type Result } from '../../core/failure.ts';
import type { ExtractOptions } from '../../core/options.ts';
import type { DocumentIndex } from '../html/document-index.ts';
import { getRawText, type Node } from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';
import { extractFields, OutputBudget } from './fields.ts';
import { extractMicrodata } from './microdata.ts';

const wrapperStart = /^(?:<!--|(?:\/\/|\/\*)?\s*<!\[CDATA\[(?:\s*\*\/)?)/;
const wrapperEnd = /;?\s*(?:(?:\/\/|\/\*)?\s*(?:-->|\]\]>)(?:\s*\*\/)?)?$/;
/** Bounds the search for `wrapperEnd`, which is not linear in a run of whitespace. */
const maxWrapperChars = 64;

/** Sets `content.structuredData` and `content.data` as `options` request. Call it before any node is removed. */
export function addStructuredData(
  content: Content,
  root: Node,
  documentIndex: DocumentIndex,
  options: ExtractOptions,
  resolveUrl: UrlResolver,
): Result {
  const budget = new OutputBudget();
  if (options.extras.includes('structuredData')) {
    const microdata = extractMicrodata(root, documentIndex.ids, resolveUrl, budget);
    content.structuredData = { jsonLd: listJsonLdDocuments(documentIndex), microdata };
  }
  if (options.fields) content.data = extractFields(root, options.fields, resolveUrl, budget);
  if (!budget.isExceeded) return { ok: true };
  return createFailure(
    'unsupported_content',
    `The page's structured data exceeds the limit of ${OutputBudget.maxChars} characters.`,
  );
}

/** Returns whether `fields` were requested and none has a match, so that scripts may be what adds them. */
export function hasOnlyEmptyFields({ data }: Content): boolean {
  return data !== undefined && Object.values(data).every((value) => [value ?? []].flat().every((item) => item === ''));
}

/** Returns each valid JSON-LD document of the page. A script that holds an array contributes each of its elements. */
function listJsonLdDocuments({ scripts }: DocumentIndex): unknown[] {
  return scripts.flatMap((script) => {
    if (!/^\s*application\/ld\+json\s*(?:;|$)/i.test(script.attrs.type ?? '')) return [];
    // Templates wrap the JSON in a comment or a CDATA section, or end it with a semicolon.
    const text = getRawText(script).trim().replace(wrapperStart, '');
    const json = text.slice(0, -maxWrapperChars) + text.slice(-maxWrapperChars).replace(wrapperEnd, '');
    try {
      // Sites often leave raw line breaks in strings, which JSON forbids.
      const value: unknown = JSON.parse(json.replace(/[\n\r\t]/g, ' '));
      // Throws for nesting that is too deep to serialize in a response.
      JSON.stringify(value);
      return [value].flat().filter((document) => typeof document === 'object' && document !== null);
    } catch {
      return [];
    }
  });
}
