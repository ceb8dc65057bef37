import { isObject } from "../../api/json";
import { graphOf, type NodeDefinition } from "../../graph/definition";
import { objectOf, type Path, startsWith, valueAt } from "./reading";

/** What the canvas shows at one time: a graph, the branches of a parallel node, or a map's lone node. */
export type Scope = {
  shape: "graph" | "branches" | "lone";
  path: Path;
  members: Record<string, NodeDefinition>;
  start?: string;
};

/** The ids that were opened to reach a scope, and the member that is selected there. */
export type Place = { trail: string[]; id?: string };

export function isGraphBody(body: unknown): boolean {
  return isObject(body) && "nodes" in body && !("kind" in body);
}

function graphScope(path: Path, body: unknown): Scope {
  const { nodes, start } = graphOf(body);
  return { shape: "graph", path, members: nodes, start };
}

export function memberPath({ shape, path }: Scope, id: string): Path {
  return shape === "graph" ? [...path, "nodes", id] : shape === "branches" ? [...path, id] : path;
}

export function hasMember(scope: Scope, id: string | undefined): id is string {
  return id !== undefined && Object.hasOwn(scope.members, id);
}

/** A body's own node of that id hides the one around it. */
export function hides(body: Scope, id: string): boolean {
  return body.shape === "graph" && hasMember(body, id);
}

/** The scope inside a member, if it has one. */
export function inside(scope: Scope, id: string): Scope | undefined {
  const [node, path] = [objectOf(valueAt(scope.members, [id])), memberPath(scope, id)];
  if (node.kind === "parallel") {
    return {
      shape: "branches",
      path: [...path, "branches"],
      members: graphOf({ nodes: node.branches }).nodes,
    };
  }
  if (node.kind !== "map") return isGraphBody(node) ? graphScope(path, node) : undefined;
  if (isGraphBody(node.each)) return graphScope([...path, "each"], node.each);
  return { shape: "lone", path: [...path, "each"], members: isObject(node.each) ? { each: node.each } : {} };
}

/** The workflow's own scope, then each one along the trail for as long as it exists. */
export function scopesAlong(data: unknown, trail: string[]): [Scope, ...Scope[]] {
  let scope: Scope | undefined = graphScope([], data);
  const scopes: [Scope, ...Scope[]] = [scope];
  for (const id of trail) {
    scope = scope && inside(scope, id);
    if (scope) scopes.push(scope);
  }
  return scopes;
}

/** The innermost node that a path leads into. */
export function placeOf(data: unknown, path: Path): Place {
  const ids: string[] = [];
  for (let scope: Scope | undefined = graphScope([], data); scope; ) {
    const here: Scope = scope;
    const id = Object.keys(here.members).find((each) => startsWith(path, memberPath(here, each)));
    if (id === undefined) break;
    ids.push(id);
    scope = inside(here, id);
  }
  return { trail: ids.slice(0, -1), id: ids.at(-1) };
}

export function freeName(wanted: string, taken: object): string {
  let name = wanted;
  for (let count = 2; Object.hasOwn(taken, name); count++) name = `${wanted}_${count}`;
  return name;
}
