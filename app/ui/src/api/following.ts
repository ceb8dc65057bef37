import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { queryClient } from "./queries";

// Not long polls: a browser has only six connections to a host, for all of its tabs.
const LIVE_MS = 1000;

type Page<Item, Cursor> = { items: Item[]; cursor: Cursor; more: boolean; ended: boolean };

/** All of a list that only grows, until it ends. Each look asks only for what is new. */
export function useFollowed<Item, Cursor>(
  queryKey: unknown[],
  read: (cursor: Cursor | undefined, signal: AbortSignal) => Promise<Page<Item, Cursor>>,
  enabled = true,
) {
  return useQuery({
    queryKey,
    enabled,
    queryFn: async ({ signal }) => {
      let known = queryClient.getQueryData<Page<Item, Cursor>>(queryKey);
      do {
        const page = await read(known?.cursor, signal);
        const before = known?.items ?? [];
        known = { ...page, items: page.items.length ? before.concat(page.items) : before };
      } while (known.more);
      return known;
    },
    refetchInterval: ({ state }) => !state.data?.ended && LIVE_MS,
    placeholderData: keepPreviousData,
    structuralSharing: false,
    gcTime: 10_000,
  });
}
