import { Box, Group, Paper, Text, ThemeIcon } from "@mantine/core";
import type { ReactNode } from "react";
import type { NodeDefinition } from "./definition";
import { lookOf } from "./kinds";
import { NODE_SIZE } from "./layout";

type Props = {
  id: string;
  node: NodeDefinition;
  /** A Mantine colour, for its state or its problems. */
  color?: string;
  note?: string;
  selected?: boolean;
  /** Shown at its right edge. */
  children?: ReactNode;
};

export function NodeCard({ id, node, color, note, selected, children }: Props) {
  const look = lookOf(node.kind);
  const title = typeof node.label === "string" ? node.label : id;
  const tint = color && `var(--mantine-color-${color}-light)`;
  return (
    <Paper
      w={NODE_SIZE.width}
      h={NODE_SIZE.height}
      px="xs"
      shadow="xs"
      style={{
        borderColor: color && `var(--mantine-color-${color}-5)`,
        backgroundImage: tint && `linear-gradient(${tint}, ${tint})`,
        outline: selected ? "2px solid var(--mantine-primary-color-filled)" : undefined,
        outlineOffset: 2,
      }}
    >
      <Group h="100%" gap="xs" wrap="nowrap">
        <ThemeIcon variant="light" color={look.color} size={32}>
          <look.icon size={18} />
        </ThemeIcon>
        <Box flex={1} miw={0} ta="left">
          <Text fz={13} lh={1.15} fw={600} lineClamp={2} title={title}>
            {title}
          </Text>
          <Text size="xs" c="dimmed" truncate>
            {[String(node.kind ?? "no kind"), note].filter(Boolean).join(" · ")}
          </Text>
        </Box>
        {children}
      </Group>
    </Paper>
  );
}
