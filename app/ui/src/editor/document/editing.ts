import {
  type Alias,
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  Scalar,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { isObject, stringifyJson } from "../../api/json";
import { byWords, merge, type Overlap, settle } from "./merging";
import { dataOf, type Path, parse, read, same, valueAt } from "./reading";

export const STYLE = { lineWidth: 0, flowCollectionPadding: false } as const;
const ONE_LINE_CHARS = 60;
const LAST_KEYS = ["next", "on_failure", "position"];

/** Changes to a document, by path. What they do not name keeps its comments, order and anchors. */
export class Edits {
  private read?: { data: unknown };

  constructor(private readonly document: Document) {}

  get(path: Path): unknown {
    this.read ??= { data: dataOf(this.document) };
    return valueAt(this.read.data, path);
  }

  /** Writes only what differs. `undefined` removes the value. */
  set(path: Path, value: unknown): void {
    this.patch(path, this.get(path), value);
  }

  /** As `set`, for many values of which none holds another. */
  setAll(changes: [Path, unknown][]): void {
    const before = this.get([]);
    for (const [path, value] of changes) this.patch(path, valueAt(before, path), value);
  }

  renameKey(path: Path, name: string): void {
    const pair = this.ownPair(path);
    if (isScalar(pair?.key)) pair.key.value = name;
    this.read = undefined;
  }

  /** Puts the value at `path` under further keys, with its comments. */
  nest(path: Path, keys: string[]): void {
    const pair = this.ownPair(path);
    if (pair)
      pair.value = this.document.createNode(keys.reduceRight((inner, key) => ({ [key]: inner }), pair.value));
    this.read = undefined;
  }

  /** Swaps a list's item with the one before it. */
  raise(list: Path, index: number): void {
    const { items } = this.collection(list, index) as YAMLSeq;
    items.splice(index - 1, 0, ...items.splice(index, 1));
    this.read = undefined;
  }

  private patch(path: Path, old: unknown, value: unknown): void {
    if (same(old, value)) return;
    if (value === undefined) this.remove(path);
    else if (isObject(old) && isObject(value)) {
      for (const key of new Set([...Object.keys(value), ...Object.keys(old)])) {
        this.patch([...path, key], valueAt(old, [key]), valueAt(value, [key]));
      }
    } else if (Array.isArray(old) && Array.isArray(value)) {
      for (const [index, item] of value.entries()) this.patch([...path, index], old[index], item);
      for (let index = old.length - 1; index >= value.length; index--) this.remove([...path, index]);
    } else this.write(path, value);
  }

  private write(path: Path, value: unknown): void {
    const key = path.at(-1) ?? "";
    const parent = this.collection(path.slice(0, -1), key);
    const old = parent.get(key, true);
    const node = this.create(value, typeof key === "number" || key === "nodes" || key === "branches" ? 0 : 1);
    if (isNode(old)) {
      const { comment, commentBefore, spaceBefore } = old;
      Object.assign(
        node,
        { comment, commentBefore, spaceBefore },
        isAlias(old) ? {} : { anchor: old.anchor },
      );
    }
    // One line of text keeps its quotes.
    if (isScalar(old) && isScalar(node) && typeof value === "string" && !value.includes("\n"))
      node.type = old.type;
    if (isMap(parent) && !parent.has(key)) {
      if (!parent.items.length) parent.flow = false;
      parent.items.splice(placeFor(parent, key), 0, this.document.createPair(key, node));
    } else parent.set(key, node);
    if (isScalar(node) && `${node.value}`.includes("\n")) parent.flow = false;
    this.read = undefined;
  }

  private remove(path: Path): void {
    const key = path.at(-1) ?? "";
    this.ownPair(path);
    const parent = this.collection(path.slice(0, -1), key);
    this.keepingAliases(() => parent.delete(key));
    if (isMap(parent) && parent.has("<<")) {
      // The removed key may have hidden a merged one.
      this.read = undefined;
      if (this.get(path) !== undefined) this.remove(path);
    }
    this.read = undefined;
  }

  /** An anchored value that the change takes away moves to the first alias that names it. */
  private keepingAliases(change: () => void): void {
    const targets = new Map<Alias, Node | undefined>();
    visit(this.document, { Alias: (_, alias) => void targets.set(alias, alias.resolve(this.document)) });
    change();
    if (!targets.size) return;
    visit(this.document, {
      Alias: (_, alias) =>
        alias.resolve(this.document) === targets.get(alias) ? undefined : targets.get(alias),
    });
  }

  private create(value: unknown, depth: number): Node {
    const node = this.document.createNode(value, { aliasDuplicateObjects: false });
    visit(node, {
      Collection(_, each, holders) {
        const isNodeItself = isMap(each) && each.has("kind");
        const flat = each.items.every((item) => isScalar(isMap(each) ? (item as Pair).value : item));
        const short = stringifyJson(each.toJSON()).length < ONE_LINE_CHARS;
        each.flow = flat && short && !isNodeItself && depth + holders.length > 0;
      },
    });
    return node;
  }

  /** The pair at a path. Keys that `<<` merges into its mapping are written out first, if it is among them. */
  private ownPair(path: Path): Pair | undefined {
    const key = path.at(-1) ?? "";
    const parent = this.collection(path.slice(0, -1), key);
    if (!isMap(parent)) return undefined;
    if (!parent.has(key) && parent.has("<<")) {
      const whole = Object.entries(this.get(path.slice(0, -1)) ?? {});
      this.keepingAliases(() => parent.delete("<<"));
      for (const [name, value] of whole) {
        if (!parent.has(name)) parent.add(this.document.createPair(name, this.create(value, 1)));
      }
    }
    return parent.items.find((pair) => isScalar(pair.key) && pair.key.value === key);
  }

  /** The collection at a path, made if need be. An alias on the way becomes a copy, so its anchor stays as it is. */
  private collection(path: Path, inner: string | number): YAMLMap | YAMLSeq {
    const fits = (value: unknown) => (typeof inner === "number" ? isSeq(value) : isMap(value));
    const empty = typeof inner === "number" ? [] : {};
    const key = path.at(-1);
    if (key === undefined) {
      if (!isCollection(this.document.contents)) this.document.contents = this.document.createNode(empty);
      return this.document.contents as YAMLMap;
    }
    const parent = this.collection(path.slice(0, -1), key);
    if (!fits(parent.get(key, true))) {
      const copy = this.create(this.get(path), 0);
      const node = fits(copy) ? copy : this.document.createNode(empty);
      this.keepingAliases(() => parent.set(isMap(parent) && !parent.has(key) ? new Scalar(key) : key, node));
    }
    return parent.get(key, true) as unknown as YAMLMap | YAMLSeq;
  }
}

/** A node reads best with its routes and position last. */
function placeFor(map: YAMLMap, key: string | number): number {
  const rank = (name: unknown) => LAST_KEYS.indexOf(`${name}`);
  if (!isScalar(map.get("kind", true))) return map.items.length;
  return map.items.findLastIndex((pair) => rank(pair.key) <= rank(key)) + 1;
}

function isJson(text: string): boolean {
  try {
    return isObject(JSON.parse(text));
  } catch {
    return false;
  }
}

/** From Maps, as an object would put keys such as "2" first. */
function indentedJson(value: unknown, margin = "\n"): string {
  const inner = `${margin}  `;
  if (value instanceof Map && value.size) {
    const members = [...value].map(
      ([key, each]) => `${inner}${stringifyJson(key)}: ${indentedJson(each, inner)}`,
    );
    return `{${members.join()}${margin}}`;
  }
  if (!Array.isArray(value) || !value.length) return stringifyJson(value);
  return `[${value.map((each) => inner + indentedJson(each, inner)).join()}${margin}]`;
}

/** The text after a change. JSON stays JSON, and text that does not parse stays as it is. */
export function edited(text: string, change: (edits: Edits) => void): string {
  const document = parse(text);
  if (document.errors.length) return text;
  const indent = /^nodes:.*\n(?: *(?:#.*)?\n)*( +)/m.exec(text)?.[1]?.length ?? 2;
  const print = isJson(text)
    ? () => `${indentedJson(document.toJS({ mapAsMap: true }))}\n`
    : () => document.toString({ ...STYLE, indent });
  const before = print();
  change(new Edits(document));
  const after = print();
  if (before === text) return after;
  // Printing lays every line out anew. Merging gives the untouched lines their author's layout back.
  const [parts, wanted] = [merge(after, before, text), dataOf(document)];
  for (const choose of [byWords, ({ mine }: Overlap) => mine]) {
    const merged = settle(parts, choose);
    if (same(read(merged).data, wanted)) return merged;
  }
  return after;
}
