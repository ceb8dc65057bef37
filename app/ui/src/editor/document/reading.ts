import { type Document, isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import { isObject, stringifyJson } from "../../api/json";

export type Path = readonly (string | number)[];

/** A draft's data, or why there is none. */
export type Reading = { document: Document; data?: unknown; error?: string };

export function parse(text: string): Document {
  return parseDocument(text, { intAsBigInt: true, merge: true, stringKeys: true });
}

export function dataOf(document: Document): unknown {
  const reviver = (_key: unknown, value: unknown) =>
    typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  return document.toJS({ reviver, maxAliasCount: 10_000 });
}

export function read(text: string): Reading {
  const document = parse(text);
  try {
    if (document.errors[0]) throw document.errors[0];
    const data = dataOf(document);
    if (!isFiniteJson(data)) throw new Error("JSON has no infinite numbers");
    return { document, data };
  } catch (error) {
    const reason = error instanceof RangeError ? "An alias refers to itself" : (error as Error).message;
    return { document, error: reason.replace(/:?\n.*/s, "") };
  }
}

function isFiniteJson(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  return typeof value !== "object" || value === null || Object.values(value).every(isFiniteJson);
}

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (at, key) => (typeof at === "object" && at && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined),
    data,
  );
}

export const objectOf = (value: unknown) => (isObject(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Any value as a form shows it, also one of the wrong type. */
export function textOf(value: unknown): string {
  return value == null ? "" : typeof value === "string" ? value : stringifyJson(value);
}

/** A field that takes one name, or a list of them. */
export function namesIn(value: unknown): string[] {
  return [value ?? []].flat().map(textOf);
}

export function same(one: unknown, other: unknown): boolean {
  return stringifyJson({ value: one }) === stringifyJson({ value: other });
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, index) => path[index] === key);
}

/** The steps of a problem's path, such as `$.nodes["run-tests"].cases[0]`. */
export function parsePath(written: string): Path {
  return [...written.matchAll(/\.([^.[]+)|\[(\d+|"(?:[^"\\]|\\.)*")\]/g)].map(
    ([, name, bracketed = ""]) => name ?? JSON.parse(bracketed),
  );
}

/** Where in the text the value at a path is named, or else the nearest value that holds it. */
export function offsetOf(document: Document, path: Path): number {
  let [at, offset]: [unknown, number] = [document.contents, 0];
  for (const step of path) {
    const pair = isMap(at) ? at.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    at = isSeq(at) ? at.items[Number(step)] : pair?.value;
    const named = pair?.key ?? at;
    if (isNode(named) && named.range) offset = named.range[0];
  }
  return offset;
}
