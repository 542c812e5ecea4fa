import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { gunzipSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { Box } from '../pdf/model.ts';
import type { Raster } from '../pdf/raster.ts';
import { type LanguageFiles, resolveBundledModel } from './languages.ts';

export interface OcrWord {
  text: string;
  /** In pixels. */
  bbox: Box;
  /** From 0 to 100. */
  confidence: number;
}

export interface OcrLine extends OcrWord {
  words: OcrWord[];
  baseline: Box;
  rowAttributes: { rowHeight: number };
}

export interface OcrParagraph {
  lines: OcrLine[];
}

interface TessBaseApi {
  Init(dataPath: null, languages: string, engineMode: number): number;
  SetVariable(name: string, value: string): void;
  SetImageFile(exifOrientation: number, rotationRadians: number): number;
  SetRectangle(left: number, top: number, width: number, height: number): void;
  FindLines(): void;
  GetGradient(): number;
  Recognize(monitor: null): void;
  GetJSONText(): string;
  Clear(): void;
  End(): void;
}

export const ocrDpi = 200;
const lstmEngineMode = 1;
const segmentationModes = { page: '3', line: '7' };
/** A smaller skew does not affect recognition. */
const minSkewRadians = 0.005;
/** In pixels. */
const lineMargin = 4;

// Use the core without the tesseract.js wrapper, which holds one language at a time and loads from only one directory.
const core: {
  TessBaseAPI: new () => TessBaseApi;
  FS: { writeFile(path: string, data: Uint8Array): void; unlink(path: string): void };
} = await createRequire(import.meta.url)('tesseract.js-core/tesseract-core-relaxedsimd-lstm')();

const engines = new LRUCache<string, TessBaseApi>({ max: 8, dispose: (engine) => engine.End() });

function getEngine(languages: string[], files: LanguageFiles): TessBaseApi {
  const key = languages.join('+');
  const cachedEngine = engines.get(key);
  if (cachedEngine) return cachedEngine;
  for (const language of languages) {
    const path = files[language] ?? resolveBundledModel(language);
    const model = readFileSync(path);
    core.FS.writeFile(`${language}.traineddata`, path.endsWith('.gz') ? gunzipSync(model) : model);
  }
  const engine = new core.TessBaseAPI();
  if (engine.Init(null, key, lstmEngineMode) !== 0) throw new Error(`Tesseract cannot load the model for "${key}".`);
  for (const language of languages) core.FS.unlink(`${language}.traineddata`);
  engine.SetVariable('user_defined_dpi', String(ocrDpi));
  engines.set(key, engine);
  return engine;
}

function loadImage(engine: TessBaseApi, { pixels, width, height }: Raster, mode: string, skewRadians: number): void {
  core.FS.writeFile('/input', Buffer.concat([Buffer.from(`P5\n${width} ${height}\n255\n`), pixels]));
  engine.SetVariable('tessedit_pageseg_mode', mode);
  engine.SetImageFile(1, skewRadians);
}

function recognizeParagraphs(engine: TessBaseApi): OcrParagraph[] {
  engine.Recognize(null);
  const { blocks } = JSON.parse(engine.GetJSONText()) as { blocks: { paragraphs: OcrParagraph[] }[] };
  return blocks.flatMap((block) => block.paragraphs);
}

/** Deskews, segments and recognizes a page. The boxes are in the coordinates of the page rotated by `skewRadians`. */
export function recognizeRaster(
  raster: Raster,
  languages: string[],
  files: LanguageFiles,
): { paragraphs: OcrParagraph[]; skewRadians: number } {
  const engine = getEngine(languages, files);
  loadImage(engine, raster, segmentationModes.page, 0);
  engine.FindLines();
  const gradient = engine.GetGradient();
  const skewRadians = Math.abs(gradient) >= minSkewRadians ? gradient : 0;
  if (skewRadians) engine.SetImageFile(1, skewRadians);
  const paragraphs = recognizeParagraphs(engine);
  engine.Clear();
  return { paragraphs, skewRadians };
}

/** Recognizes again, in `language`, the `lines` that `recognizeRaster` found. */
export function recognizeLines(
  raster: Raster,
  { lines, skewRadians }: { lines: OcrLine[]; skewRadians: number },
  language: string,
  files: LanguageFiles,
): OcrParagraph[] {
  const engine = getEngine([language], files);
  loadImage(engine, raster, segmentationModes.line, skewRadians);
  const paragraphs = lines.flatMap(({ bbox: { x0, y0, x1, y1 } }) => {
    engine.SetRectangle(
      Math.max(0, x0 - lineMargin),
      Math.max(0, y0 - lineMargin),
      x1 - x0 + 2 * lineMargin,
      y1 - y0 + 2 * lineMargin,
    );
    return recognizeParagraphs(engine);
  });
  engine.Clear();
  return paragraphs;
}
