import type { Metadata } from '../../core/content.ts';
import { createFailure, type Result } from '../../core/failure.ts';
import { documentLimits } from '../document-limits.ts';
import { addBullets } from './bullets.ts';
import { addCheckboxes, extractCheckboxFields, findDrawnCheckboxes } from './checkboxes.ts';
import { hasCorruptContentStream, isPageCorrupt } from './corruption.ts';
import { withDocument } from './file.ts';
import { PageFrame } from './page-frame.ts';
import { getHeight, rotateBox, rotateSize, getWidth } from './geometry.ts';
import { readGraphics } from './graphics.ts';
import type { Box, RawDocument, RawPage } from './model.ts';
import { allocateBytes, readScratchFloat, readScratchInt, pdfium, readString, scratchPointer } from './pdfium.ts';
import { renderPage, hasTextLikePixels } from './raster.ts';
import type { PageLink } from './run-builder.ts';
import { readTextLayer } from './text-layer.ts';

const maxLinksPerPage = 1000;
/** Limits on per-page corruption checks, which are expensive because each copies the page's shared fonts. */
const maxCorruptionChecks = { blankPages: 20, corruptFile: 300 };

export function readPdf(body: Uint8Array, url: string, maxPages = Infinity): Result<{ document: RawDocument }> {
  return withDocument(body, (handle) => {
    const totalPages = pdfium.FPDF_GetPageCount(handle);
    const pageCount = Math.min(totalPages, maxPages);
    if (pageCount > documentLimits.pages) {
      const message = `The PDF has ${totalPages} pages: the limit is ${documentLimits.pages}. Set maxPages to read fewer pages.`;
      return createFailure('unsupported_content', message);
    }
    const pages = Array.from({ length: pageCount }, (_, index) => readPage(handle, index, url));
    // Scan the whole file only if over 10% of its pages are read, since the scan would otherwise dominate, and only if
    // it is not encrypted, since encrypted streams never inflate.
    const isFileCorrupt =
      pageCount > totalPages / 10 &&
      pdfium.FPDF_GetSecurityHandlerRevision(handle) < 0 &&
      hasCorruptContentStream(body);
    const pagesToCheck = [...pages.entries()].filter(
      ([, page]) => !page.problem && !page.needsOcr && (isFileCorrupt || !page.layers.length),
    );
    for (const [index, page] of pagesToCheck.slice(
      0,
      isFileCorrupt ? maxCorruptionChecks.corruptFile : maxCorruptionChecks.blankPages,
    )) {
      if (isPageCorrupt(handle, index)) page.problem = 'damaged';
    }
    // In a mostly-text PDF, skip OCR (a second or more per page) for covers and illustrations without text-like pixels.
    const ocrCandidates = [...pages.keys()].filter((index) => pages[index]!.needsOcr);
    if (ocrCandidates.length < pageCount / 2) {
      for (const index of ocrCandidates.slice(0, documentLimits.ocrPages))
        pages[index]!.needsOcr = hasTextLikePixels(handle, index);
    }
    return { ok: true, document: { ...readMetadata(handle), totalPages, pages } };
  });
}

function readPage(document: number, index: number, url: string): RawPage {
  let page = pdfium.FPDF_LoadPage(document, index);
  if (!page) {
    return { width: 0, height: 0, layers: [], rules: [], figures: [], links: [], needsOcr: false, problem: 'damaged' };
  }
  const frame = new PageFrame(page);
  const links = readLinks(document, page, frame, url);
  const hasFormFields = pdfium.FPDF_GetFormType(document) && pdfium.FPDFPage_GetAnnotCount(page);
  const checkboxFields = hasFormFields ? extractCheckboxFields(page, frame) : [];
  if (hasFormFields) page = flattenFormFields(document, index, page);
  const { rules, images, drawings, dots, shapes, outlineSegmentCount } = readGraphics(page, frame);
  const { layers, characterCount, unmappedCount } = readTextLayer(page, frame, links, rules);
  pdfium.FPDF_ClosePage(page);

  const rotation = (layers[0]?.rotation ?? 0) + frame.rotation;
  const rotateToLayer = (box: Box): Box => rotateBox(box, frame, rotation);
  const checkboxes = checkboxFields.length ? checkboxFields : findDrawnCheckboxes(shapes);
  if (layers[0])
    addCheckboxes(
      layers[0].runs,
      checkboxes.map((box) => ({ ...box, ...rotateToLayer(box) })),
    );
  if (layers[0]) addBullets(layers[0].runs, dots.map(rotateToLayer));

  const computeCoverage = (box: Box): number => (getWidth(box) * getHeight(box)) / (frame.width * frame.height);
  const imageCoverage = images.reduce((sum, image) => sum + computeCoverage(image), 0);
  const { height } = rotateSize(frame, rotation);
  // Scanners and archives add a line of native text in the margin of a scanned page.
  const hasOnlyMarginText =
    characterCount < 200 && layers[0]?.runs.every((run) => run.y1 < 0.1 * height || run.y0 > 0.9 * height);
  return {
    ...rotateSize(frame, frame.rotation),
    layers,
    rules: rules.map(rotateToLayer),
    figures: [...images, ...drawings]
      .filter((box) => computeCoverage(box) > 0.01 && computeCoverage(box) < 0.8)
      .map(rotateToLayer),
    links: links.map((link) => link.url),
    needsOcr: characterCount
      ? unmappedCount > 0.4 * characterCount || (imageCoverage > 0.7 && hasOnlyMarginText === true)
      : imageCoverage > 0.02 || outlineSegmentCount > 500,
    problem: unmappedCount > 0.1 * characterCount ? 'unmapped_text' : undefined,
  };
}

/** Flattens and reloads `page`, which converts form field values to page text. Returns the handle to use. */
function flattenFormFields(document: number, index: number, page: number): number {
  // Rendering generates the fields' appearance streams, which many PDFs omit.
  renderPage(page, 1, 1);
  if (pdfium.FPDFPage_Flatten(page, 0) !== 1) return page;
  pdfium.FPDF_ClosePage(page);
  return pdfium.FPDF_LoadPage(document, index);
}

function readLinks(document: number, page: number, frame: PageFrame, baseUrl: string): PageLink[] {
  const links: PageLink[] = [];
  using position = allocateBytes(new Uint8Array(4));
  while (links.length < maxLinksPerPage && pdfium.FPDFLink_Enumerate(page, position.pointer, scratchPointer)) {
    const link = readScratchInt(0);
    const action = pdfium.FPDFLink_GetAction(link);
    const target =
      action &&
      readString('utf8', (buffer, byteLength) => pdfium.FPDFAction_GetURIPath(document, action, buffer, byteLength));
    const url = target && URL.parse(target, baseUrl);
    if (!url || !/^(?:https?|mailto):$/.test(url.protocol) || !pdfium.FPDFLink_GetAnnotRect(link, scratchPointer))
      continue;
    links.push({
      ...frame.createBox(readScratchFloat(0), readScratchFloat(1), readScratchFloat(2), readScratchFloat(3)),
      url: url.href,
    });
  }
  return links;
}

function readMetadata(document: number): Pick<RawDocument, 'title' | 'metadata'> {
  const readField = (name: string): string | undefined => {
    using key = allocateBytes(Buffer.from(`${name}\0`));
    const value = readString('utf16le', (buffer, byteLength) =>
      pdfium.FPDF_GetMetaText(document, key.pointer, buffer, byteLength),
    );
    return value.replaceAll(/\s+/g, ' ').trim() || undefined;
  };
  const keywords = readField('Keywords');
  const metadata: Metadata = {
    description: readField('Subject'),
    author: readField('Author'),
    language:
      readString('utf16le', (buffer, byteLength) => pdfium.FPDFCatalog_GetLanguage(document, buffer, byteLength)) ||
      undefined,
    published: /^(?:D:)?(\d{4})(\d\d)(\d\d)/
      .exec(readField('CreationDate') ?? '')
      ?.slice(1)
      .join('-'),
    tags: keywords ? { keywords } : {},
  };
  return { title: readField('Title'), metadata };
}
