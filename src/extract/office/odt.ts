import { convertMathElement } from '../html/math.ts';
import { createNameSet, createTextNode, Node } from '../html/tree.ts';
import { type Archive, resolvePath } from './archive.ts';
import {
  applyFormat,
  BlockBuilder,
  buildElement,
  buildTable,
  getStyleRole,
  isMonospaceFont,
  type ListMarker,
  NoteCollector,
  type TextFormat,
} from './blocks.ts';
import { formatCounter } from './number-formats.ts';
import { expandWhitespace, findStyleProperty, OdfStyles } from './odf-styles.ts';
import { findChild, findElement, findElements, getText, isTrue, parseCount } from './xml.ts';

/** Comments, deleted text, ruby readings, index templates, cached list labels, image data and image descriptions. */
const omittedTags = createNameSet('annotation tracked-changes ruby-text forms number binary-data desc script');
const maxListLevel = 9;
const maxRepeatCount = 64;

interface ListState {
  style: Node | undefined;
  counters: (number | undefined)[];
}

/** Converts an OpenDocument text file to HTML blocks. */
export function convertOdt(archive: Archive): Node[] {
  const content = archive.readXml('content.xml');
  const styles = new OdfStyles();
  styles.addStyles(findChild(archive.readOptionalXml('styles.xml'), 'styles'));
  styles.addStyles(findChild(content, 'automatic-styles'));
  const converter = new OdtConverter(archive, styles);
  return [...converter.convertBlocks(findChild(content, 'body', 'text')), ...converter.notes.definitions];
}

function isOmitted({ tag, attrs }: Node): boolean {
  return omittedTags.has(tag) || tag.endsWith('-source') || attrs.display === 'none' || isTrue(attrs['is-hidden']);
}

/** Counts an item at `level` and returns its marker. `startValue` restarts the numbering. */
function createNextMarker({ style, counters }: ListState, level: number, startValue: string | undefined): ListMarker {
  const findLevelStyle = (index: number): Node | undefined =>
    style?.children.find(({ attrs }) => attrs.level === String(index + 1));
  const getStart = (index: number): number => parseCount(findLevelStyle(index)?.attrs['start-value'], 1);
  counters.length = level + 1;
  counters[level] = parseCount(startValue, (counters[level] ?? getStart(level) - 1) + 1);
  const attrs = findLevelStyle(level)?.attrs;
  if (!attrs?.['num-format']) return { level, label: '' };
  const numbers: string[] = [];
  for (let index = Math.max(0, level + 1 - parseCount(attrs['display-levels'], 1)); index <= level; index++)
    numbers.push(formatCounter(counters[index] ?? getStart(index), findLevelStyle(index)?.attrs['num-format'] ?? ''));
  const label = `${attrs['num-prefix'] ?? ''}${numbers.filter(Boolean).join('.')}${attrs['num-suffix'] ?? ''}`;
  return { level, label: label.slice(0, 100).trim() };
}

class OdtConverter {
  readonly notes = new NoteCollector();
  readonly #archive: Archive;
  readonly #styles: OdfStyles;
  readonly #outline: ListState;
  readonly #isBodyMonospace: boolean;
  /** The lists that a later list can continue, by `id` and by style name. */
  readonly #listsByKey = new Map<string, ListState>();

  constructor(archive: Archive, styles: OdfStyles) {
    this.#archive = archive;
    this.#styles = styles;
    this.#outline = { style: styles.getChain('outline-style', '')[0], counters: [] };
    this.#isBodyMonospace = isMonospaceFont(
      findStyleProperty(styles.getChain('paragraph', 'Standard'), 'text-properties', 'font-name'),
    );
  }

  convertBlocks(container: Node | undefined): Node[] {
    const builder = new BlockBuilder();
    for (const node of container?.children ?? []) this.#visitBlock(node, builder);
    return builder.blocks;
  }

  #visitBlock(node: Node, builder: BlockBuilder): void {
    if (isOmitted(node)) return;
    if (node.tag === 'p' || node.tag === 'h') this.#addParagraph(node, builder);
    else if (node.tag === 'list') this.#addList(node, builder, this.#startList(node), 0);
    else if (node.tag === 'table') builder.addBlocks([this.#convertTable(node)]);
    else for (const child of node.children) this.#visitBlock(child, builder);
  }

  #startList({ attrs }: Node): ListState {
    const styleKey = `style ${attrs['style-name']}`;
    const continuedKey = attrs['continue-list'] ?? (isTrue(attrs['continue-numbering']) ? styleKey : '');
    const list = {
      style: this.#styles.getChain('list-style', attrs['style-name'])[0],
      counters: this.#listsByKey.get(continuedKey)?.counters ?? [],
    };
    this.#listsByKey.set(styleKey, list).set(attrs.id ?? styleKey, list);
    return list;
  }

  #addList(element: Node, builder: BlockBuilder, list: ListState, level: number): void {
    for (const item of element.children) {
      for (const [index, node] of item.children.filter(({ tag }) => /^(?:p|h|list)$/.test(tag)).entries()) {
        if (node.tag === 'list') this.#addList(node, builder, list, Math.min(level + 1, maxListLevel));
        else if (index === 0 && item.tag === 'list-item')
          this.#addParagraph(node, builder, createNextMarker(list, level, item.attrs['start-value']));
        else {
          const continuation = new BlockBuilder();
          this.#addParagraph(node, continuation);
          builder.continueListItem(continuation.blocks);
        }
      }
    }
  }

  #addParagraph(paragraph: Node, builder: BlockBuilder, marker?: ListMarker): void {
    const { tag, attrs } = paragraph;
    if (isTrue(findElement(paragraph, 'hidden-paragraph')?.attrs['is-hidden'])) return;
    const styles = this.#styles.getChain('paragraph', attrs['style-name']);
    const styleNames = styles.map((style) => style.attrs['display-name'] ?? style.attrs.name ?? '');
    // Pandoc uses the Title style without defining it.
    let headingLevel = styleNames.includes('Title') || attrs['style-name'] === 'Title' ? 1 : undefined;
    if (tag === 'h') {
      headingLevel = Math.min(parseCount(attrs['outline-level'], 1) || 1, maxListLevel + 1);
      if (!isTrue(attrs['is-list-header']))
        marker ??= createNextMarker(this.#outline, headingLevel - 1, attrs['start-value']);
    }
    const anchored = new BlockBuilder();
    // The emphasis of a named paragraph style belongs to its role. That of an automatic style is direct formatting.
    const emphasisStyles = headingLevel ? [] : styles.filter((style) => style.parent?.tag === 'automatic-styles');
    const content = this.#convertInline(paragraph, { styles, emphasisStyles }, anchored);
    builder.addParagraph({ content, headingLevel, marker, role: styleNames.map(getStyleRole).find(Boolean) });
    builder.continueListItem(anchored.blocks);
  }

  /** Converts the children of `parent`. The content of text boxes and shapes goes to `anchored`. */
  #convertInline(
    parent: Node,
    scope: { styles: Node[]; emphasisStyles: Node[]; href?: string },
    anchored: BlockBuilder,
  ): Node[] {
    const isHidden = findStyleProperty(scope.styles, 'text-properties', 'display') === 'none';
    const format = this.#getFormat(scope.styles, scope.emphasisStyles);
    return parent.children.flatMap((node): Node | Node[] => {
      const { tag, attrs } = node;
      const text = tag === '#text' ? node.text.replaceAll(/[ \t\r\n]+/g, ' ') : expandWhitespace(node);
      if (isOmitted(node) || (isHidden && tag !== 'span') || (tag === 'title' && parent.tag === 'frame')) return [];
      if (text !== undefined)
        return text === '\n' ? new Node('br') : applyFormat(createTextNode(text), format, scope.href);
      if (tag === 'note') return this.notes.addNote(() => this.convertBlocks(findChild(node, 'note-body')))();
      if (tag === 'object') return this.#convertFormula(node);
      if (/^(?:p|h|list|table)$/.test(tag)) {
        this.#visitBlock(node, anchored);
        return [];
      }
      // Keep only the nearest styles, so that the time is linear in the nesting depth.
      const spanStyles = tag === 'span' ? this.#styles.getChain('text', attrs['style-name']) : [];
      const [styles, emphasisStyles] = [scope.styles, scope.emphasisStyles].map((outer) =>
        [...spanStyles, ...outer].slice(0, 40),
      ) as [Node[], Node[]];
      return this.#convertInline(
        node,
        { styles, emphasisStyles, href: tag === 'a' ? attrs.href : scope.href },
        anchored,
      );
    });
  }

  #getFormat(styles: Node[], emphasisStyles: Node[]): TextFormat {
    const findEmphasis = (attribute: string): string =>
      findStyleProperty(emphasisStyles, 'text-properties', attribute) ?? '';
    return {
      strong: /^(?:bold|[6-9]00)$/.test(findEmphasis('font-weight')),
      em: /^(?:italic|oblique)$/.test(findEmphasis('font-style')),
      del: !/^(?:none|)$/.test(findEmphasis('text-line-through-style')),
      sup: /^(?:super|[1-9])/.test(findEmphasis('text-position')),
      sub: /^(?:sub|-)/.test(findEmphasis('text-position')),
      code:
        !this.#isBodyMonospace &&
        isMonospaceFont(findStyleProperty(styles, 'text-properties', 'font-name')?.replace(/\d+$/, '')),
    };
  }

  #convertFormula(object: Node): Node[] {
    const math =
      findChild(object, 'math') ??
      this.#archive.readOptionalXml(object.attrs.href && resolvePath('', `${object.attrs.href}/content.xml`));
    if (math.tag !== 'math') return [];
    // LibreOffice marks every formula as a block, and annotates it with its own syntax.
    math.attrs = {};
    for (const annotation of findElements(math, 'annotation'))
      annotation.parent!.children = annotation.parent!.children.filter((node) => node !== annotation);
    convertMathElement(math);
    return [math];
  }

  #convertTable(table: Node): Node {
    const sourceRows = findElements(table, 'table-row');
    const rows = sourceRows.map((row) =>
      findElements(row, 'table-cell', 'covered-table-cell').flatMap((cell) => {
        if (cell.tag !== 'table-cell') return [];
        const { 'number-columns-spanned': colspan, 'number-rows-spanned': rowspan } = cell.attrs;
        const repeatCount = Math.min(parseCount(cell.attrs['number-columns-repeated'], 1), maxRepeatCount);
        if (repeatCount > 1) this.#archive.consumeBudget(repeatCount * (getText(cell).length + 40));
        return Array.from({ length: repeatCount }, () =>
          buildElement('td', this.convertBlocks(cell), { colspan, rowspan }),
        );
      }),
    );
    return buildTable(rows, sourceRows[0]?.parent?.tag === 'table-header-rows');
  }
}
