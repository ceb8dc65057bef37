/** Usage in words. What nobody reported is unknown, and never zero. */

import type { Schemas } from "../api/client";
import { dollars } from "../components/amounts";

export const FIGURES = {
  tokens: { title: "Tokens", write: (count: number) => count.toLocaleString() },
  cost_usd: { title: "Cost", write: dollars },
};
export type Figure = keyof typeof FIGURES;
export const FIGURE_NAMES = Object.keys(FIGURES) as Figure[];

export function sumOf(spending: Schemas["Spending"], figure: Figure): string {
  const { value, unknown_attempts } = spending[figure];
  if (value === null) return "unknown";
  return `${unknown_attempts ? "at least " : ""}${FIGURES[figure].write(value)}`;
}

/** One attempt's models, tokens and cost. */
export function usedBy(usage: Schemas["Usage"] | null | undefined): string[] {
  if (!usage) return ["usage unknown"];
  const { input_tokens, output_tokens, cached_tokens, cost_usd, model, models = [] } = usage;
  const count = (tokens?: number | null) => tokens?.toLocaleString() ?? "unknown";
  const cached = cached_tokens ? ` (${count(cached_tokens)} cached)` : "";
  return [
    [...new Set([model, ...models.map((each) => each.model)])].filter(Boolean).join(", "),
    (input_tokens ?? output_tokens ?? null) === null
      ? "tokens unknown"
      : `${count(input_tokens)} tokens in${cached}, ${count(output_tokens)} out`,
    cost_usd == null ? "cost unknown" : dollars(cost_usd),
  ].filter(Boolean);
}

/** The limits that have been reached. */
export function spentLimits({ total, limits }: Schemas["RunUsage"]): Figure[] {
  return FIGURE_NAMES.filter((figure) => (total[figure].value ?? 0) >= (limits[figure] ?? Infinity));
}
