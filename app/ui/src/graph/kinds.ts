import {
  Bot,
  Box,
  Clock,
  Code,
  Flag,
  GitFork,
  Globe,
  Layers,
  type LucideIcon,
  Shuffle,
  Split,
  SquareTerminal,
  User,
  Workflow,
} from "lucide-react";

type Look = { icon: LucideIcon; color: string };

export const KINDS: Record<string, Look> = {
  agent: { icon: Bot, color: "violet" },
  human: { icon: User, color: "orange" },
  script: { icon: SquareTerminal, color: "cyan" },
  task: { icon: Code, color: "cyan" },
  http: { icon: Globe, color: "cyan" },
  transform: { icon: Shuffle, color: "gray" },
  condition: { icon: Split, color: "gray" },
  wait: { icon: Clock, color: "gray" },
  workflow: { icon: Workflow, color: "indigo" },
  map: { icon: Layers, color: "indigo" },
  parallel: { icon: GitFork, color: "indigo" },
  exit: { icon: Flag, color: "gray" },
};

export function lookOf(kind: unknown): Look {
  return (
    (typeof kind === "string" && Object.hasOwn(KINDS, kind) && KINDS[kind]) || { icon: Box, color: "gray" }
  );
}
