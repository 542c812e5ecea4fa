import { findDescendant, Node, createTextNode } from '../html/tree.ts';

/** The kinds of inline formatting. For marks that cover the same range, a lower bit is the outer element. */
export const Mark = { a: 1, strong: 2, em: 4, del: 8, sup: 16, sub: 32, code: 64 } as const;

/** The active inline formatting. Adjacent text is merged into one run only if its marks are the same object. */
export interface Marks {
  /** `Mark` bits. `Mark.a` is set if there is a `link`. */
  readonly bits: number;
  /** Two runs belong to the same link if they reference the same `a` node. */
  readonly link: Node | undefined;
}

export function createMarks(bits = 0, link?: Node): Marks {
  return { bits: link ? bits | Mark.a : bits & ~Mark.a, link };
}

export function addMarks({ bits, link }: Marks, addedBits: number): Marks {
  return createMarks(bits | addedBits, link);
}

export function removeMarks({ bits, link }: Marks, removedBits: number): Marks {
  return createMarks(bits & ~removedBits, removedBits & Mark.a ? undefined : link);
}

interface InlineRun {
  node: Node;
  marks: Marks;
}

const tagByMark = new Map<number, string>(Object.entries(Mark).map(([tag, bit]) => [bit, tag]));

/** A source line break between Chinese or Japanese characters. It is removed, because these scripts use no spaces. */
const cjkLineBreak = /([\u3001-\u9fff\uff01-\uff60])[ \t\r]*\n[ \t\r\n]*(?=[\u3001-\u9fff\uff01-\uff60])/g;
const wordCharacter = /[^\s\p{P}\p{S}]/u;

/**
 * Collects a paragraph as flat runs and rebuilds their nesting. For any source nesting, the result has collapsed
 * whitespace and no markup that is empty, duplicated, padded with spaces or unparsable as Markdown.
 */
export class InlineBuilder {
  #runs: InlineRun[] = [];
  #pendingSpaceMarks: Marks | undefined;

  get isEmpty(): boolean {
    return this.#runs.length === 0;
  }

  get endsWithBreak(): boolean {
    return this.#runs.at(-1)?.node.tag === 'br';
  }

  get endsWithSpace(): boolean {
    return this.#pendingSpaceMarks !== undefined;
  }

  /** Returns the end of the paragraph's text, from its last three runs. */
  getTrailingText(): string {
    return this.#runs
      .slice(-3)
      .map(({ node }) => (node.tag === '#text' ? node.text.slice(-24) : '\n'))
      .join('');
  }

  /** Appends `text` to the last run, without a space. */
  extendLastRun(text: string): void {
    this.#pendingSpaceMarks = undefined;
    this.#pushText(text, this.#runs.at(-1)?.marks ?? createMarks());
  }

  appendText(source: string, marks: Marks): void {
    if (source.charCodeAt(0) <= 32 && /^[ \t\r\n]+$/.test(source)) return this.appendSpace(marks);
    const text = normalizeText(source);
    const trimmedText = text.trim();
    if (text && trimmedText[0] !== text[0]) this.appendSpace(marks);
    if (!trimmedText) return;
    this.#flushSpace(marks);
    this.#pushText(trimmedText, marks);
    if (trimmedText.at(-1) !== text.at(-1)) this.appendSpace(marks);
  }

  appendSpace(marks: Marks): void {
    this.#pendingSpaceMarks ??= marks;
  }

  /** Appends an element that has no inline children, such as an image. */
  appendNode(node: Node, marks: Marks): void {
    if (node.tag === 'br') this.#pendingSpaceMarks = undefined;
    else this.#flushSpace(marks);
    this.#runs.push({ node, marks });
  }

  /** Returns the paragraph's child nodes and resets the builder. */
  flushNodes(): Node[] {
    if (this.endsWithBreak) this.#runs.pop();
    const runs = this.#runs;
    this.#runs = [];
    this.#pendingSpaceMarks = undefined;
    return buildNestedNodes(runs, 0, runs.length, 0);
  }

  /** Appends the pending space, if any, before a run with `nextMarks`. */
  #flushSpace(nextMarks: Marks): void {
    const spaceMarks = this.#pendingSpaceMarks;
    const last = this.#runs.at(-1);
    this.#pendingSpaceMarks = undefined;
    if (spaceMarks && last && last.node.tag !== 'br')
      this.#pushText(' ', getSpaceMarks(last.marks, spaceMarks, nextMarks));
  }

  #pushText(text: string, marks: Marks): void {
    const last = this.#runs.at(-1);
    if (last?.marks === marks && last.node.tag === '#text') last.node.text += text;
    else this.#runs.push({ node: createTextNode(text), marks });
  }
}

/** Collapses whitespace, and removes control characters and invisible characters. */
function normalizeText(source: string): string {
  if (!/[^ \S]| {2}|[\0-\b\u00ad\u200b]/.test(source)) return source;
  const visibleText = /[\0-\b\u00ad\u200b\u3001-\uff60]/.test(source)
    ? source.replace(cjkLineBreak, '$1').replace(/[\0-\b\u00ad\ufeff]|(?<!\S)\u200b+|\u200b(?!\S)/g, '')
    : source;
  return visibleText.replace(/[^\S\u3000]{2,}|[^\S \u3000]/g, ' ');
}

/** Returns the marks that the runs on both sides of a space have. The space is code only if it was so in the source. */
function getSpaceMarks(previous: Marks, space: Marks, next: Marks): Marks {
  if (previous === next && next === space) return next;
  const bits = previous.bits & next.bits & (space.bits | ~Mark.code);
  return createMarks(bits, previous.link === next.link ? next.link : undefined);
}

/** Builds the nodes of a range of `runs`, inside the elements of `openBits`. */
function buildNestedNodes(runs: InlineRun[], startIndex: number, endIndex: number, openBits: number): Node[] {
  const firstRun = runs[startIndex];
  // Most elements have one child, and the first `push` would allocate capacity for 17.
  if (endIndex === startIndex + 1 && firstRun?.marks.bits === openBits) return [firstRun.node];
  const nodes: Node[] = [];
  for (let index = startIndex; index < endIndex;) {
    const { node, marks } = runs[index] as InlineRun;
    const unopenedBits = marks.bits & ~openBits;
    let longestMark = 0;
    let end = index;
    for (let mark = 1; mark <= unopenedBits; mark <<= 1) {
      // A code span cannot contain markup, so `code` is always innermost.
      if (!(unopenedBits & mark) || (mark === Mark.code && longestMark)) continue;
      let markEnd = index + 1;
      while (markEnd < endIndex && hasSameMark(runs[markEnd] as InlineRun, mark, marks, openBits)) markEnd++;
      if (markEnd > end) {
        longestMark = mark;
        end = markEnd;
      }
    }
    if (longestMark && (longestMark === Mark.a || longestMark === Mark.code || node.text !== ' ')) {
      while (end - 1 > index && longestMark !== Mark.code && runs[end - 1]?.node.text === ' ') end--;
      const element = new Node(
        tagByMark.get(longestMark) as string,
        longestMark === Mark.a ? marks.link?.attrs : undefined,
      );
      element.setChildren(buildNestedNodes(runs, index, end, openBits | longestMark));
      nodes.push(element);
      index = end;
    } else {
      appendMergingText(nodes, node);
      index++;
    }
  }
  if (nodes.some(isEmphasis)) return repairEmphasis(nodes, (openBits & (Mark.strong | Mark.em)) !== 0);
  return nodes;
}

function hasSameMark({ marks }: InlineRun, mark: number, firstMarks: Marks, openBits: number): boolean {
  if (mark === Mark.a) return marks.link === firstMarks.link;
  return mark === Mark.code ? (marks.bits & ~openBits) === Mark.code : (marks.bits & mark) !== 0;
}

function appendMergingText(nodes: Node[], node: Node): void {
  const last = nodes.at(-1);
  if (node.tag === '#text' && last?.tag === '#text') last.text += node.text;
  else if (node.tag !== '#text' || node.text) nodes.push(node);
}

function isEmphasis({ tag }: Node): boolean {
  return tag === 'strong' || tag === 'em' || tag === 'del';
}

function hasUnspacedOpener(node: Node, index: number, nodes: Node[]): boolean {
  return (
    index > 0 && ((isEmphasis(node) && !nodes[index - 1]?.text.endsWith(' ')) || !!findDescendant(node, isEmphasis))
  );
}

/**
 * Repairs emphasis that Markdown would not parse, such as `**Note:**text`. Moves the punctuation outside the
 * delimiters, or removes the emphasis if that is insufficient.
 */
function repairEmphasis(nodes: Node[], isInsideEmphasis: boolean): Node[] {
  const result: Node[] = [];
  let isStable = true;
  nodes.forEach((node, index) => {
    if (!isEmphasis(node)) return appendMergingText(result, node);
    const previous = result.at(-1);
    const next = nodes[index + 1];
    const first = node.children[0] as Node;
    const last = node.children.at(-1) as Node;
    const followsWord =
      previous !== undefined && previous.tag === '#text' && wordCharacter.test(previous.text.at(-1) ?? '');
    const precedesWord = next !== undefined && next.tag === '#text' && wordCharacter.test(next.text[0] ?? '');
    let leadingPunctuation = '';
    let trailingPunctuation = '';
    if (followsWord && first.tag === '#text') {
      leadingPunctuation = /^[\s\p{P}\p{S}]*/u.exec(first.text)?.[0] ?? '';
      first.text = first.text.slice(leadingPunctuation.length);
    }
    if (precedesWord && last.tag === '#text') {
      trailingPunctuation = /$(?<=([\s\p{P}\p{S}]*))/u.exec(last.text)?.[1] ?? '';
      last.text = last.text.slice(0, last.text.length - trailingPunctuation.length);
    }
    const followsEmphasis = previous !== undefined && isEmphasis(previous);
    // After an opening `***`, an asterisk without a preceding space would close the enclosing emphasis.
    const wouldClose = isInsideEmphasis && index === 0 && nodes.some(hasUnspacedOpener);
    const isValidEmphasis =
      !followsEmphasis &&
      !wouldClose &&
      (!followsWord || (first.tag === '#text' && first.text)) &&
      (!precedesWord || (last.tag === '#text' && last.text));
    if (!isValidEmphasis) isStable = false;
    for (const part of [
      createTextNode(leadingPunctuation),
      ...(isValidEmphasis ? [node] : node.children),
      createTextNode(trailingPunctuation),
    ])
      appendMergingText(result, part);
  });
  return isStable ? result : repairEmphasis(result, isInsideEmphasis);
}
