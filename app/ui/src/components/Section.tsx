import { Box, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";

/** A small heading over a part of a panel. `aside` stands at its right. */
export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}) {
  return (
    <Box miw={0}>
      <Group justify="space-between" gap="xs" mb={4}>
        <Text size="xs" fw={600} c="dimmed">
          {title}
        </Text>
        {aside}
      </Group>
      {children}
    </Box>
  );
}
