import { serialize } from 'node:v8';
import sharp from 'sharp';
import { createFailure, type Failed } from '../../core/failure.ts';
import { documentLimits } from '../document-limits.ts';
import type { PendingPdf } from '../pdf/extract.ts';
import type { RawPage } from '../pdf/model.ts';
import type { Raster } from '../pdf/raster.ts';

sharp.cache(false);
sharp.concurrency(1);
sharp.block({ operation: ['VipsForeignLoad'] });
sharp.unblock({ operation: ['Png', 'Jpeg', 'Tiff', 'Webp'].map((format) => `VipsForeignLoad${format}Buffer`) });

/** Images are scaled toward this pixel count, that of a Letter page at 200 dpi, but enlarged at most 2 times. */
const targetPixels = 3_740_000;
const maxPixels = 9_000_000;
const pixelsPerPoint = 200 / 72;

const computeScale = (pixelCount: number): number =>
  Math.min(Math.max(1, Math.sqrt(targetPixels / pixelCount)), 2, Math.sqrt(maxPixels / pixelCount));

/** Returns an image as a document whose pages all need OCR. Only a TIFF has several: an animation is its first frame. */
export async function readImage(body: Uint8Array, maxPages = Infinity): Promise<PendingPdf | Failed> {
  const metadata = await sharp(body, { limitInputPixels: false })
    .metadata()
    .catch(() => undefined);
  if (!metadata) return createFailure('unsupported_content', 'The image is corrupt or truncated.');
  const { width, height } = metadata.autoOrient;
  if (width * height > documentLimits.imagePixels) {
    const message = `The image is too large: it has ${width} × ${height} pixels, and the limit is ${documentLimits.imagePixels / 1e6} megapixels.`;
    return createFailure('unsupported_content', message);
  }
  const totalPages = metadata.format === 'tiff' ? (metadata.pages ?? 1) : 1;
  const pointsPerPixel = computeScale(width * height) / pixelsPerPoint;
  const pages = Array.from({ length: Math.min(totalPages, maxPages) }, (): RawPage => ({
    width: width * pointsPerPixel,
    height: height * pointsPerPixel,
    layers: [],
    rules: [],
    figures: [],
    links: [],
    needsOcr: true,
  }));
  const document = { metadata: { tags: {} }, totalPages, pages, imageMediaType: `image/${metadata.format}` };
  return { ocrPageIndices: [...pages.keys()], isMostlyText: false, serializedDocument: serialize(document) };
}

/** Decodes the page at `index`, rotated clockwise by `rotation` quarter turns. Returns undefined if it is corrupt. */
export async function rasterizeImage(body: Uint8Array, index: number, rotation: number): Promise<Raster | undefined> {
  try {
    const image = sharp(body, {
      page: index,
      autoOrient: true,
      failOn: 'error',
      limitInputPixels: documentLimits.imagePixels,
    });
    const { width, height } = (await image.metadata()).autoOrient;
    const { data, info } = await image
      .rotate(rotation * 90)
      .resize({ width: Math.ceil((rotation % 2 ? height : width) * computeScale(width * height)) })
      .flatten({ background: 'white' })
      .greyscale()
      .raw()
      .toBuffer({ resolveWithObject: true });
    return { pixels: data, width: info.width, height: info.height, scale: pixelsPerPoint };
  } catch {
    return undefined;
  }
}
