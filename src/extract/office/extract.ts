import type { Content, Metadata } from '../../core/content.ts';
import { createFailure } from '../../core/failure.ts';
import type { Warning } from '../../core/warning.ts';
import { buildExtras, findTitle, needsTree } from '../document-fields.ts';
import { createUnsupportedTypeFailure, documentFormats } from '../document-formats.ts';
import type { Extraction, ExtractInput } from '../extraction.ts';
import type { Node } from '../html/tree.ts';
import { collectLinks, createUrlResolver, type UrlResolver } from '../html/urls.ts';
import { Archive, findTarget } from './archive.ts';
import { type Batch, serializeBatches } from './batches.ts';
import { convertDocx } from './docx.ts';
import { convertEpub } from './epub.ts';
import { convertOds } from './ods.ts';
import { convertOdt } from './odt.ts';
import { convertPptx } from './pptx.ts';
import { convertXlsx } from './xlsx.ts';
import { findElements, getText, UnreadableFileError } from './xml.ts';

type ArchiveFormat = 'docx' | 'xlsx' | 'pptx' | 'odt' | 'ods' | 'epub';

interface Conversion {
  batches: Iterable<Batch>;
  /** The element that contains the file's Dublin Core properties. */
  properties: Node | undefined;
  warnings?: Warning[];
}

const formatByDirectory = new Map<string | undefined, ArchiveFormat>([
  ['word', 'docx'],
  ['xl', 'xlsx'],
  ['ppt', 'pptx'],
]);

/** Extracts an Office, OpenDocument or EPUB file. */
export async function extractArchive(input: ExtractInput): Promise<Extraction> {
  const { body } = input;
  let format: ArchiveFormat | undefined;
  try {
    const archive = await Archive.open(Buffer.from(body.buffer, body.byteOffset, body.length));
    format = detectFormat(archive);
    if (format) return buildExtraction(await convertArchive(archive, format), format, input);
    const { fileTypeFromBuffer } = await import('file-type');
    return createUnsupportedTypeFailure(
      (await fileTypeFromBuffer(body).catch(() => undefined))?.mime ?? 'application/zip',
    );
  } catch (error) {
    if (!(error instanceof UnreadableFileError)) throw error;
    return createFailure(
      'unsupported_content',
      `The ${format ? documentFormats[format].name : 'ZIP'} file ${error.message}.`,
    );
  }
}

const findMainPath = (archive: Archive): string => findTarget(archive.readRelationships(''), 'officeDocument') ?? '';

function detectFormat(archive: Archive): ArchiveFormat | undefined {
  const mainPath = findMainPath(archive);
  // The main part of an XLSB file is binary.
  if (mainPath.endsWith('.xml')) return formatByDirectory.get(mainPath.split('/')[0]);
  const mediaType = archive.hasEntry('mimetype') ? archive.readBytes('mimetype').toString('latin1', 0, 100) : '';
  const format = (['odt', 'ods', 'epub'] as const).find((name) =>
    mediaType.startsWith(documentFormats[name].mediaType),
  );
  return format ?? (!mediaType && archive.hasEntry('META-INF/container.xml') ? 'epub' : undefined);
}

async function convertArchive(archive: Archive, format: ArchiveFormat): Promise<Conversion> {
  if (format === 'epub') {
    const { blocks, properties } = convertEpub(archive);
    return { batches: [{ blocks }], properties };
  }
  if (format === 'odt' || format === 'ods') {
    if (findElements(archive.readOptionalXml('META-INF/manifest.xml'), 'encryption-data').length > 0)
      throw new UnreadableFileError('is encrypted and needs a password');
    return {
      batches: format === 'odt' ? [{ blocks: convertOdt(archive) }] : convertOds(archive),
      properties: archive.readOptionalXml('meta.xml'),
    };
  }
  const part = archive.readPart(findMainPath(archive));
  const properties = archive.readOptionalXml('docProps/core.xml');
  if (format !== 'docx')
    return { batches: format === 'xlsx' ? convertXlsx(part) : [{ blocks: convertPptx(part) }], properties };
  const warnings: Warning[] = [];
  return { batches: [{ blocks: await convertDocx(part, warnings) }], properties, warnings };
}

function buildExtraction(
  { batches, properties, warnings = [] }: Conversion,
  format: ArchiveFormat,
  { url, options }: ExtractInput,
): Extraction {
  const resolveUrl = createUrlResolver(url);
  const resolveExternalUrl: UrlResolver = (href) => (href?.startsWith('#') ? undefined : resolveUrl(href));
  const extras = new Set(options.extras);
  const needsLinks = extras.has('links') || extras.has('linkContext');
  const { markdown, document, linkRoot } = serializeBatches(
    batches,
    { links: options.links, images: false, resolve: resolveExternalUrl },
    { keepTree: needsTree(extras), keepLinks: needsLinks },
  );
  const links = needsLinks ? collectLinks(linkRoot, resolveExternalUrl, extras.has('linkContext')) : undefined;
  const { name, mediaType } = documentFormats[format];
  if (!markdown)
    return createFailure(
      'unsupported_content',
      `The ${name} file has no content. ${warnings[0]?.message ?? ''}`.trim(),
    );

  const { title, metadata } = readProperties(properties);
  const content: Content = {
    mediaType,
    title: title ?? findTitle(document),
    markdown,
    metadata,
    ...buildExtras(document, extras),
    ...(links && { links }),
    ...(warnings.length > 0 && { warnings: warnings.slice(0, 10) }),
  };
  return { ok: true, content, staticReason: 'document' };
}

function readProperties(properties: Node | undefined): { title?: string; metadata: Metadata } {
  const readValues = (tag: string): string[] =>
    findElements(properties, tag)
      .map((node) => getText(node).trim())
      .filter(Boolean);
  const readFirst = (...tags: string[]): string | undefined => tags.flatMap(readValues)[0];
  const keywords = [...readValues('keywords'), ...readValues('keyword')].join(', ');
  return {
    title: readFirst('title'),
    metadata: {
      description: readFirst('description', 'subject'),
      // In OpenDocument, `creator` is the last editor.
      author: readFirst('initial-creator', 'creator'),
      language: readFirst('language'),
      published: readFirst('created', 'creation-date', 'date'),
      tags: keywords ? { keywords } : {},
    },
  };
}
