import type { Content } from '../../core/content.ts';
import { computeShortHash } from '../../core/serialization.ts';
import {
  computeSimilarityKey,
  computeUniqueKey,
  getHashRoute,
  stripAnchor,
  stripSessionTokens,
} from '../../pipeline/url-key.ts';

const maxSegmentRepeats = 3;
const yearAndMonth =
  /(?<![\da-z])((?:19|20)\d\d)[-/_.](?:0?[1-9]|1[0-2])(?!\d)|(?<![\da-z])((?:19|20)\d\d)(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?!\d)/i;
const dateParameter = /[?&](?:y|yr|year|m|mo|month|week|day|date|cal\w*)=-?\d|\/(?:calendar|cal|agenda)\b.*\d/i;
const dateWord =
  '(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)';
const dayNumber = String.raw`\d\d?(?:st|nd|rd|th|\.)?`;
/** A month or weekday name with its adjacent day numbers. */
const namedDate = new RegExp(String.raw`\b(?:${dayNumber} )?${dateWord}\b(?:[.,]? ${dayNumber}(?![\d:]))?`, 'gi');
/** A year with its adjacent month and day numbers. */
const numericDate = /(?<!\d[.,]?)(?:\d\d?[-/.]){0,2}(?:19|20)\d\d(?:[-/.年]\d\d?(?:[-/.月]\d\d?)?)?(?![.,]?\d)/g;
const pageNumber = /[/?&_-](?:page[ds]?|pg|seite|pagina|offset|start|skip)(?:[_-]?(?:no|num|number))?[/=_-]?(\d+)/i;
/** A page of a listing is taken to be empty if it is this short and has a negation, as in "No posts found". */
const maxEmptyPageLength = 500;
const negation =
  /(?<!\p{L})(?:no|not|nothing|empty|0 \p{L}+|keine?|nichts|aucune?|rien|ningún|nenhum|nada|nessun|geen|inga|ingen|brak|нет|ничего)(?!\p{L})|没有|暂无|ありません|없습니다/iu;
/** The position in a listing, as in "Page 7" and "61 to 70 of 30". */
const listingPosition =
  /(?<!\p{L})(?:page|seite|p[aá]gina|страница) \d+|第 ?\d+ ?[页頁]|(?<!\d)\d+ ?(?:[-–]|to|bis|à|al?) ?\d+(?= (?:of|von|sur|de|di|van) \d)/giu;
const linkDestination = /(!\[[^[\]]*)?\]\([^\s()]*\)/g;

/** Returns the title and Markdown without link destinations. Image URLs are preserved. */
function getComparableText({ title, markdown }: Content): string {
  return `${title}\n${markdown.replace(linkDestination, (match, image) => (image ? stripSessionTokens(match) : ''))}`;
}

/** Returns true if any of `links` points into a subdirectory of the page's directory. */
export function hasSubdirectoryLink({ pathname }: URL, links: URL[]): boolean {
  const directory = pathname.replace(/[^/]*$/, '');
  return links.some((link) => link.pathname.startsWith(directory) && link.pathname.includes('/', directory.length));
}

/**
 * Hashes the title and Markdown without link and image URLs. The hash is equal for the copies of a page that a
 * catch-all route serves at each broken relative link.
 */
export function computeTextHash({ title, markdown }: Content): string {
  return computeShortHash(`${title}\n${markdown.replace(linkDestination, '$1')}`);
}

/**
 * Detects a non-numeric path segment that occurs more than `maxSegmentRepeats` times. A broken relative link generates
 * `/a/b/a/b/a/b/…` indefinitely.
 */
export function hasRepeatedPathSegments({ pathname }: URL): boolean {
  const segments = pathname.split('/').filter((segment) => /\D/.test(segment));
  return (
    segments.length > maxSegmentRepeats &&
    Map.groupBy(segments, (segment) => segment)
      .values()
      .some((group) => group.length > maxSegmentRepeats)
  );
}

/** Returns a hash that is equal for duplicates of a page under another session ID, sort order or index filename. */
export function computeDuplicateHash(url: URL, content: Content, links: URL[]): string {
  const linksByUrl = new Map(links.map((link) => [stripAnchor(link), link]));
  const linkKeys = [...new Set(linksByUrl.values().map(computeSimilarityKey))].toSorted();
  return computeShortHash(JSON.stringify([computeSimilarityKey(url), getComparableText(content), linkKeys]));
}

/**
 * Returns a hash that is equal for the hash routes of one document that show the same Markdown, as the anchors of an API
 * reference do. Returns undefined if the page has no content, or neither is nor links to a hash route.
 */
export function computeRouteContentHash(url: URL, content: Content, links: URL[]): string | undefined {
  if (!content.markdown || ![url, ...links].some(getHashRoute)) return undefined;
  const documentKey = computeUniqueKey(new URL(url.pathname + url.search, url));
  return computeShortHash(JSON.stringify([documentKey, getComparableText({ ...content, title: null })]));
}

/** Returns a key that is equal for URLs that differ only in numbers. */
export function computeSequenceKey(url: URL): string {
  return url.host + (url.pathname + url.search + getHashRoute(url)).replace(/\d+/g, '0');
}

export function hasPageNumber({ pathname, search }: URL): boolean {
  return pageNumber.test(pathname + search);
}

/**
 * Returns a hash that is equal for the pages of a numbered sequence that differ only in their links to that sequence,
 * such as the empty pages after the end of a listing. Returns undefined if the page has no content or no such link.
 */
export function computeSequenceHash(url: URL, content: Content, links: URL[]): string | undefined {
  if (!content.markdown || !/\d/.test(url.pathname + url.search)) return undefined;
  const sequenceKey = computeSequenceKey(url);
  const otherLinks = links.filter((link) => stripAnchor(link) !== stripAnchor(url));
  const { sequence, other = [] } = Object.groupBy(otherLinks, (link) =>
    computeSequenceKey(link) === sequenceKey ? 'sequence' : 'other',
  );
  if (!sequence) return undefined;
  let text = getComparableText({ ...content, title: content.title?.replace(/\d+/g, '') ?? null });
  // Remove the labels of a pager, and the page number and result range from an empty page.
  text = text.replace(/\[\d+(?![^\s[])/g, '');
  const currentNumber = pageNumber.exec(url.pathname + url.search)?.[1];
  const isEmpty = text.length <= maxEmptyPageLength && !text.includes('![') && negation.test(text);
  if (isEmpty) text = removeNumbers(text.replace(listingPosition, ''), currentNumber ? [currentNumber] : []);
  const linkKeys = [...new Set(other.map((link) => computeUniqueKey(link)))].toSorted();
  return computeShortHash(JSON.stringify([sequenceKey, text, linkKeys]));
}

function removeNumbers(text: string, numbers: string[]): string {
  const values = new Set(numbers.map(Number));
  return text.replace(/\d+(?:[.,]\d+)*/g, (number) => (values.has(Number(number)) ? '' : number));
}

export function hasDateInUrl({ pathname, search }: URL): boolean {
  return yearAndMonth.test(pathname + search) || dateParameter.test(pathname + search);
}

/** Returns true if the URL contains a year before 1900 or more than 5 years in the future. */
export function hasOutOfRangeYear({ pathname, search }: URL): boolean {
  const [, delimitedYear, compactYear] = yearAndMonth.exec(pathname + search) ?? [];
  const year = Number(delimitedYear ?? compactYear ?? /[?&](?:y|yr|year)=(\d{4})/i.exec(search)?.[1]);
  return year > new Date().getFullYear() + 5 || year < 1900;
}

/** Returns a hash that is equal for pages that differ only in dates, such as the empty months of a calendar. */
export function computeCalendarHash(url: URL, content: Content): string {
  const text = getComparableText(content).replace(numericDate, '').replace(namedDate, '');
  const urlNumbers = (url.pathname + url.search).match(/\d+/g) ?? [];
  const textWithoutDates = isDayGrid(text) ? text.replace(/\b\d\d?\b/g, '') : removeNumbers(text, urlNumbers);
  const tokens = textWithoutDates.match(/\p{L}+|[-−]?\p{N}+/gu);
  return computeShortHash(JSON.stringify([computeSimilarityKey(url).replace(/\d+/g, ''), tokens]));
}

/** Returns true if the numbers in `text` are mostly consecutive days, as in the grid of a month or a week. */
function isDayGrid(text: string): boolean {
  const numbers = (text.match(/\d+/g) ?? []).map(Number);
  const consecutiveCount = numbers.filter((number, index) => number <= 31 && number === numbers[index - 1]! + 1).length;
  return consecutiveCount >= 5 && consecutiveCount >= numbers.length * 0.6;
}
