import { diff3Merge } from "node-diff3";

export type Overlap = { mine: string[]; base: string[]; theirs: string[] };
/** Pieces that are settled, or a place that both sides changed. */
export type Part = string[] | Overlap;

// Comparing words takes quadratic time, as most of them are spaces.
const MOST_LINES_BY_WORD = 40;
const WORD_BREAK = /(\s+|[{}[\],:])/;

function mergePieces({ mine, base, theirs }: Overlap): Part[] {
  return diff3Merge(mine, base, theirs).map(({ ok = [], conflict }) =>
    conflict ? { mine: conflict.a, base: conflict.o, theirs: conflict.b } : ok,
  );
}

/** Two texts that grew from `base`, put together by lines. */
export function merge(mine: string, base: string, theirs: string): Part[] {
  return mergePieces({ mine: mine.split("\n"), base: base.split("\n"), theirs: theirs.split("\n") });
}

export function settle(parts: Part[], choose: (overlap: Overlap, index: number) => string[]): string {
  return parts.flatMap((part, index) => (Array.isArray(part) ? part : choose(part, index))).join("\n");
}

/** Overlapping lines put together by words. Where those overlap too, mine win. */
export function byWords({ mine, base, theirs }: Overlap): string[] {
  if (!mine.length || base.length > MOST_LINES_BY_WORD) return mine;
  const words = (lines: string[]) => lines.join("\n").split(WORD_BREAK).filter(Boolean);
  const parts = mergePieces({ mine: words(mine), base: words(base), theirs: words(theirs) });
  return [parts.flatMap((part) => (Array.isArray(part) ? part : part.mine)).join("")];
}
