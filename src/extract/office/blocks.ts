import { createTextNode, getNormalizedText, Node } from '../html/tree.ts';

export interface TextFormat {
  strong?: boolean;
  em?: boolean;
  del?: boolean;
  code?: boolean;
  sup?: boolean;
  sub?: boolean;
}

/** The marker of a list item or a numbered heading. A bullet has an empty `label`. */
export interface ListMarker {
  level: number;
  label: string;
  /** True for a further paragraph of the open item at `level`. It displays no marker. */
  isContinuation?: boolean;
}

export interface Paragraph {
  content: Node[];
  headingLevel?: number;
  marker?: ListMarker;
  role?: 'code' | 'quote';
}

const formatTags = ['code', 'sub', 'sup', 'del', 'em', 'strong'] as const;

export function buildElement(tag: string, children: (Node | string)[], attrs?: Node['attrs']): Node {
  const element = new Node(tag, attrs);
  element.setChildren(children.map((child) => (typeof child === 'string' ? createTextNode(child) : child)));
  return element;
}

export function applyFormat(node: Node, format: TextFormat, href?: string): Node {
  for (const tag of formatTags) if (format[tag]) node = buildElement(tag, [node]);
  return href ? buildElement('a', [node], { href }) : node;
}

/** Converts the line feeds of `text` to line breaks. */
export function splitLines(text: string): Node[] {
  return text
    .split('\n')
    .flatMap((line, index) => (index ? [new Node('br'), createTextNode(line)] : createTextNode(line)));
}

export function isMonospaceFont(fontName = ''): boolean {
  return /\bmono\b|courier|consolas|menlo|monaco|lucida console|inconsolata|\bcode\b/i.test(fontName);
}

/** Returns the role of a paragraph style of Word, LibreOffice or Pandoc. */
export function getStyleRole(styleName: string): Paragraph['role'] {
  if (/^(?:(?:intense |block )?quot(?:e|ations?)|block text)$/i.test(styleName)) return 'quote';
  return /^(?:(?:source )?code(?: ?block)?|html preformatted|preformatted text)$/i.test(styleName) ? 'code' : undefined;
}

export function hasContent(node: Node): boolean {
  return node.text.trim() !== '' || node.children.some(hasContent);
}

function isEntirelyCode(node: Node): boolean {
  return node.tag === 'code' || (node.text.trim() === '' && node.children.every(isEntirelyCode));
}

/** Groups a flat sequence of paragraphs into nested lists, code blocks and block quotes. */
export class BlockBuilder {
  readonly blocks: Node[] = [];
  #openLists: { level: number; list: Node }[] = [];

  addBlocks(blocks: Node[]): void {
    for (const block of blocks) this.blocks.push(block);
    if (blocks.length > 0) this.#openLists = [];
  }

  addParagraph({ content, headingLevel, marker, role }: Paragraph): void {
    const previous = this.blocks.at(-1);
    if (!content.some(hasContent)) {
      if (previous?.tag === 'pre') previous.append(createTextNode('\n'));
    } else if (headingLevel) {
      this.addBlocks([buildElement(`h${Math.min(headingLevel, 6)}`, [`${marker?.label ?? ''} `, ...content])]);
    } else if (marker?.isContinuation) {
      this.#openLists = this.#openLists.filter(({ level }) => level <= marker.level);
      this.continueListItem([buildElement(role === 'code' ? 'pre' : 'p', content)]);
    } else if (marker) {
      this.#addListItem(content, marker);
    } else if (role === 'code' || content.every(isEntirelyCode)) {
      if (previous?.tag === 'pre') previous.append(buildElement('span', ['\n', ...content]));
      else this.addBlocks([buildElement('pre', content)]);
    } else if (role === 'quote') {
      if (previous?.tag === 'blockquote') previous.append(buildElement('p', content));
      else this.addBlocks([buildElement('blockquote', [buildElement('p', content)])]);
    } else this.addBlocks([buildElement('p', content)]);
  }

  /** Adds `blocks` to the open list item, if there is one. */
  continueListItem(blocks: Node[]): void {
    const item = this.#openLists.at(-1)?.list.children.at(-1);
    if (item) for (const block of blocks) item.append(block);
    else this.addBlocks(blocks);
  }

  /** Markdown can only number an item as `1.`, so any other label, such as `4.2` or `(b)`, is text after a bullet. */
  #addListItem(content: Node[], { level, label }: ListMarker): void {
    const number = /^(0|[1-9]\d{0,6})[.)]?$/.exec(label)?.[1];
    const tag = number === undefined ? 'ul' : 'ol';
    const item = buildElement('li', [buildElement('p', number === undefined ? [`${label} `, ...content] : content)], {
      value: number,
    });
    this.#openLists = this.#openLists.filter(
      (open) => open.level < level || (open.level === level && open.list.tag === tag),
    );
    if (this.#openLists.at(-1)?.level !== level) {
      const parentItem = this.#openLists.at(-1)?.list.children.at(-1);
      const siblings = parentItem?.children ?? this.blocks;
      const previous = siblings.at(-1);
      const list = previous?.tag === tag ? previous : new Node(tag);
      if (list !== previous) siblings.push(list);
      list.parent = parentItem;
      this.#openLists.push({ level, list });
    }
    this.#openLists.at(-1)!.list.append(item);
  }
}

/** Builds a table from rows of `td` elements. Without `hasHeader`, the content decides whether row 1 is the header. */
export function buildTable(rows: Node[][], hasHeader: boolean): Node {
  if (hasHeader || isLikelyHeader(rows)) for (const cell of rows[0] ?? []) cell.tag = 'th';
  // The Markdown writer skips a row without cells, which would extend the spans above it into the next row.
  return buildElement(
    'table',
    rows.map((cells) => buildElement('tr', cells.length > 0 ? cells : [new Node('td')])),
  );
}

/**
 * Authors usually style a header row without marking it. A two-column table is often labels and values, so it has a
 * header only if text is above a column of numbers.
 */
function isLikelyHeader([firstRow = [], ...bodyRows]: Node[][]): boolean {
  const labels = firstRow.map(getNormalizedText);
  if (labels.some((label) => label.length > 120)) return false;
  if (Math.max(labels.length, bodyRows[0]?.length ?? 0) > 2) return true;
  const isNumber = (cell: Node | undefined): boolean =>
    !!cell && /^\D{0,4}\d[\d\s.,]*\D{0,4}$/.test(getNormalizedText(cell).slice(0, 40));
  return bodyRows.length > 1 && /^\D+$/.test(labels[1] ?? '') && bodyRows.every((row) => isNumber(row[1]));
}

/** Collects footnotes and endnotes in the markup that the Markdown writer recognizes. */
export class NoteCollector {
  readonly definitions: Node[] = [];

  /** Adds a note, and returns a function that builds a reference to it. */
  addNote(buildBlocks: () => Node[]): () => Node {
    const number = String(this.definitions.length + 1);
    const definition = new Node('div', { id: `note-${number}` });
    this.definitions.push(definition);
    definition.setChildren(buildBlocks());
    return () => buildElement('sup', [buildElement('a', [number], { href: `#note-${number}` })]);
  }
}
