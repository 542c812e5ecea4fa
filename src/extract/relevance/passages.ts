import type { Content } from '../../core/content.ts';
import { mapInSteps, runWithYields, type Steps } from '../../core/iteration.ts';
import { scanDocument } from '../chunks/blocks.ts';
import { buildAnchorUrl } from '../chunks/outline.ts';
import { type Block, generateBlocks } from './blocks.ts';
import { type MatchedBlock, scoreBlocks } from './scoring.ts';
import { createTermMatcher, extractTerms } from './terms.ts';

const omissionMark = '[…]';
/** The characters that separate a block from the previous one: an omission mark and two blank lines. */
const separatorChars = omissionMark.length + 4;
const maxBlockChars = 1500;
/** A block that scores below this fraction of the best one is omitted, even if it would fit. */
const minRelativeScore = 0.25;

/**
 * Returns the blocks of `content` that match `query` best, in page order and within `maxChars`. Each is under its
 * heading path and anchor, and `[…]` marks omissions. Returns undefined if no term of `query` occurs.
 */
export function selectPassages(
  content: Content,
  url: string,
  query: string,
  maxChars: number,
  signal?: AbortSignal,
): Promise<string | undefined> {
  return runWithYields(buildPassages(content, url, query, maxChars), signal);
}

function* buildPassages(
  { markdown, anchors = [] }: Content,
  url: string,
  query: string,
  maxChars: number,
): Steps<string | undefined> {
  const queryTerms = extractTerms(query);
  // A query that only negates, such as "skip locked rows", describes its topic.
  const positiveTerms = queryTerms.filter(({ isPositive }) => isPositive);
  const terms = positiveTerms.length > 0 ? positiveTerms : queryTerms;
  const matchTerms = createTermMatcher(terms);
  const titleMatches = new Map<object, MatchedBlock['title']>();
  const matchBlock = (block: Block): MatchedBlock => ({
    block,
    body: matchTerms(stripMarkup(markdown.slice(block.start, block.end))),
    title: titleMatches.getOrInsertComputed(block.term ?? block.headingPath, () => matchTerms(getTitle(block))),
  });
  const blockChars = Math.max(Math.min(maxBlockChars, Math.floor(maxChars / 2)), 16);
  const blocks = generateBlocks(markdown, yield* scanDocument(markdown), anchors, blockChars);
  const matchedBlocks = yield* mapInSteps(blocks, matchBlock);
  const scores = yield* scoreBlocks(matchedBlocks, terms);
  const minScore = minRelativeScore * scores.reduce((max, score) => Math.max(max, score), 0);
  const rankedBlocks = [...scores.keys()]
    .filter((index) => scores[index]! > minScore)
    .sort((left, right) => scores[right]! - scores[left]!)
    .map((index) => matchedBlocks[index]!.block);
  if (rankedBlocks.length === 0) return undefined;

  const selectedBlocks = yield* fitBlocks(rankedBlocks, url, maxChars);
  if (selectedBlocks.length === 0) return rankedBlocks[0]!.content.slice(0, maxChars).toWellFormed().trim();
  return formatPassages(selectedBlocks, markdown, url);
}

/** Returns the name of the block's definition, without its parameter list, or else its heading. */
function getTitle({ term, headingPath }: Block): string {
  return term ? stripMarkup(term.content).replace(/(?<=\w)\(.*/s, '') : (headingPath.at(-1) ?? '');
}

/** Removes link targets and escapes, so that URLs do not match and `wal\_writer\_delay` is one identifier. */
function stripMarkup(markdown: string): string {
  return markdown.replace(/\]\([^()\s]*\)|[\\`*]/g, '');
}

/** Writes cross-references (links whose text is a code span) as their text. Their targets would use much of the limit. */
function unlinkReferences(block: Block, text: string): string {
  return block.kind === 'code' ? text : text.replace(/\[(`[^`\n]{1,200}`)\]\([^()\s]*\)/g, '$1');
}

/** Takes blocks in rank order while they fit, each with the term of its definition. Returns them in page order. */
function* fitBlocks(rankedBlocks: Block[], url: string, maxChars: number): Steps<Block[]> {
  const selectedBlocks = new Set<Block>();
  const labeledIds = new Map<string[], Set<string | undefined>>();
  let remainingChars = maxChars - separatorChars;
  const isLabeled = ({ headingPath, anchorId }: Block): boolean => labeledIds.get(headingPath)?.has(anchorId) ?? false;
  for (const block of rankedBlocks) {
    if (remainingChars < 4 * separatorChars) break;
    yield;
    const newBlocks = block.term && !selectedBlocks.has(block.term) ? [block.term, block] : [block];
    const labels = new Set(
      newBlocks.filter((newBlock) => !isLabeled(newBlock)).map((newBlock) => formatLabel(newBlock, url)),
    );
    const texts = [...labels, ...newBlocks.map((newBlock) => unlinkReferences(newBlock, newBlock.content))];
    const cost = texts.reduce((sum, text) => sum + text.length + separatorChars, 0);
    if (cost > remainingChars) continue;
    remainingChars -= cost;
    for (const newBlock of newBlocks) {
      selectedBlocks.add(newBlock);
      labeledIds.getOrInsert(newBlock.headingPath, new Set()).add(newBlock.anchorId);
    }
  }
  return [...selectedBlocks].sort((left, right) => left.start - right.start);
}

/** Returns the block's heading path as a link to its anchor. The link is relative, since the result names the page. */
function formatLabel({ headingPath, anchorId }: Block, url: string): string {
  const path = headingPath.join(' > ').replace(/[\\[\]*<`]/g, '\\$&');
  if (anchorId === undefined) return path && `**${path}**`;
  return `**[${path || 'Link'}](${/#.*/.exec(buildAnchorUrl(url, anchorId))![0]})**`;
}

function formatPassages(blocks: Block[], markdown: string, url: string): string {
  const parts: string[] = [];
  let previous: Block | undefined;
  for (const block of blocks) {
    const gap = markdown.slice(previous?.end ?? 0, block.start);
    const hasSameLabel = previous?.headingPath === block.headingPath && previous.anchorId === block.anchorId;
    // An adjacent block continues the same table or list, unless a code fence was closed between the two.
    const continuesPrevious = hasSameLabel && !gap && block.kind !== 'code';
    if (continuesPrevious) {
      parts.push(parts.pop()! + unlinkReferences(block, markdown.slice(block.start, block.end)));
    } else {
      // The label replaces the headings, so a gap of only headings is no omission.
      if (/^(?!#{1,6} ) *\S/m.test(gap)) parts.push(omissionMark);
      if (!hasSameLabel) parts.push(formatLabel(block, url));
      parts.push(unlinkReferences(block, block.content));
    }
    previous = block;
  }
  if (previous!.end < markdown.length) parts.push(omissionMark);
  return parts
    .map((part) => part.replace(/^\n+/, '').trimEnd())
    .filter(Boolean)
    .join('\n\n');
}
