import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { Loaded } from "../components/Loaded";
import { Preview } from "./Preview";

/** Everything from the base to the commit that a step saw. */
export function BranchDiff({ step_id }: { step_id: string }) {
  const found = useQuery({
    queryKey: ["branch diff", step_id],
    queryFn: () => api.get("/v1/steps/{step_id}/diff", { path: { step_id } }),
  });
  return <Loaded query={found}>{(artifact) => <Preview artifact={artifact} />}</Loaded>;
}
