import type { OcrResult } from '../pdf/extract.ts';
import type { Raster } from '../pdf/raster.ts';
import { detectLanguage, isInMissingLanguage } from './language-detection.ts';
import { bundledLanguages, type LanguageFiles } from './languages.ts';
import { buildRuns } from './runs.ts';
import { ocrDpi, type OcrLine, type OcrParagraph, type OcrWord, recognizeLines, recognizeRaster } from './tesseract.ts';

export interface OcrRequest {
  /** The zero-based index of the page. */
  index: number;
  isImage: boolean;
  languageFiles: LanguageFiles;
  /** The language of the previous page, which is tried first. */
  previousLanguage?: string;
}

interface Recognition {
  paragraphs: OcrParagraph[];
  skewRadians: number;
  language: string;
  /** The mean confidence of the characters, from 0 to 100. */
  confidence: number;
}

/** A page with a lower confidence is rotated, in an unknown script, or illegible. */
const minPageConfidence = 70;
/** In the right language, a clean word has a confidence of 95 or 96. With a wrong accent, it often has 90. */
const minCertainWordConfidence = 94;
/** Other languages are tried if at least this fraction of a page's letters is in uncertain words. */
const minUncertainFraction = 0.05;
/** In a language that is not installed, at least this fraction of the words is uncertain. */
const minMissingLanguageFraction = 0.25;
const sampleLineCount = 4;

/** Runs OCR on one page, in the language and at the rotation that give the highest confidence. */
export async function recognizePage(body: Uint8Array, request: OcrRequest): Promise<OcrResult> {
  const { languageFiles, previousLanguage = 'eng' } = request;
  const raster = await loadRaster(body, request, 0);
  if (!raster) return { problem: 'damaged' };
  const upright = recognizeInBestLanguage(raster, previousLanguage, languageFiles);
  if (upright.confidence < minPageConfidence && getWords(upright.paragraphs).length > 3) {
    for (const rotation of [2, 1, 3]) {
      const rotatedRaster = (await loadRaster(body, request, rotation))!;
      const sample = recognizeInBestLanguage(cropDensestBand(rotatedRaster), previousLanguage, languageFiles);
      if (sample.confidence >= minPageConfidence && getWords(sample.paragraphs).length > 2)
        return createOcrResult(
          recognizeInBestLanguage(rotatedRaster, sample.language, languageFiles),
          rotation,
          raster.scale,
          languageFiles,
        );
    }
  }
  return createOcrResult(upright, 0, raster.scale, languageFiles);
}

async function loadRaster(
  body: Uint8Array,
  { index, isImage }: OcrRequest,
  rotation: number,
): Promise<Raster | undefined> {
  if (isImage) return (await import('./image.ts')).rasterizeImage(body, index, rotation);
  const [{ withDocument }, { rasterizePage }] = await Promise.all([
    import('../pdf/file.ts'),
    import('../pdf/raster.ts'),
  ]);
  const raster = withDocument(body, (document) => ({ ok: true, ...rasterizePage(document, index, ocrDpi, rotation) }));
  return raster.ok ? raster : undefined;
}

const getLines = (paragraphs: OcrParagraph[]): OcrLine[] => paragraphs.flatMap((paragraph) => paragraph.lines);
const getWords = (paragraphs: OcrParagraph[]): OcrWord[] =>
  getLines(paragraphs).flatMap((line) => line.words.filter((word) => word.text.trim()));
const joinWords = (words: OcrWord[]): string => words.map((word) => word.text).join(' ');
const countCharacters = (words: OcrWord[]): number => words.reduce((sum, word) => sum + word.text.length, 0);
const isLong = (line: OcrLine): boolean => countCharacters(line.words) >= 8;
/** Tesseract reports a line of vertical text as if it were horizontal. */
const isVertical = ({ words, bbox }: OcrLine): boolean => words.length > 1 && bbox.y1 - bbox.y0 > bbox.x1 - bbox.x0;

function computeConfidence(paragraphs: OcrParagraph[]): number {
  const words = getWords(paragraphs.map(({ lines }) => ({ lines: lines.filter((line) => !isVertical(line)) })));
  const total = words.reduce((sum, word) => sum + word.confidence * word.text.length, 0);
  return total / (countCharacters(getWords(paragraphs)) || 1);
}

/**
 * Recognizes `raster` in `firstLanguage`, then compares all languages on its most uncertain lines. Tesseract's own
 * multi-language mode chooses by the word, so it accepts the English "Miller" for "Müller" on a German page.
 */
function recognizeInBestLanguage(raster: Raster, firstLanguage: string, files: LanguageFiles): Recognition {
  const recognize = (language: string): Recognition => {
    // The model of another script has few Latin letters or none, and most documents have some Latin words.
    const { paragraphs, skewRadians } = recognizeRaster(
      raster,
      bundledLanguages.includes(language) ? [language] : [language, 'eng'],
      files,
    );
    return { paragraphs, skewRadians, language, confidence: computeConfidence(paragraphs) };
  };
  const first = recognize(firstLanguage);
  const hasLetter = (word: OcrWord): boolean => /\p{L}/u.test(word.text);
  const countUncertain = (words: OcrWord[]): number =>
    countCharacters(words.filter((word) => word.confidence < minCertainWordConfidence && hasLetter(word)));
  const lines = getLines(first.paragraphs).filter((line) => !isVertical(line));
  const words = lines.flatMap((line) => line.words.filter(hasLetter));
  if (countUncertain(words) <= countCharacters(words) * minUncertainFraction) return first;

  const sampleLines = lines.sort((a, b) => countUncertain(b.words) - countUncertain(a.words)).slice(0, sampleLineCount);
  const sample = { lines: sampleLines, skewRadians: first.skewRadians };
  const [best] = Object.keys(files)
    .map((language) => {
      const paragraphs = recognizeLines(raster, sample, language, files);
      return { language, paragraphs, confidence: computeConfidence(paragraphs) };
    })
    .sort((a, b) => b.confidence - a.confidence);
  if (best!.language === firstLanguage || best!.confidence < minPageConfidence) return first;
  // Any model can win on the code or formulas of an English page. A second pass is useful only if it adds letters.
  const hasNonEnglishLetters = getWords(best!.paragraphs).some(
    ({ text, confidence }) => confidence >= minPageConfidence && /[\p{L}--[a-zA-Z]]/v.test(text),
  );
  if (firstLanguage === 'eng' && !hasNonEnglishLetters && detectLanguage(joinWords(words)) === 'eng') return first;
  const second = recognize(best!.language);
  return second.confidence > first.confidence ? second : first;
}

/** Returns the horizontal fifth of `raster` that has the most edges, as a sample of its text. */
function cropDensestBand(raster: Raster): Raster {
  const height = Math.min(raster.height, Math.max(400, Math.floor(raster.height / 5)));
  let best = { pixels: raster.pixels, edgeCount: -1 };
  for (let y = 0; y + height <= raster.height; y += Math.ceil(height / 2)) {
    const pixels = raster.pixels.subarray(y * raster.width, (y + height) * raster.width);
    let edgeCount = 0;
    for (let offset = 2; offset < pixels.length; offset += 2)
      if (pixels[offset - 2]! - pixels[offset]! > 50) edgeCount++;
    if (edgeCount > best.edgeCount) best = { pixels, edgeCount };
  }
  return { ...raster, pixels: best.pixels, height };
}

function needsMissingLanguage(words: OcrWord[], languageFiles: LanguageFiles): boolean {
  const uncertainCount = words.filter((word) => word.confidence < minCertainWordConfidence).length;
  return (
    uncertainCount >= words.length * minMissingLanguageFraction && isInMissingLanguage(joinWords(words), languageFiles)
  );
}

/** Drops the lines that were not read. The page has a problem if they are more than specks of noise. */
function createOcrResult(
  { paragraphs, language, confidence }: Recognition,
  rotation: number,
  scale: number,
  languageFiles: LanguageFiles,
): OcrResult {
  const isReadable = confidence >= minPageConfidence;
  const wordConfidences = getWords(paragraphs)
    .map((word) => word.confidence)
    .sort((a, b) => a - b);
  const medianConfidence = wordConfidences[wordConfidences.length >> 1] ?? 0;
  const isLineRead = (line: OcrLine): boolean => {
    if (isVertical(line)) return false;
    if (!isReadable) return line.confidence >= 85 && /\p{L}{4}/u.test(line.text);
    // A line far below its page is in another script. Under 45, it is noise from a photograph or a drawing.
    return line.confidence >= Math.max(45, isLong(line) ? medianConfidence - 25 : 0);
  };
  const readParagraphs = paragraphs.map(({ lines }) => ({ lines: lines.filter(isLineRead) }));
  const droppedLines = getLines(paragraphs).filter((line) => !isLineRead(line));
  const hasUnreadText = droppedLines.some(isLong) || (!isReadable && droppedLines.length > 3);
  const hasWrongAccents =
    bundledLanguages.includes(language) && needsMissingLanguage(getWords(readParagraphs), languageFiles);
  const languageProblem = hasWrongAccents ? 'ocr_language' : undefined;
  return {
    layer: { rotation, runs: buildRuns(readParagraphs, scale) },
    problem: hasUnreadText ? 'ocr_unsure' : languageProblem,
    language: isReadable ? language : undefined,
  };
}
