export const documentLimits = {
  pages: 5000,
  /** The maximum number of OCR pages per read. */
  ocrPages: 30,
  /** The maximum uncompressed size of the parts that are read from an archive. Embedded media is never read. */
  archiveMb: 40,
  /** The maximum number of cells in the used ranges of a workbook's visible sheets. */
  cells: 1_000_000,
  /** The maximum number of pixels in one page of an image. */
  imagePixels: 100_000_000,
  /**
   * Applies separately to the JavaScript heap and PDFium's memory. A child process overwrites it with its pool's value.
   */
  memoryMb: 1024,
};

export const outOfMemoryExitCode = 75;

export function exitOutOfMemory(): never {
  process.exit(outOfMemoryExitCode);
}
