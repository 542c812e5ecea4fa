import { hex as findDingbat } from 'dingbat-to-unicode';
import { createTextNode, Node, walkElements } from '../html/tree.ts';
import type { Part } from './archive.ts';
import { applyFormat, buildElement, isMonospaceFont, type TextFormat } from './blocks.ts';
import { type DocxStyles, findProperty } from './docx-styles.ts';
import { convertGraphic, selectAlternative } from './graphics.ts';
import { convertEquation } from './omml.ts';
import { findChild, getChildren, getText, getValue, isEnabled, parseCount } from './xml.ts';

export interface InlineContext {
  part: Part;
  styles: DocxStyles;
  paragraphStyles: Node[];
  convertBlocks(container: Node): Node[];
  buildNoteReference(reference: Node): Node | undefined;
}

interface Scope {
  href?: string;
  isDeleted?: boolean;
}

const characterByTag = new Map(Object.entries({ tab: '\t', ptab: '\t', noBreakHyphen: '-' }));
const formatCheckbox = (isChecked: boolean): string => (isChecked ? '☒' : '☐');

/** Converts the content of one Word paragraph. */
export class InlineConverter {
  readonly content: Node[] = [];
  /** The text boxes, charts and diagrams that are anchored in the paragraph. */
  readonly anchoredBlocks: Node[] = [];
  readonly #context: InlineContext;
  /** The open complex fields. They end with the paragraph, so that a missing end cannot extend a link. */
  readonly #fields: { instruction: string; href?: string }[] = [];

  constructor(context: InlineContext) {
    this.#context = context;
  }

  visitChildren(parent: Node | undefined, scope: Scope = {}): void {
    for (const node of parent?.children ?? []) {
      const { tag, attrs } = node;
      const checkbox = tag === 'sdt' ? findChild(node, 'sdtPr', 'checkbox') : undefined;
      if (tag === 'r') this.#visitRun(node, scope);
      // Visit deleted runs too: one may end a field that is not deleted.
      else if (tag === 'del' || tag === 'moveFrom') this.visitChildren(node, { ...scope, isDeleted: true });
      else if (tag === 'hyperlink') {
        const target = this.#context.part.relationships.get(attrs.id)?.target;
        this.visitChildren(node, { ...scope, href: target && appendFragment(target, attrs.anchor) });
      } else if (tag === 'fldSimple')
        this.visitChildren(node, { ...scope, href: parseHyperlinkField(attrs.instr ?? '') ?? scope.href });
      else if (tag === 'AlternateContent') this.visitChildren(selectAlternative(node), scope);
      else if (tag === 'oMath' || checkbox) {
        if (scope.isDeleted) continue;
        this.content.push(
          checkbox
            ? createTextNode(formatCheckbox(isEnabled(findChild(checkbox, 'checked'))))
            : convertEquation(node, parent?.tag === 'oMathPara'),
        );
      } else if (!tag.endsWith('Pr')) this.visitChildren(node, scope);
    }
  }

  #visitRun(run: Node, scope: Scope): void {
    const { styles, paragraphStyles } = this.#context;
    const sources = [run, ...styles.getChain(getValue(run, 'rPr', 'rStyle'))];
    const isVisible = !scope.isDeleted && !isEnabled(findProperty([...sources, ...paragraphStyles], 'rPr', 'vanish'));
    const format = this.#getFormat(sources);
    const visitRunContent = (parent: Node | undefined): void => {
      for (const node of parent?.children ?? []) {
        if (node.tag === 'fldChar' || node.tag === 'instrText') this.#updateFields(node);
        if (!isVisible) continue;
        if (node.tag === 'AlternateContent') visitRunContent(selectAlternative(node));
        else if (node.tag === 'ruby') this.visitChildren(findChild(node, 'rubyBase'), scope);
        else if (/^(?:drawing|pict|object)$/.test(node.tag)) this.#visitDrawing(node);
        else if (node.tag === 'br' || node.tag === 'cr') this.content.push(new Node('br'));
        else if (/^(?:foot|end)noteReference$/.test(node.tag)) {
          const reference = this.#context.buildNoteReference(node);
          if (reference) this.content.push(reference);
        } else {
          const text = readRunText(node);
          if (text)
            this.content.push(applyFormat(createTextNode(text), format, this.#fields.at(-1)?.href ?? scope.href));
        }
      }
    };
    visitRunContent(run);
  }

  #getFormat(sources: Node[]): TextFormat {
    const { styles, paragraphStyles } = this.#context;
    const hasProperty = (tag: string): boolean => isEnabled(findProperty(sources, 'rPr', tag));
    const findFont = (nodes: Node[]): string | undefined => findProperty(nodes, 'rPr', 'rFonts')?.attrs.ascii;
    const bodyFont =
      findFont(styles.getChain(styles.defaultParagraphStyleId)) ??
      findChild(styles.defaultRunProperties, 'rFonts')?.attrs.ascii;
    const alignment = findProperty(sources, 'rPr', 'vertAlign')?.attrs.val;
    return {
      strong: hasProperty('b'),
      em: hasProperty('i'),
      del: hasProperty('strike') || hasProperty('dstrike'),
      sup: alignment === 'superscript',
      sub: alignment === 'subscript',
      code:
        /^(?:HTML Code|Verbatim Char|Source Text)$/.test(getValue(sources[1], 'name') ?? '') ||
        (isMonospaceFont(findFont(sources) ?? findFont(paragraphStyles)) && !isMonospaceFont(bodyFont)),
    };
  }

  #updateFields(node: Node): void {
    const field = this.#fields.at(-1);
    const type = node.attrs.fldCharType;
    if (type === 'begin') this.#fields.push({ instruction: '', href: field?.href });
    else if (type === 'end') this.#fields.pop();
    else if (field && type === 'separate') field.href = parseHyperlinkField(field.instruction) ?? field.href;
    else if (field) field.instruction += getText(node);
  }

  #visitDrawing(drawing: Node): void {
    walkElements(drawing, (node) => {
      const { tag, attrs } = node;
      let blocks: Node[];
      if (tag === 'txbxContent') blocks = this.#context.convertBlocks(node);
      else if (tag === 'chart' || tag === 'relIds') blocks = convertGraphic(node, this.#context.part);
      else if (tag === 'textpath') blocks = [buildElement('p', [attrs.string ?? ''])];
      else return !(node.parent?.tag === 'AlternateContent' && node !== selectAlternative(node.parent));
      for (const block of blocks) this.anchoredBlocks.push(block);
      return false;
    });
  }
}

/** Returns the text that a child of a run displays. */
function readRunText(node: Node): string | undefined {
  if (node.tag === 't') return getText(node);
  if (node.tag === 'sym') {
    const { font = '', char = '' } = node.attrs;
    // Symbol fonts are mapped to the private use area, at U+F000.
    return (
      findDingbat(font, char.replace(/^F0(?=..$)/i, ''))?.string ??
      (/^[\dA-E][\dA-F]{3}$/i.test(char) ? String.fromCharCode(Number.parseInt(char, 16)) : '')
    );
  }
  const checkbox = findChild(node, 'ffData', 'checkBox');
  if (checkbox) return formatCheckbox(isEnabled(findChild(checkbox, 'checked') ?? findChild(checkbox, 'default')));
  const dropDown = findChild(node, 'ffData', 'ddList');
  if (dropDown)
    return getChildren(dropDown, 'listEntry')[
      parseCount(getValue(dropDown, 'result') ?? getValue(dropDown, 'default'), 0)
    ]?.attrs.val;
  return characterByTag.get(node.tag);
}

const appendFragment = (url: string, fragment: string | undefined): string =>
  fragment ? `${url.split('#')[0]}#${fragment}` : url;

function parseHyperlinkField(instruction: string): string | undefined {
  const [, quotedUrl, bareUrl] = /^\s*HYPERLINK\s+(?:"([^"]+)"|([^\s"\\]+))/i.exec(instruction) ?? [];
  const url = quotedUrl ?? bareUrl;
  return url && appendFragment(url, /\\l "([^"]+)"/.exec(instruction)?.[1]);
}
