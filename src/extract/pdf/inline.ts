import { Node, createTextNode } from '../html/tree.ts';
import { createMarks, InlineBuilder as Inline, Mark, type Marks } from '../markdown/inline.ts';
import type { Dehyphenator } from './hyphens.ts';
import type { KoreanSpacing } from './korean.ts';
import { hasSpaceBetween } from './lines.ts';
import { type Line, type Run, Style } from './model.ts';
import { dotLeaderPattern, unspacedScriptPattern } from './patterns.ts';

export interface InlineContext {
  dehyphenator: Dehyphenator;
  koreanSpacing: KoreanSpacing;
  links: boolean;
}

/** Maps spacing accents to combining marks. TeX draws an accent as a separate glyph before its letter. */
const combiningMarks: Record<string, string> = {
  '¨': '\u0308',
  '´': '\u0301',
  ˆ: '\u0302',
  '˜': '\u0303',
  ˇ: '\u030c',
  '¸': '\u0327',
  '˚': '\u030a',
  '˝': '\u030b',
  '˘': '\u0306',
};
const accentedLetterPattern = /([¨´ˇ¸˚˝˘]|[ˆ˜](?=[aeıoun])) ?(\p{L})/gu;
/** Compatibility characters to normalize with NFKC: ligatures, Kangxi radicals and Arabic presentation forms. */
const presentationFormPattern = /[\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]+/g;
const allDotLeadersPattern = new RegExp(dotLeaderPattern, 'g');

// Shared instances: adjacent text is merged into one node only if its marks are the same object.
const noMarks = createMarks();
const codeMarks = createMarks(Mark.code);

function normalizeText(text: string): string {
  if (!/[¨´¸·ˆ-˝\u2f00-\u2fd5\ufb00-\ufefc]|[.] ?[.] ?[.]/.test(text)) return text;
  return text
    .replace(accentedLetterPattern, (_, accent: string, letter: string) =>
      (letter.replace('ı', 'i') + combiningMarks[accent]).normalize(),
    )
    .replace(presentationFormPattern, (forms) => forms.normalize('NFKC'))
    .replace(allDotLeadersPattern, ' … ');
}

/** Replaces U+2212 with `-` in `code`. Typesetters render the hyphen of a command-line option as a minus sign. */
export function normalizeMinusSigns(code: string): string {
  return code.replaceAll('−', '-');
}

/** Returns whether `before`, which ends a line, joins `after`, which starts the next, without a space. */
export function shouldJoinWithoutSpace(before: Run, after: Run, context: InlineContext): boolean {
  if (context.koreanSpacing.isWordSplit(before, after)) return true;
  const lastCharacter = before.text.at(-1)!;
  if (lastCharacter === '-' || lastCharacter === '—' || lastCharacter === '–')
    return before.text.at(-2) !== ' ' && (before.text.length > 1 || !before.hasLeadingSpace);
  if (unspacedScriptPattern.test(lastCharacter) && unspacedScriptPattern.test(after.text[0]!)) return true;
  if (!'/._:=?&'.includes(lastCharacter)) return false;
  const word = before.text.slice(before.text.lastIndexOf(' ') + 1);
  if (before.style & after.style & Style.mono && /\w[/._]$/.test(word)) return true;
  if (before.link)
    return before.link === after.link && before.link.toLowerCase().includes((word + after.text[0]).toLowerCase());
  return /^\W?(?:https?:|www\.)/.test(word) && /^[a-z\d/][^ ]*[/._-]\w/.test(after.text);
}

/**
 * Converts `lines` to inline nodes. `ignoredStyles` is a mask of styles that get no markup. `skipLength` is the number
 * of leading characters to omit, for a list marker.
 */
export function createInlineNodes(lines: Line[], context: InlineContext, ignoredStyles = 0, skipLength = 0): Node[] {
  const runs = lines.length === 1 ? lines.at(0)!.runs : undefined;
  const singleRun = runs?.length === 1 ? runs.at(0) : undefined;
  if (singleRun && !(singleRun.style & ~ignoredStyles) && !singleRun.link && !skipLength)
    return [createTextNode(normalizeText(singleRun.text))];
  const inline = new Inline();
  let anchor: Node | undefined;
  let before: Run | undefined;
  for (const [lineIndex, line] of lines.entries()) {
    for (const [index, run] of line.runs.entries()) {
      const link = context.links ? run.link : undefined;
      if (link !== anchor?.attrs.href) anchor = link ? new Node('a', { href: link }) : undefined;
      const marks = computeMarks(run, line, run.style & ~ignoredStyles, anchor);
      const hasLeadingSpace =
        !!before && (index ? hasSpaceBetween(before, run) : !shouldJoinWithoutSpace(before, run, context));
      const followsCode = !!before && before.style & Style.mono;
      before = run;
      let { text } = run;
      if (skipLength > 0) {
        skipLength -= Number(hasLeadingSpace);
        text = text.slice(Math.max(0, skipLength));
        skipLength -= run.text.length;
      }
      const nextLine = index === line.runs.length - 1 ? lines[lineIndex + 1] : undefined;
      if (
        nextLine &&
        text.endsWith('-') &&
        !isLiteral(run) &&
        !context.dehyphenator.shouldKeepHyphen(line.text, nextLine.text)
      )
        text = text.slice(0, -1);
      const isCodeRun = (marks.bits & Mark.code) !== 0;
      if (hasLeadingSpace) inline.appendSpace(followsCode || !isCodeRun ? marks : noMarks);
      inline.appendText(isCodeRun ? normalizeMinusSigns(text) : normalizeText(text), marks);
    }
  }
  return inline.flushNodes();
}

/** Returns whether a run is code or part of a URL. These wrap at existing hyphens, which must be kept. */
function isLiteral({ style, link, text }: Run): boolean {
  return !!(style & Style.mono) || !!link?.includes(text);
}

function computeMarks(run: Run, line: Line, style: number, a: Node | undefined): Marks {
  const code = !!(style & Style.mono);
  const canEmphasize = style & (Style.bold | Style.italic) && !code && /[\p{L}\d]/u.test(run.text);
  const baselineShift =
    run.size < 0.9 * line.size || /^\d\d?$/.test(run.text) ? (line.baseline - run.baseline) / line.size : 0;
  let bits = 0;
  if (canEmphasize && style & Style.bold) bits |= Mark.strong;
  if (canEmphasize && style & Style.italic) bits |= Mark.em;
  if (baselineShift > 0.2) bits |= Mark.sup;
  if (baselineShift < -0.1) bits |= Mark.sub;
  if (a || bits) return createMarks(code ? bits | Mark.code : bits, a);
  return code ? codeMarks : noMarks;
}
