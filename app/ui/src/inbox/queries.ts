import { useInfiniteQuery } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import { paged } from "../api/queries";

export type Work = Schemas["Work"];

const PAGE = { ...paged, refetchInterval: 3000 };

export function useWork(kind: "human" | "agent") {
  return useInfiniteQuery({
    ...PAGE,
    queryKey: ["work", kind],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/work", { query: { kind: [kind], limit: 25, cursor } }),
  });
}

export function useUnknownOutcomes() {
  return useInfiniteQuery({
    ...PAGE,
    queryKey: ["unknown outcomes"],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/unknown-outcomes", { query: { limit: 25, cursor } }),
  });
}

type List = { data?: { pages: { items: unknown[] }[] }; hasNextPage: boolean };

/** Such as "3" or "25+", and nothing for none. */
export function countOf({ data, hasNextPage }: List): string | undefined {
  const count = data?.pages.flatMap((page) => page.items).length;
  return count ? `${count}${hasNextPage ? "+" : ""}` : undefined;
}
