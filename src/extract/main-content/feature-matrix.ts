/** The capacity of a row. The model stores a feature index in one byte. */
export const rowCapacity = 256;

/** One row of features per block, in a single buffer. Each feature module appends its columns to every row. */
export class FeatureMatrix {
  readonly values: Float32Array;
  readonly #rowLengths: Uint16Array;

  constructor(rowCount: number) {
    this.values = new Float32Array(rowCount * rowCapacity);
    this.#rowLengths = new Uint16Array(rowCount);
  }

  append(rowIndex: number, features: number[]): void {
    const rowLength = this.#rowLengths[rowIndex] as number;
    const offset = rowIndex * rowCapacity + rowLength;
    for (let index = 0; index < features.length; index++) this.values[offset + index] = features[index] as number;
    this.#rowLengths[rowIndex] = rowLength + features.length;
  }

  /** Appends the lowest `bitCount` bits of `mask`, one per column. */
  appendBits(rowIndex: number, mask: number, bitCount: number): void {
    const rowLength = this.#rowLengths[rowIndex] as number;
    const offset = rowIndex * rowCapacity + rowLength;
    for (let bit = 0; bit < bitCount; bit++) this.values[offset + bit] = (mask >> bit) & 1;
    this.#rowLengths[rowIndex] = rowLength + bitCount;
  }

  getRow(rowIndex: number): Float32Array {
    const offset = rowIndex * rowCapacity;
    return this.values.subarray(offset, offset + (this.#rowLengths[rowIndex] as number));
  }
}
