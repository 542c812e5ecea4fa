import type { Anchor } from '../../core/content.ts';
import { mapInSteps, runWithYields } from '../../core/iteration.ts';
import { convertInlineToText } from './inline-text.ts';
import { scanDocument, type Span } from './blocks.ts';

export interface Heading {
  /** The index of its line in the Markdown. */
  offset: number;
  level: number;
  text: string;
}

/** A range of the Markdown from one heading to the next. */
export interface Section {
  start: number;
  end: number;
  headingPath: string[];
  /** The anchors inside the section, in order. */
  anchors: Anchor[];
  /** The id that addresses the start of the section if none of `anchors` does: its parent's, or the PDF page's. */
  inheritedId?: string;
}

const maxHeadingChars = 300;

/** Returns the headings that are outside code, lists and block quotes. */
export async function listHeadings(markdown: string): Promise<Heading[]> {
  const { headingLines } = await runWithYields(scanDocument(markdown));
  return runWithYields(mapInSteps(headingLines, (line) => parseHeading(markdown, line)));
}

function parseHeading(markdown: string, { start, end }: Span): Heading {
  const [, marker = '', text = ''] = /^ *(#+)\s+(.*)/.exec(markdown.slice(start, Math.min(end, start + 4000))) ?? [];
  return { offset: start, level: marker.length, text: convertInlineToText(text).slice(0, maxHeadingChars) };
}

/** Splits `markdown` at `headingLines`. A heading that is directly followed by a subheading shares that one's section. */
export function* generateSections(markdown: string, headingLines: Span[], anchors: Anchor[]): Generator<Section> {
  const ancestors: (Heading & { id?: string })[] = [];
  let section: Section = { start: 0, end: 0, headingPath: [], anchors: [] };
  let anchorIndex = 0;
  let pageId: string | undefined;

  function* endSection(end: number): Generator<Section> {
    for (; anchorIndex < anchors.length && anchors[anchorIndex]!.offset < end; anchorIndex++) {
      const anchor = anchors[anchorIndex]!;
      section.anchors.push(anchor);
      if (anchor.id.startsWith('page=')) pageId = anchor.id;
    }
    if (end > section.start) yield { ...section, end };
  }

  const idByOffset = new Map(anchors.toReversed().map(({ offset, id }) => [offset, id]));
  for (const line of headingLines) {
    const heading = parseHeading(markdown, line);
    const previous = ancestors.at(-1);
    const bodyStart = previous ? markdown.indexOf('\n', previous.offset) : 0;
    const hasBody = /\S/.test(markdown.slice(bodyStart, heading.offset));
    const continuesSection = !hasBody && (previous?.level ?? 0) < heading.level;
    if (!continuesSection) {
      yield* endSection(heading.offset);
      section = { start: heading.offset, end: 0, headingPath: [], anchors: [] };
    }
    while (ancestors.length > 0 && ancestors.at(-1)!.level >= heading.level) ancestors.pop();
    ancestors.push({ ...heading, id: idByOffset.get(heading.offset) });
    section.headingPath = ancestors.map(({ text }) => text);
    section.inheritedId = pageId ?? ancestors.findLast(({ id }) => id !== undefined)?.id;
  }
  yield* endSection(markdown.length);
}

/** Returns `url` with the fragment `id`. The route of a single-page app is kept in place of the fragment. */
export function buildAnchorUrl(url: string, id: string | undefined): string {
  if (/#[/!]/.test(url)) return url;
  const [baseUrl = ''] = url.split('#', 1);
  return id === undefined
    ? baseUrl
    : `${baseUrl}#${encodeURI(id.toWellFormed()).replace(/[#()]/g, (character) => `%${character.charCodeAt(0).toString(16)}`)}`;
}
