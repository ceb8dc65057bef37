import { useMemo } from "react";
import { Loaded } from "../components/Loaded";
import { Graph, type NodeState } from "../graph/Graph";
import { type Step, useRunGraph } from "./queries";

type Props = {
  id: string;
  /** The latest steps, newest first. */
  steps: Step[];
  shown?: string | null;
  onOpen: (step: string | null) => void;
};

/** The engine's step that moves the branch is in no definition. It is drawn only while its latest has failed. */
function failedSettling(steps: Step[]) {
  const at = steps.findIndex((step) => step.kind === "workspace");
  return steps[at]?.status === "failed" ? { settling: steps[at], after: steps[at + 1]?.node } : {};
}

export function RunGraph({ id, steps, shown, onOpen }: Props) {
  const graph = useRunGraph(id);
  const { start, nodes, states: visited = [] } = graph.data ?? {};
  const { settling, after } = failedSettling(steps);
  const [extra, label] = [settling?.node, settling?.label];
  const drawn = useMemo(() => {
    if (!extra || !start) return { definition: { start, nodes } };
    const [source, target] = after ? [after, extra] : [extra, start];
    return {
      definition: {
        start: after ? start : extra,
        nodes: { ...nodes, [extra]: { kind: "workspace", label } },
      },
      moreRoutes: [{ source, target, failure: false, path: [extra] }],
    };
  }, [start, nodes, extra, label, after]);
  const states = settling
    ? [...visited, { node: settling.node, status: settling.status, step_id: settling.id, visits: 1 }]
    : visited;
  const looks = new Map<string, NodeState>(
    states.map(({ node, status, visits }) => [
      node,
      { status, note: visits > 1 ? `${status} · ${visits} visits` : status },
    ]),
  );
  const selected =
    steps.find((step) => step.id === shown)?.node ?? states.find((state) => state.step_id === shown)?.node;
  return (
    <Loaded query={graph}>
      {() => (
        <Graph
          {...drawn}
          states={looks}
          selected={selected}
          onSelect={(node) => onOpen(states.find((state) => state.node === node)?.step_id ?? null)}
        />
      )}
    </Loaded>
  );
}
