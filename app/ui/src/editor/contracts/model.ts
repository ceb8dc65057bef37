import { isObject } from "../../api/json";
import { listOf, objectOf } from "../document/reading";

type Schema = Record<string, unknown>;

/** The types that the field editor shows, and the keywords that make each. */
export const TYPES = {
  string: { label: "Text", keywords: { type: "string" } },
  number: { label: "Number", keywords: { type: "number" } },
  integer: { label: "Whole number", keywords: { type: "integer" } },
  boolean: { label: "Yes or no", keywords: { type: "boolean" } },
  choice: { label: "Choice", keywords: { type: "string", enum: [] } },
  object: { label: "Group", keywords: { type: "object" } },
  array: { label: "List", keywords: { type: "array" } },
  any: { label: "Anything", keywords: {} },
};
export type FieldType = keyof typeof TYPES;

export const GUESSED = "Guessed from an example.";
const STRUCTURE = ["type", "enum", "properties", "required", "items"];
const COMPOSED = ["$ref", "$dynamicRef", "oneOf", "anyOf", "allOf", "const", "prefixItems"];
const SHOWN: Partial<Record<FieldType, string[]>> = {
  choice: ["enum"],
  object: ["properties", "required"],
  array: ["items"],
};

/** Gives `undefined` for a schema that fields cannot show. */
export function typeOf(schema: unknown): FieldType | undefined {
  if (schema === undefined) return "any";
  if (!isObject(schema)) return undefined;
  const type = schema.type ?? (schema.properties ? "object" : undefined);
  if ("enum" in schema) {
    return Array.isArray(schema.enum) && schema.enum.every((each) => typeof each === "string")
      ? "choice"
      : undefined;
  }
  if (type === undefined) return COMPOSED.some((keyword) => keyword in schema) ? undefined : "any";
  return typeof type === "string" && Object.hasOwn(TYPES, type) ? (type as FieldType) : undefined;
}

/** The keywords that the fields leave as they are. */
export function otherKeywords(schema: unknown, type: FieldType): string[] {
  const shown = [
    "type",
    "title",
    "description",
    ...(SHOWN[type] ?? []),
    ...(isGuess(schema) ? ["$comment"] : []),
  ];
  return Object.keys(objectOf(schema)).filter((keyword) => !shown.includes(keyword));
}

/** A group's fields, with those that it only requires. */
export function fieldsOf(schema: unknown): Schema {
  const { properties, required } = objectOf(schema);
  const bare = listOf(required).map((name) => [name, undefined]);
  return { ...objectOf(properties), ...Object.fromEntries(bare), ...objectOf(properties) };
}

export function withType(schema: unknown, type: FieldType): Schema {
  const others = Object.entries(confirmed(schema)).filter(([keyword]) => !STRUCTURE.includes(keyword));
  return { ...TYPES[type].keywords, ...Object.fromEntries(others) };
}

export const isGuess = (schema: unknown) => objectOf(schema).$comment === GUESSED;

export function confirmed(schema: unknown): Schema {
  const { $comment, ...rest } = objectOf(schema);
  return isGuess(schema) ? rest : objectOf(schema);
}

function typeOfExample(value: unknown): string {
  if (typeof value === "bigint" || Number.isInteger(value)) return "integer";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** A schema that all the examples meet. Each field is marked, as its type and being required are guesses. */
export function draftFrom(examples: unknown[]): Schema {
  const types = new Set(examples.map(typeOfExample));
  if (types.has("number")) types.delete("integer");
  if (types.size === 0 || (types.size === 1 && types.has("null"))) return {};
  const schema: Schema = { type: types.size === 1 ? [...types][0] : [...types] };
  const objects = examples.filter(isObject);
  const names = [...new Set(objects.flatMap(Object.keys))];
  const given = (name: string) =>
    objects.filter((each) => Object.hasOwn(each, name)).map((each) => each[name]);
  const required = names.filter((name) => given(name).length === objects.length);
  if (required.length) schema.required = required;
  if (names.length) {
    schema.properties = Object.fromEntries(
      names.map((name) => [name, { ...draftFrom(given(name)), $comment: GUESSED }]),
    );
  }
  const items = examples.flatMap(listOf);
  if (items.length) schema.items = draftFrom(items);
  return schema;
}
