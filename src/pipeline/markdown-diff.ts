import type { DiffHunk } from '../core/page.ts';

/** The search for a minimal diff is quadratic, and blocks the event loop. */
const searchLimits = { maxEditLength: 2000, timeout: 250 };

/** Returns the hunks of a unified diff by lines. Beyond `searchLimits`, one hunk replaces the whole text. */
export async function computeMarkdownDiff(previousText: string, currentText: string): Promise<DiffHunk[]> {
  const { structuredPatch } = await import('diff');
  const options = { ...searchLimits, context: 3 };
  const patch = structuredPatch('', '', `${previousText}\n`, `${currentText}\n`, undefined, undefined, options);
  if (patch) return patch.hunks;
  const deletedLines = previousText.split('\n').map((line) => `-${line}`);
  const addedLines = currentText.split('\n').map((line) => `+${line}`);
  const lines = [...deletedLines, ...addedLines];
  return [{ oldStart: 1, oldLines: deletedLines.length, newStart: 1, newLines: addedLines.length, lines }];
}
