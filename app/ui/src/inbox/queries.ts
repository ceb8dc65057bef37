import { useInfiniteQuery } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import { isObject } from "../api/json";
import { paged } from "../api/queries";
import type { Said } from "../messages/MessageList";

export type Work = Schemas["Work"];

/** The input of a member's turn in a team. */
export type Turn = {
  task: unknown;
  member: string;
  last_result: unknown;
  woken_by: Said[];
  rooms: Record<string, { members: string[] }>;
};

/** A turn's node is named after its member, and has a contract that only the engine writes. */
export function turnOf({ input, node, output_schema: schema }: Work): Turn | undefined {
  const fields = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  const isTurn =
    isObject(input) && input.member === node && Array.isArray(input.woken_by) && isObject(input.rooms);
  return isTurn && "result" in fields ? (input as Turn) : undefined;
}

/** The tool whose call this would approve. No workflow of a user's has a colon in its name. */
export function toolOf({ workflow, node }: Work): string | undefined {
  return node === "ask-first" ? /^tool:(.+)/.exec(workflow)?.[1] : undefined;
}

export const PAGE = { ...paged, refetchInterval: 3000 };

export function useWork(kind: "human" | "agent") {
  return useInfiniteQuery({
    ...PAGE,
    queryKey: ["work", kind],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/work", { query: { kind: [kind], limit: 25, cursor } }),
  });
}

export function useUnknownOutcomes(run?: string) {
  return useInfiniteQuery({
    ...PAGE,
    queryKey: ["unknown outcomes", run],
    queryFn: ({ pageParam: cursor }) =>
      api.get("/v1/unknown-outcomes", { query: { run, limit: 25, cursor } }),
  });
}

type List = { data?: { pages: { items: unknown[] }[] }; hasNextPage: boolean };

/** Such as "3" or "25+", and nothing for none. */
export function countOf({ data, hasNextPage }: List): string | undefined {
  const count = data?.pages.flatMap((page) => page.items).length;
  return count ? `${count}${hasNextPage ? "+" : ""}` : undefined;
}
