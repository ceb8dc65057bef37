import { Box, Paper, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { Loaded } from "../components/Loaded";

const COLORS: Record<string, string> = { "+": "teal", "-": "red", "@": "gray" };

/** Each side is a version's number or "draft". A new `revision` reads it again. */
type Props = { workflow: string; before?: string; after?: string; revision?: number };

export function Diff({ workflow, before, after, revision }: Props) {
  const diff = useQuery({
    queryKey: ["diff", workflow, before, after, revision],
    queryFn: () => api.get("/v1/workflows/{workflow}/diff", { path: { workflow }, query: { before, after } }),
    gcTime: 0,
  });
  return (
    <Loaded query={diff}>
      {({ text }) => (
        <Paper
          role="group"
          aria-label="Changes"
          tabIndex={0}
          mah="60vh"
          py={4}
          ff="monospace"
          fz={12.5}
          style={{ overflow: "auto", whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}
        >
          {!text && (
            <Text size="sm" c="dimmed" p="sm" ff="text">
              The two texts are the same.
            </Text>
          )}
          {text
            .split("\n")
            .slice(2, -1)
            .map((line, index) => {
              const color = COLORS[line.charAt(0)];
              return (
                <Box
                  // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its place.
                  key={index}
                  px="sm"
                  bg={color && `var(--mantine-color-${color}-light)`}
                  c={color === "gray" ? "dimmed" : undefined}
                >
                  {line}
                </Box>
              );
            })}
        </Paper>
      )}
    </Loaded>
  );
}
