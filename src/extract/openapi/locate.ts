import type { DocumentIndex } from '../html/document-index.ts';
import { getClassAttribute, getRawText, type Node } from '../html/tree.ts';
import { loadModule } from '../load-module.ts';
import { isJsonObject, type JsonObject } from './resolver.ts';

/** The type of the script in which a render passes on the document that the page fetched. */
const fetchedDocumentType = 'application/vnd.oai.openapi';
const viewerIds = ['redoc', 'redoc-container', 'swagger-ui', 'api-reference'];
const viewerScriptPattern = /redoc|swagger-ui|scalar/i;
/** Matches the code before an object literal that is, or that contains, the document. */
const inlineObjectPattern =
  /(?:__redoc_state\s*=|Redoc\.init\(|createApiReference\([^,()]{1,100},|\b(?:spec|swaggerDoc)"?\s*[:=])\s*(?=\{)/g;
const maxInlineCandidates = 5;
/** YAML is parsed about 50 times more slowly than JSON. */
const maxYamlChars = 10_000_000;

/** Returns whether `node` is the root element of Redoc, Swagger UI, Scalar, RapiDoc or Stoplight Elements. */
export function isApiViewer(node: Node): boolean {
  return (
    /^(?:redoc|rapi-doc|elements-api)$/.test(node.tag) ||
    (node.tag !== 'script' && viewerIds.includes(node.attrs.id ?? '') && node.attrs.id !== 'api-reference') ||
    /(?:^|\s)(?:redoc-wrap|swagger-ui|scalar-app|scalar-api-reference)(?:\s|$)/.test(getClassAttribute(node))
  );
}

/** Returns the OpenAPI document that the page fetched or has inline. `isInline` implies that the page displays it. */
export function findOpenApiDocument({
  scripts,
  ids,
}: DocumentIndex): { document: JsonObject; isInline: boolean } | undefined {
  const fetchedScript = scripts.findLast(({ attrs }) => attrs.type === fetchedDocumentType);
  const fetchedDocument =
    fetchedScript && unwrapDocument(getRawText(fetchedScript).replaceAll('&lt;', '<').replaceAll('&amp;', '&'));
  if (fetchedDocument) return { document: fetchedDocument, isInline: false };
  if (!viewerIds.some((id) => ids.has(id)) && !scripts.some(({ attrs }) => viewerScriptPattern.test(attrs.src ?? '')))
    return undefined;
  for (const source of listInlineSources(scripts).take(maxInlineCandidates)) {
    const document = unwrapDocument(source);
    if (document) return { document, isInline: true };
  }
  return undefined;
}

function* listInlineSources(scripts: Node[]): Generator<string> {
  for (const script of scripts) {
    const source = getRawText(script);
    if (script.attrs.id === 'api-reference') yield* [source, script.attrs['data-configuration'] ?? ''];
    else if (source.includes('paths')) {
      for (const match of source.matchAll(inlineObjectPattern)) {
        // A viewer's own bundle has many small objects named `spec`.
        const start = match.index + match[0].length;
        if (!match[0].startsWith('s') || /openapi|swagger|"info"/.test(source.slice(start, start + 200)))
          yield sliceObjectLiteral(source, start);
      }
    }
  }
}

/** Returns the object literal that starts at `start`, by matching braces outside strings. */
function sliceObjectLiteral(source: string, start: number): string {
  let depth = 0;
  let quote = '';
  for (let index = start; index < source.length; index++) {
    const character = source[index] as string;
    if (quote) {
      if (character === '\\') index++;
      else if (character === quote) quote = '';
    } else if (character === '"' || character === "'") quote = character;
    else if (character === '{' || character === '}') {
      depth += character === '{' ? 1 : -1;
      if (depth === 0) return source.slice(start, index + 1);
    }
  }
  return '';
}

/** Returns the document in `value`, which may be JSON or YAML text, or a viewer's configuration or state. */
function unwrapDocument(value: unknown, depth = 0): JsonObject | undefined {
  const object = typeof value === 'string' ? parseJsonOrYaml(value) : value;
  if (!isJsonObject(object) || depth > 3) return undefined;
  if ((object.openapi ?? object.swagger) && isJsonObject(object.paths ?? object.webhooks)) return object;
  return unwrapDocument(object.spec ?? object.data ?? object.content, depth + 1);
}

function parseJsonOrYaml(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    if (text.length > maxYamlChars || !/openapi|swagger/.test(text)) return undefined;
  }
  try {
    // YAML also accepts most JavaScript object literals. The check for unique keys takes quadratic time.
    return loadModule('yaml').parse(text, { logLevel: 'error', uniqueKeys: false, merge: true, maxAliasCount: 10_000 });
  } catch {
    return undefined;
  }
}
