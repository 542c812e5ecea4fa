import * as z from 'zod';
import { buildLlmOptions, jsonSchemaSchema, type LlmOptions, promptSchema } from '../../core/llm-options.ts';
import type { Extra, ReadOptions, TrackingOptions } from '../../core/options.ts';
import { defaultPassageChars, querySchema } from '../../core/query.ts';
import {
  actionListSchema,
  attributeNameSchema,
  baselineNameSchema,
  browserSelectorSchema,
  requestHeadersSchema,
  screenshotFields,
} from '../schemas/page-fields.ts';
import { selectorListSchema, selectorSchema } from '../../extract/selector-schema.ts';
import {
  commonFields,
  createObjectSchema,
  createShorthandSchema,
  createUnsupportedSchema,
  ignoredOptionSchema,
  isObject,
  locationSchema,
  timeoutSchema,
} from './schema.ts';

const extraFormats = ['html', 'rawHtml', 'links', 'images'] as const satisfies Extra[];
const formatNames = [
  'markdown',
  ...extraFormats,
  'screenshot',
  'highlights',
  'attributes',
  'changeTracking',
  'json',
  'summary',
  'question',
  'query',
] as const;

export type FormatName = (typeof formatNames)[number];

/**
 * Options that affect how a page is serialized, not how it is read. The property names are stored in the job spec and
 * are an input of `computeOptionsFingerprint`. Do not rename them.
 */
export interface DocumentOptions {
  formats: FormatName[];
  /** Inserts a marker at the start of each PDF page. This extracts the blocks, but only `blocks` returns them. */
  pageMarkers?: boolean;
  blocks?: boolean;
  /** The requested `location.country`. */
  country?: string;
  /** Set if the request has `removeBase64Images: false`. */
  base64Images?: true;
  /** Set if the request has `blockAds: false`. */
  ads?: true;
  /** The query of the `highlights` format. */
  highlightsQuery?: string;
  /** The selectors of the `attributes` format. `Content.data` has their values, by index. */
  attributeSelectors?: { selector: string; attribute: string }[];
  /** The baseline and the mode of the `changeTracking` format. */
  tracking?: TrackingOptions;
}

/** The baseline of the `changeTracking` format without a `tag`. */
const defaultBaselineName = 'default';

function createEnumSchema<const Name extends string>(kind: string, names: readonly Name[]): z.ZodType<Name> {
  const formatError = ({ input }: { input?: unknown }): string =>
    `The ${kind} ${JSON.stringify(input)?.slice(0, 50)} is not supported. Supported values: ${names.join(', ')}`;
  return z.enum(names, { error: formatError });
}

const noClassifierReason = 'Leafmill has no such classifier';

const formatSchema = createShorthandSchema(
  'type',
  createObjectSchema({
    type: createEnumSchema('format', formatNames),
    ...screenshotFields,
    query: querySchema.optional(),
    schema: jsonSchemaSchema.optional(),
    prompt: promptSchema.optional(),
    question: promptSchema.optional(),
    mode: createUnsupportedSchema('use the highlights format for quotations', 'freeform'),
    checkPromptInjection: createUnsupportedSchema(noClassifierReason),
    modes: z
      .array(createEnumSchema('changeTracking mode', ['git-diff']))
      .max(10)
      .optional(),
    tag: baselineNameSchema.optional(),
    selectors: z
      .array(z.strictObject({ selector: selectorSchema, attribute: attributeNameSchema }))
      .min(1)
      .max(100)
      .optional(),
  })
    .refine(
      ({ type, schema, prompt }) => type !== 'json' || (schema ?? prompt),
      'must have a schema or a prompt for the json format',
    )
    .refine(({ type, question }) => type !== 'question' || question, 'must have a question for the question format')
    .refine(({ type, prompt }) => type !== 'query' || prompt, 'must have a prompt for the query format')
    .refine(({ type, query }) => type !== 'highlights' || query, 'must have a query for the highlights format')
    .refine(
      ({ type, selectors }) => type !== 'attributes' || selectors,
      'must have selectors for the attributes format',
    ),
);

const isJsonFormat = ({ type }: { type: FormatName }): boolean => type === 'json';
/** `query` is the earlier name of `question`, which firecrawl-mcp sends. */
const isQuestionFormat = ({ type }: { type: FormatName }): boolean => type === 'question' || type === 'query';

const parserSchema = createShorthandSchema(
  'type',
  createObjectSchema({
    type: createEnumSchema('parser', ['pdf']),
    mode: createUnsupportedSchema('OCR runs only on pages without a text layer', 'auto', 'fast'),
    maxPages: z.int().min(1).optional(),
    pages: z.boolean().optional(),
    pageMarkdown: z.boolean().optional(),
    blocks: z.boolean().optional(),
    pageMarkers: z.boolean().optional(),
  }),
);

/** Removes `null` fields from each action, and maps the MCP server's `generatePDF` type to `pdf`. */
function normalizeActions(input: unknown): unknown {
  if (!Array.isArray(input)) return input;
  return input.map((action) => {
    if (!isObject(action)) return action;
    const fields = Object.fromEntries(Object.entries(action).filter(([, value]) => value !== null));
    return fields['type'] === 'generatePDF' ? { ...fields, type: 'pdf' } : fields;
  });
}

export const scrapeFields = {
  ...commonFields,
  formats: z
    .array(formatSchema)
    .max(20)
    .refine(
      (formats) => formats.filter(isJsonFormat).length <= 1 && formats.filter(isQuestionFormat).length <= 1,
      'must have at most one json format, and one question or query format',
    )
    .optional(),
  onlyMainContent: z.boolean().default(true),
  includeTags: selectorListSchema.default([]),
  excludeTags: selectorListSchema.default([]),
  headers: requestHeadersSchema.default({}),
  waitFor: z
    .union([z.int().min(0).max(60_000), browserSelectorSchema], 'must be 0 to 60000 ms, or a CSS selector')
    .default(0),
  timeout: timeoutSchema,
  location: locationSchema,
  mobile: z.boolean().default(false),
  maxAge: z.int().min(0).optional(),
  storeInCache: z.boolean().default(true),
  actions: z.preprocess(normalizeActions, actionListSchema).default([]),
  parsers: z.array(parserSchema).min(1, 'must not be empty: PDFs as base64 are not supported').max(5).optional(),

  skipTlsVerification: ignoredOptionSchema.describe(
    'Ignored: certificates are always verified, and certificate errors state this.',
  ),
  removeBase64Images: z.boolean().default(true).describe('Base64 images are always removed. `false` adds a warning.'),
  blockAds: z.boolean().default(true).describe('The browser always blocks ads. `false` adds a warning.'),
  fastMode: ignoredOptionSchema,
  dismissCookies: ignoredOptionSchema,
  dismissPopups: ignoredOptionSchema,
  includeFrames: ignoredOptionSchema,
  toolDetail: ignoredOptionSchema,
  proxy: createUnsupportedSchema(
    'Leafmill has no stealth or enhanced proxy, and always sends its own User-Agent',
    'basic',
    'auto',
  ),
  minAge: createUnsupportedSchema('a page that is not in the cache is always fetched', 0),
  lockdown: createUnsupportedSchema('a page that is not in the cache is always fetched'),
  redactPII: createUnsupportedSchema(noClassifierReason),
  checkPromptInjection: createUnsupportedSchema(noClassifierReason),
  profile: createUnsupportedSchema('every read starts with no cookies and no storage. Send a Cookie header instead'),
  viewport: createUnsupportedSchema('set viewport in the screenshot format instead'),
  colorScheme: createUnsupportedSchema('pages are rendered with the light color scheme', 'light'),
};

export const scrapeOptionsSchema = createObjectSchema(scrapeFields);
export const scrapeRequestSchema = createObjectSchema({ url: z.string(), ...scrapeFields });

export type ScrapeOptions = z.output<typeof scrapeOptionsSchema>;

export const defaultScrapeOptions: ScrapeOptions = scrapeOptionsSchema.parse({});

/** The property order is an input of `computeOptionsFingerprint`. Do not change it. */
export function buildDocumentOptions({
  formats,
  parsers,
  location,
  removeBase64Images,
  blockAds,
}: ScrapeOptions): DocumentOptions {
  const { pageMarkers, blocks } = parsers?.[0] ?? {};
  const trackingFormat = formats?.find(({ type }) => type === 'changeTracking');
  const requestedNames = formats?.length ? formats.map(({ type }) => type) : (['markdown'] as const);
  return {
    formats: formatNames.filter((name) => requestedNames.some((requestedName) => requestedName === name)),
    pageMarkers,
    blocks,
    country: location?.country,
    base64Images: !removeBase64Images || undefined,
    ads: !blockAds || undefined,
    highlightsQuery: formats?.find(({ type }) => type === 'highlights')?.query,
    attributeSelectors: formats?.find(({ type }) => type === 'attributes')?.selectors,
    tracking: trackingFormat && {
      name: trackingFormat.tag ?? defaultBaselineName,
      diff: trackingFormat.modes?.includes('git-diff'),
      recordsEveryRead: true,
    },
  };
}

/** These options are not part of `DocumentOptions`, because a job stores those unencrypted. */
function buildFormatLlmOptions(formats: NonNullable<ScrapeOptions['formats']>): LlmOptions | undefined {
  const jsonFormat = formats.find(isJsonFormat);
  const questionFormat = formats.find(isQuestionFormat);
  return buildLlmOptions({
    json: jsonFormat && { schema: jsonFormat.schema, prompt: jsonFormat.prompt },
    summary: formats.some(({ type }) => type === 'summary'),
    question: questionFormat?.question ?? questionFormat?.prompt,
  });
}

/** The property names and order of `extract` and `browser` are an input of `computeOptionsFingerprint`. */
export function buildReadOptions(params: ScrapeOptions, defaultMaxAgeMs = 0): ReadOptions {
  const { formats = [], waitFor } = params;
  const pdf = params.parsers?.[0];
  const screenshotFormat = formats.find(({ type }) => type === 'screenshot');
  const { highlightsQuery, attributeSelectors, tracking } = buildDocumentOptions(params);
  const extras: Extra[] = extraFormats.filter((extra) => formats.some(({ type }) => type === extra));
  const languages = params.location?.languages?.join(', ');
  return {
    render: 'auto',
    timeoutMs: params.timeout,
    headers: { ...(languages && { 'accept-language': languages }), ...params.headers },
    maxAgeMs: params.maxAge ?? defaultMaxAgeMs,
    storeInCache: params.storeInCache,
    tracking,
    extract: {
      mode: params.onlyMainContent ? 'main' : 'full',
      keep: params.includeTags,
      remove: params.excludeTags,
      links: true,
      images: true,
      extras: highlightsQuery ? [...extras, 'anchors'] : extras,
      pdf: {
        maxPages: pdf?.maxPages,
        pages: Boolean(pdf?.pages ?? pdf?.pageMarkdown),
        blocks: Boolean(pdf?.blocks || pdf?.pageMarkers),
      },
      fields:
        attributeSelectors &&
        Object.fromEntries(attributeSelectors.map((field, index) => [index, { ...field, all: true, raw: true }])),
    },
    llm: buildFormatLlmOptions(formats),
    derived: {
      passages: highlightsQuery
        ? { query: highlightsQuery, maxChars: defaultPassageChars, alwaysSelect: true }
        : undefined,
    },
    browser: {
      ...(typeof waitFor === 'string' ? { waitFor } : { waitMs: waitFor || undefined }),
      mobile: params.mobile || undefined,
      screenshot: screenshotFormat && {
        fullPage: screenshotFormat.fullPage,
        quality: screenshotFormat.quality,
        viewport: screenshotFormat.viewport,
      },
      actions: params.actions.length > 0 ? params.actions : undefined,
    },
  };
}
