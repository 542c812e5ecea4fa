import type { Node } from '../html/tree.ts';
import type { ListMarker } from './blocks.ts';
import { type DocxStyles, findProperty } from './docx-styles.ts';
import { formatCounter } from './number-formats.ts';
import { findChild, getChildren, getValue, isEnabled, parseCount } from './xml.ts';

/** A `w:num` element. */
interface List {
  /** The `w:lvl` elements, by level. */
  levels: (Node | undefined)[];
  /** The start values that apply to the next item of each level. */
  restarts: (number | undefined)[];
  /** The current numbers, which lists with the same `w:abstractNum` share. */
  counters: (number | undefined)[];
}

const parseLevel = (text: string | undefined): number => Math.min(parseCount(text, 0), 8);

/** Returns the zero-based level of the nearest built-in list style of one of `kinds`, such as 1 for "List Bullet 2". */
function getListStyleLevel(styles: Node[], kinds: string[]): number | undefined {
  for (const style of styles) {
    const [, kind = '', number = '1'] = /^List (\w+)(?: ([2-5]))?$/.exec(getValue(style, 'name') ?? '') ?? [];
    if (kinds.includes(kind)) return Number(number) - 1;
  }
  return undefined;
}

/** Computes the labels that Word displays before numbered paragraphs. */
export class DocxNumbering {
  readonly #lists = new Map<string | undefined, List>();

  constructor(root: Node, styles: DocxStyles) {
    const definitions = new Map(getChildren(root, 'abstractNum').map((node) => [node.attrs.abstractNumId, node]));
    const instances = new Map(getChildren(root, 'num').map((node) => [node.attrs.numId ?? '', node]));
    const countersByDefinition = new Map<Node | undefined, List['counters']>();
    for (const [id, instance] of instances) {
      let definition = definitions.get(getValue(instance, 'abstractNumId'));
      const linkedListId = findProperty(styles.getChain(getValue(definition, 'numStyleLink')), 'pPr', 'numPr', 'numId')
        ?.attrs.val;
      if (linkedListId) definition = definitions.get(getValue(instances.get(linkedListId), 'abstractNumId'));
      const list: List = { levels: [], restarts: [], counters: countersByDefinition.getOrInsert(definition, []) };
      for (const level of getChildren(definition, 'lvl')) list.levels[parseLevel(level.attrs.ilvl)] = level;
      for (const override of getChildren(instance, 'lvlOverride')) {
        const level = parseLevel(override.attrs.ilvl);
        const start = getValue(override, 'startOverride');
        list.levels[level] = findChild(override, 'lvl') ?? list.levels[level];
        if (start !== undefined) list.restarts[level] = parseCount(start, 1);
      }
      this.#lists.set(id, list);
    }
  }

  /** Counts a paragraph and returns its marker, if it has one. `sources` are the paragraph and its styles. */
  createNextMarker(sources: Node[]): ListMarker | undefined {
    const list = this.#lists.get(findProperty(sources, 'pPr', 'numPr', 'numId')?.attrs.val);
    if (!list) {
      const continuedLevel = getListStyleLevel(sources.slice(1), ['Continue']);
      return continuedLevel === undefined ? undefined : { level: continuedLevel, label: '', isContinuation: true };
    }
    const { levels, restarts, counters } = list;
    const styleId = sources[1]?.attrs.styleId;
    const styleLevel = levels.findIndex((node) => styleId !== undefined && getValue(node, 'pStyle') === styleId);
    const declaredLevel = findProperty(styleLevel < 0 ? sources : sources.slice(0, 1), 'pPr', 'numPr', 'ilvl');
    const level = declaredLevel ? parseLevel(declaredLevel.attrs.val) : Math.max(styleLevel, 0);
    const getStart = (index: number): number => parseCount(getValue(levels[index], 'start'), 1);
    const getFormat = (index: number): string => getValue(levels[index], 'numFmt') ?? 'decimal';

    for (let index = 0; index < level; index++) counters[index] ??= getStart(index);
    counters[level] = restarts[level] ?? (counters[level] ?? getStart(level) - 1) + 1;
    restarts[level] = undefined;
    for (let index = level + 1; index < counters.length; index++)
      if (level < parseCount(getValue(levels[index], 'lvlRestart'), index)) counters[index] = undefined;

    // Word's "List Bullet 2" and "List Number 2" styles are separate single-level lists that look nested.
    const nestingLevel = level || (getListStyleLevel(sources.slice(1), ['Bullet', 'Number']) ?? 0);
    if (!levels[level] || getFormat(level) === 'bullet') {
      const bullet = getValue(levels[level], 'lvlText') ?? '•';
      return { level: nestingLevel, label: /^[☐☑☒]$/.test(bullet) ? bullet : '', isContinuation: bullet === ' ' };
    }
    const isLegal = isEnabled(findChild(levels[level], 'isLgl'));
    const template = (getValue(levels[level], 'lvlText') ?? `%${level + 1}.`).slice(0, 100);
    const label = template.replaceAll(/%([1-9])/g, (_, digit: string) => {
      const index = Number(digit) - 1;
      const format = isLegal && getFormat(index) !== 'decimalZero' ? 'decimal' : getFormat(index);
      return formatCounter(counters[index] ?? getStart(index), format);
    });
    return label.trim() ? { level: nestingLevel, label: label.trim() } : undefined;
  }
}
