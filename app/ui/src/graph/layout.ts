import dagre from "@dagrejs/dagre";
import { type GraphDefinition, type Route, routesOf } from "./definition";

export const NODE_SIZE = { width: 220, height: 56 };
const LABEL_CHARS = 24;

export type Point = { x: number; y: number };
export type LaidRoute = Route & { id: string; points: Point[]; labelAt: Point };
export type Layout = { positions: Map<string, Point>; routes: LaidRoute[]; width: number; height: number };

/** Top to bottom. A position is a node's top left corner, and a route's points go around the nodes. */
export function layOut(graph: GraphDefinition, arrows: Route[] = routesOf(graph)): Layout {
  const laid = new dagre.graphlib.Graph({ multigraph: true });
  laid.setGraph({ nodesep: 36, ranksep: 36, edgesep: 24 });
  // Loops are cut where a walk from the first node meets them. The prefix keeps ids such as "2" in order.
  const ids = Object.keys(graph.nodes).sort((a, b) => Number(b === graph.start) - Number(a === graph.start));
  for (const id of ids) laid.setNode(`:${id}`, { ...NODE_SIZE });
  const routes = arrows.map((route) => {
    const id = JSON.stringify([route.source, ...route.path]);
    const label =
      route.label && route.label.length > LABEL_CHARS ? `${route.label.slice(0, LABEL_CHARS)}…` : route.label;
    const size = label ? { width: label.length * 6.5 + 8, height: 16, labelpos: "c" as const } : {};
    laid.setEdge(`:${route.source}`, `:${route.target}`, size, id);
    return { ...route, id, label };
  });
  dagre.layout(laid);
  const corner = ({ x = 0, y = 0 }) => ({ x: x - NODE_SIZE.width / 2, y: y - NODE_SIZE.height / 2 });
  return {
    positions: new Map(ids.map((id) => [id, corner(laid.node(`:${id}`))])),
    routes: routes.map((route) => {
      const { points = [], x = 0, y = 0 } = laid.edge(`:${route.source}`, `:${route.target}`, route.id);
      return { ...route, points, labelAt: { x, y } };
    }),
    width: laid.graph().width ?? 0,
    height: laid.graph().height ?? 0,
  };
}
