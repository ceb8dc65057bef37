import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import { paged } from "../api/queries";

export type Workflow = Schemas["Workflow"];

export const pageOf = (name: string) => `/workflows/${encodeURIComponent(name)}`;
export const editorOf = (name: string) => `${pageOf(name)}/edit`;

export function useWorkflow(workflow: string) {
  return useQuery({
    queryKey: ["workflow", workflow],
    queryFn: () => api.get("/v1/workflows/{workflow}", { path: { workflow } }),
    gcTime: 0,
  });
}

export function useVersions(workflow: string) {
  return useInfiniteQuery({
    ...paged,
    queryKey: ["versions", workflow],
    queryFn: ({ pageParam: cursor }) =>
      api.get("/v1/workflows/{workflow}/versions", { path: { workflow }, query: { cursor, limit: 20 } }),
  });
}
