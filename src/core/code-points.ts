/** Returns `index - 1` if `index` is inside a surrogate pair, and `index` otherwise. */
export function alignToCodePoint(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}
