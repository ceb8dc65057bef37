/** JSON with exact integers: one that a `number` cannot hold is a `bigint`. */

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

export function parseJson(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!context) throw new SyntaxError("This browser is too old to read large numbers exactly.");
    if (/^-?\d+$/.test(context.source)) return BigInt(context.source);
    if (!Number.isFinite(value)) throw new SyntaxError(`The number ${context.source} is too large.`);
    return value;
  });
}

export function stringifyJson(value: unknown, indent?: number): string {
  const exact = (_key: string, part: unknown) => (typeof part === "bigint" ? JSON.rawJSON(`${part}`) : part);
  return JSON.stringify(value ?? null, exact, indent);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
