/** `requires`, which may name a node of its own graph or of any graph around it. */

import { namesIn, type Path } from "./reading";
import { hides, inside, memberPath, placeOf, type Scope, scopesAlong } from "./scopes";

/** Each `requires` that names this node of the scope, with `name` in its place, or with it left out. */
export function* changedRequirements(scope: Scope, id: string, name?: string): Generator<[Path, unknown]> {
  for (const [member, node] of Object.entries(scope.members)) {
    if (namesIn(node.requires).includes(id)) {
      const names = namesIn(node.requires).flatMap((each) => (each === id ? (name ?? []) : each));
      const value = Array.isArray(node.requires) && names.length ? names : names[0];
      yield [[...memberPath(scope, member), "requires"], value];
    }
    const body = inside(scope, member);
    if (body && !hides(body, id)) yield* changedRequirements(body, id, name);
  }
}

/** Whether some `requires` would come to mean another node, as a nearer one of the same id hides the farther. */
export function misleads(data: unknown, scopes: Scope[], old: string, name: string): boolean {
  const scope = scopes.at(-1);
  if (scope?.shape !== "graph") return false;
  const captures =
    scopes.some((outer) => hides(outer, name)) && !changedRequirements(scope, name).next().done;
  const isLost = ([path]: [Path, unknown]) =>
    scopesAlong(data, placeOf(data, path).trail)
      .slice(scopes.length)
      .some((inner) => hides(inner, name));
  return captures || [...changedRequirements(scope, old)].some(isLost);
}
