import { ActionIcon, Badge, Tooltip } from "@mantine/core";
import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { Maximize2 } from "lucide-react";
import { NodeCard } from "../../graph/NodeCard";
import { useEditor } from "../context";
import { startsWith, textOf } from "../document/reading";
import { inside, isGraphBody, memberPath } from "../document/scopes";

export const FAILURE_HANDLE = "failure";

export function Card({ id, selected }: NodeProps<Node>) {
  const { scope, place, problems, go } = useEditor();
  const node = scope.members[id] ?? {};
  const own = problems.filter(({ path }) => startsWith(path, memberPath(scope, id)));
  const joinable = scope.shape !== "lone";
  const leads = joinable && (node.kind !== "exit" || scope.shape === "branches");
  const note =
    id === scope.start
      ? "start"
      : textOf(node.workflow ?? node.name ?? node.method ?? node.signal ?? node.duration);
  return (
    <>
      {joinable && <Handle type="target" position={Position.Top} />}
      <NodeCard
        id={id}
        node={isGraphBody(node) ? { kind: "graph" } : node}
        color={own.length ? "red" : undefined}
        note={note}
        selected={selected}
      >
        {own.length > 0 && (
          <Tooltip label={own[0]?.message} multiline maw={320}>
            <Badge
              color="red"
              variant="filled"
              size="sm"
              radius="xl"
              px={6}
              miw="max-content"
              aria-label={`Problems in ${id}`}
            >
              {own.length}
            </Badge>
          </Tooltip>
        )}
        {inside(scope, id) && (
          <ActionIcon
            variant="light"
            className="nodrag nokey"
            aria-label={`Open ${id}`}
            title="Open"
            onClick={(event) => {
              event.stopPropagation();
              go({ trail: [...place.trail, id] });
            }}
          >
            <Maximize2 size={14} />
          </ActionIcon>
        )}
      </NodeCard>
      <Handle
        type="source"
        id="next"
        position={Position.Bottom}
        isConnectable={leads}
        title="Drag to the next node"
      />
      {scope.shape === "graph" && (
        <Handle
          type="source"
          id={FAILURE_HANDLE}
          position={Position.Right}
          title="Drag to the node for a failure"
        />
      )}
    </>
  );
}
