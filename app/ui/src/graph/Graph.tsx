import "@xyflow/react/dist/style.css";

import { Paper, UnstyledButton } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import {
  Background,
  BaseEdge,
  Controls,
  type Edge,
  type EdgeProps,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { curveBasis, line } from "d3-shape";
import { useEffect, useMemo } from "react";
import { STATUSES, type Status } from "../components/Status";
import { graphOf, type NodeDefinition, type Route, routesOf } from "./definition";
import { type LaidRoute, layOut, NODE_SIZE, type Point } from "./layout";
import { NodeCard } from "./NodeCard";

export type NodeState = { status: Status; note?: string };
type CardNode = Node<{ node: NodeDefinition; state?: NodeState; onSelect?: (id: string) => void }>;
type RouteEdge = Edge<{ route: LaidRoute }>;

const HIDDEN = { visibility: "hidden" } as const;
const curve = line<Point>(
  (point) => point.x,
  (point) => point.y,
).curve(curveBasis);

function Card({ id, data: { node, state, onSelect }, selected }: NodeProps<CardNode>) {
  const look = state && STATUSES[state.status];
  return (
    <UnstyledButton
      display="block"
      aria-label={state ? `${id}: ${state.status}` : id}
      onClick={() => onSelect?.(id)}
      style={{ pointerEvents: "all" }}
    >
      <Handle type="target" position={Position.Top} style={HIDDEN} />
      <NodeCard id={id} node={node} color={look?.color} note={state?.note} selected={selected}>
        {look && <look.icon size={16} color={`var(--mantine-color-${look.color}-light-color)`} />}
      </NodeCard>
      <Handle type="source" position={Position.Bottom} style={HIDDEN} />
    </UnstyledButton>
  );
}

function Curve({ data, markerEnd }: EdgeProps<RouteEdge>) {
  if (!data) return null;
  const { points, label, labelAt, failure } = data.route;
  const style = {
    stroke: failure ? "var(--mantine-color-red-5)" : "var(--mantine-color-gray-5)",
    strokeWidth: 1.5,
    strokeDasharray: failure ? "4 4" : undefined,
  };
  return (
    <BaseEdge
      path={curve(points) ?? ""}
      label={label}
      labelX={labelAt.x}
      labelY={labelAt.y}
      labelStyle={{ fontSize: 11 }}
      markerEnd={markerEnd}
      style={style}
    />
  );
}

const NODE_TYPES = { card: Card };
export const EDGE_TYPES = { curve: Curve };
const FIT = { maxZoom: 1, padding: "20px" } as const;

/** Fits the view again whenever `size` changes. */
function Refit({ size }: { size: string }) {
  const { fitView } = useReactFlow();
  useEffect(() => {
    if (size) void fitView(FIT);
  }, [size, fitView]);
  return null;
}

type Props = {
  definition: unknown;
  /** Drawn beside those of the definition. */
  moreRoutes?: Route[];
  states?: Map<string, NodeState>;
  selected?: string;
  onSelect?: (id: string) => void;
  /** It is as tall as its nodes need, up to this many pixels. */
  maxHeight?: number;
};

/** A definition, laid out to be read. */
export function Graph({ definition, moreRoutes, states, selected, onSelect, maxHeight = 700 }: Props) {
  const room = useElementSize();
  const graph = useMemo(() => graphOf(definition), [definition]);
  const layout = useMemo(
    () => layOut(graph, [...routesOf(graph), ...(moreRoutes ?? [])]),
    [graph, moreRoutes],
  );
  const nodes = [...layout.positions].map(
    ([id, position]): CardNode => ({
      id,
      type: "card",
      position,
      ...NODE_SIZE,
      measured: NODE_SIZE,
      selected: id === selected,
      data: { node: graph.nodes[id] ?? {}, state: states?.get(id), onSelect },
    }),
  );
  const edges = useMemo(
    () =>
      layout.routes.map(
        (route): RouteEdge => ({
          id: route.id,
          type: "curve",
          source: route.source,
          target: route.target,
          markerEnd: { type: MarkerType.ArrowClosed },
          data: { route },
        }),
      ),
    [layout],
  );
  return (
    <Paper
      ref={room.ref}
      h={Math.min(maxHeight, Math.max(160, layout.height + 64))}
      style={{ overflow: "hidden" }}
      role="group"
      aria-label="Graph"
    >
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        zoomOnScroll={false}
        preventScrolling={false}
        style={{ background: "transparent" }}
      >
        <Refit size={`${room.width} ${layout.width} ${layout.height}`} />
        <Background gap={18} bgColor="transparent" color="var(--mantine-color-default-border)" />
        <Controls position="top-left" showInteractive={false} fitViewOptions={FIT} />
      </ReactFlow>
    </Paper>
  );
}
