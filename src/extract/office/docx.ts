import { decodeText } from '../../core/text-decoding.ts';
import type { Warning } from '../../core/warning.ts';
import { Node } from '../html/tree.ts';
import { Archive, findTarget, type Part } from './archive.ts';
import {
  BlockBuilder,
  buildElement,
  buildTable,
  getStyleRole,
  hasContent,
  NoteCollector,
  splitLines,
} from './blocks.ts';
import { InlineConverter } from './docx-inline.ts';
import { DocxNumbering } from './docx-numbering.ts';
import { DocxStyles } from './docx-styles.ts';
import { selectAlternative } from './graphics.ts';
import { parseHtmlPart, parseMhtmlPart } from './html-part.ts';
import { convertEquation } from './omml.ts';
import { findChild, findElements, getChildren, getValue, isEnabled, isTrue, parseCount } from './xml.ts';

/** Word's limit on the columns of a table. */
const maxColumnCount = 63;

/** Converts a Word file's main part to HTML blocks. Adds to `warnings` for each imported file that is not read. */
export async function convertDocx(part: Part, warnings: Warning[]): Promise<Node[]> {
  const notes = new NoteCollector();
  return [...(await convertBody(part, notes, warnings)), ...notes.definitions];
}

async function convertBody(part: Part, notes: NoteCollector, warnings: Warning[]): Promise<Node[]> {
  const converter = new DocxConverter(part, notes);
  const blocks = converter.convertBlocks(findChild(part.root, 'body'), part);
  for (const { container, path } of converter.importedChunks) {
    const chunkBlocks = await convertImportedChunk(part.archive, path, notes, warnings);
    if (chunkBlocks) container.setChildren(chunkBlocks);
    else {
      const message = `The imported file ${JSON.stringify(path.slice(0, 100))} was not read: only HTML, MHTML, DOCX and plain text are supported.`;
      warnings.push({ code: 'text_not_read', message });
    }
  }
  return blocks;
}

/** Converts the target of a `w:altChunk` element. Returns undefined if its format is not supported. */
async function convertImportedChunk(
  archive: Archive,
  path: string,
  notes: NoteCollector,
  warnings: Warning[],
): Promise<Node[] | undefined> {
  if (!archive.hasEntry(path)) return undefined;
  const bytes = archive.readBytes(path);
  const prefix = decodeText(bytes.subarray(0, 1024), { prescanBytes: 0 });
  if (prefix.startsWith('PK\x03\x04')) {
    const innerArchive = await Archive.open(bytes, archive);
    const mainPath = findTarget(innerArchive.readRelationships(''), 'officeDocument');
    return mainPath === undefined ? undefined : convertBody(innerArchive.readPart(mainPath), notes, warnings);
  }
  if (prefix.startsWith('{\\rtf') || /<\?mso-application|<pkg:package/.test(prefix)) return undefined;
  if (/^MIME-Version:/im.test(prefix)) return parseMhtmlPart(bytes)?.children;
  if (/html?$/i.test(path) || (/^\s*</.test(prefix) && !path.endsWith('.txt')))
    return [parseHtmlPart(bytes, path.endsWith('.xhtml'))];
  return [buildElement('p', splitLines(decodeText(bytes, { prescanBytes: 0 })))];
}

class DocxConverter {
  /** The empty elements that the caller must fill with the imported file at `path`. */
  readonly importedChunks: { container: Node; path: string }[] = [];
  readonly #styles: DocxStyles;
  readonly #numbering: DocxNumbering;
  readonly #notes: NoteCollector;
  /** By the tag of a reference and the note's id. */
  readonly #notesByKey = new Map<string, { element: Node; part: Part; buildReference?: () => Node }>();

  constructor({ archive, relationships }: Part, notes: NoteCollector) {
    this.#styles = new DocxStyles(archive.readOptionalXml(findTarget(relationships, 'styles') ?? 'word/styles.xml'));
    this.#numbering = new DocxNumbering(
      archive.readOptionalXml(findTarget(relationships, 'numbering') ?? 'word/numbering.xml'),
      this.#styles,
    );
    this.#notes = notes;
    for (const tag of ['footnote', 'endnote']) {
      const path = findTarget(relationships, `${tag}s`);
      if (path === undefined || !archive.hasEntry(path)) continue;
      const part = archive.readPart(path);
      for (const element of getChildren(part.root, tag))
        this.#notesByKey.set(`${tag}Reference ${element.attrs.id}`, { element, part });
    }
  }

  convertBlocks(container: Node | undefined, part: Part): Node[] {
    const builder = new BlockBuilder();
    const visitChildren = (parent: Node | undefined): void => {
      for (const node of parent?.children ?? []) {
        const { tag } = node;
        if (tag === 'p') this.#addParagraph(node, part, builder);
        else if (tag === 'tbl') builder.addBlocks([this.#convertTable(node, part)]);
        else if (tag === 'oMath') builder.addBlocks([convertEquation(node, true)]);
        else if (tag === 'AlternateContent') visitChildren(selectAlternative(node));
        else if (tag === 'altChunk') {
          const chunk = { container: new Node('div'), path: part.relationships.get(node.attrs.id)?.target ?? '' };
          this.importedChunks.push(chunk);
          builder.addBlocks([chunk.container]);
        } else if (tag !== 'del' && tag !== 'moveFrom' && !tag.endsWith('Pr')) visitChildren(node);
      }
    };
    visitChildren(container);
    return builder.blocks;
  }

  #addParagraph(paragraph: Node, part: Part, builder: BlockBuilder): void {
    const styleId = getValue(paragraph, 'pPr', 'pStyle') ?? this.#styles.defaultParagraphStyleId;
    const paragraphStyles = this.#styles.getChain(styleId);
    const sources = [paragraph, ...paragraphStyles];
    const inline = new InlineConverter({
      part,
      styles: this.#styles,
      paragraphStyles,
      convertBlocks: (container) => this.convertBlocks(container, part),
      buildNoteReference: (reference) => this.#buildNoteReference(reference),
    });
    inline.visitChildren(paragraph);
    const { content, anchoredBlocks } = inline;
    const isMarkRemoved = ['del', 'moveFrom', 'vanish'].some((tag) =>
      isEnabled(findChild(paragraph, 'pPr', 'rPr', tag)),
    );
    if (!isMarkRemoved || content.some(hasContent)) {
      builder.addParagraph({
        content,
        headingLevel: getHeadingLevel(sources, styleId),
        marker: this.#numbering.createNextMarker(sources),
        role: paragraphStyles.map((style) => getStyleRole(getValue(style, 'name') ?? '')).find(Boolean),
      });
    }
    builder.continueListItem(anchoredBlocks);
  }

  #buildNoteReference({ tag, attrs }: Node): Node | undefined {
    const key = `${tag} ${attrs.id}`;
    const note = this.#notesByKey.get(key);
    if (!note) return undefined;
    // Remove the note during its conversion, because a corrupt note can refer to itself.
    this.#notesByKey.delete(key);
    note.buildReference ??= this.#notes.addNote(() => this.convertBlocks(note.element, note.part));
    this.#notesByKey.set(key, note);
    return note.buildReference();
  }

  #convertTable(table: Node, part: Part): Node {
    const sourceRows = findElements(table, 'tr').filter((row) => !findChild(row, 'trPr', 'del'));
    let cellsAbove = new Map<number, Node>();
    const rows = sourceRows.map((row) => {
      const cellsByColumn = new Map<number, Node>();
      let columnIndex = Math.min(parseCount(getValue(row, 'trPr', 'gridBefore'), 0), maxColumnCount);
      const cells = columnIndex > 0 ? [new Node('td', { colspan: String(columnIndex) })] : [];
      for (const sourceCell of findElements(row, 'tc')) {
        const columnSpan = Math.min(parseCount(getValue(sourceCell, 'tcPr', 'gridSpan'), 1) || 1, maxColumnCount);
        const merge = findChild(sourceCell, 'tcPr', 'vMerge');
        let cell = merge && merge.attrs.val !== 'restart' ? cellsAbove.get(columnIndex) : undefined;
        if (cell) cell.attrs.rowspan = String(parseCount(cell.attrs.rowspan, 1) + 1);
        else {
          cell = buildElement('td', this.convertBlocks(sourceCell, part), { colspan: String(columnSpan) });
          cells.push(cell);
        }
        cellsByColumn.set(columnIndex, cell);
        columnIndex += columnSpan;
      }
      cellsAbove = cellsByColumn;
      return cells;
    });
    return buildTable(rows, isEnabled(findChild(sourceRows[0], 'trPr', 'tblHeader')) || this.#hasStyledFirstRow(table));
  }

  /** Word enables the first-row option on every new table, so it marks a header only if the style formats that row. */
  #hasStyledFirstRow(table: Node): boolean {
    const { firstRow, val = '0' } = findChild(table, 'tblPr', 'tblLook')?.attrs ?? {};
    const isOptionEnabled = firstRow === undefined ? (Number.parseInt(val, 16) & 0x20) !== 0 : isTrue(firstRow);
    const styles = this.#styles.getChain(getValue(table, 'tblPr', 'tblStyle'));
    return (
      isOptionEnabled &&
      styles.some((style) => getChildren(style, 'tblStylePr').some(({ attrs }) => attrs.type === 'firstRow'))
    );
  }
}

/** Returns the level of the nearest outline level or built-in heading style. `sources` are a paragraph and its styles. */
function getHeadingLevel(sources: Node[], styleId: string | undefined): number | undefined {
  const parseStyleName = (name = ''): number | undefined =>
    /^title$/i.test(name) ? 1 : Number(/^heading ?([1-9])$/i.exec(name)?.[1]) || undefined;
  for (const source of sources) {
    const builtInLevel = parseStyleName(getValue(source, 'name'));
    // Custom styles, such as a subtitle or an author line, are often based on the title style.
    if (builtInLevel && (source === sources[1] || !/^title$/i.test(getValue(source, 'name')!))) return builtInLevel;
    const outlineLevel = findChild(source, 'pPr', 'outlineLvl');
    // Level 9 is body text.
    if (outlineLevel) return (parseCount(outlineLevel.attrs.val, 9) + 1) % 10 || undefined;
  }
  return sources.length === 1 ? parseStyleName(styleId) : undefined;
}
