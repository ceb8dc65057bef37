import { Box, Group, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

type Props = { title: string; badge?: ReactNode; description?: ReactNode; children?: ReactNode };

/** A page's heading and the tab's title. The children are its buttons. */
export function PageHeader({ title, badge, description, children }: Props) {
  return (
    <Group justify="space-between" align="flex-start" mb="md" gap="sm">
      <title>{`${title} · Turnout`}</title>
      <Box miw={0}>
        <Group gap="sm">
          <Title miw={0}>{title}</Title>
          {badge}
        </Group>
        {description && (
          <Text component="div" size="sm" c="dimmed" mt={2}>
            {description}
          </Text>
        )}
      </Box>
      <Group gap="xs">{children}</Group>
    </Group>
  );
}
