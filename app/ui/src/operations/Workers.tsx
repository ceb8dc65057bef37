import { Code, Paper, Table, Text } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Server } from "lucide-react";
import { api } from "../api/client";
import { paged } from "../api/queries";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";

export function Workers() {
  const workers = useInfiniteQuery({
    ...paged,
    queryKey: ["workers"],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/workers", { query: { cursor } }),
    refetchInterval: 3000,
  });
  return (
    <Loaded query={workers}>
      {({ pages }) => (
        <Paper>
          {pages[0]?.items.length ? (
            <Table verticalSpacing="xs" horizontalSpacing="md">
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>Name</Table.Th>
                  <Table.Th>Queues</Table.Th>
                  <Table.Th ta="right">Busy</Table.Th>
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {pages
                  .flatMap((page) => page.items)
                  .map(({ name, kinds, tasks, queues, claims, concurrency }) => (
                    <Table.Tr key={name}>
                      <Table.Td>
                        <Text size="sm" fw={600} style={{ overflowWrap: "anywhere" }}>
                          {name}
                        </Text>
                        <Text size="xs" c="dimmed" lineClamp={2}>
                          {kinds.join(", ")}
                          {tasks.length > 0 && ` · ${tasks.join(", ")}`}
                        </Text>
                      </Table.Td>
                      <Table.Td>{queues?.join(", ") ?? "All"}</Table.Td>
                      <Table.Td ta="right" style={{ whiteSpace: "nowrap" }}>
                        {claims}
                        {concurrency && ` of ${concurrency}`}
                      </Table.Td>
                    </Table.Tr>
                  ))}
              </Table.Tbody>
            </Table>
          ) : (
            <EmptyState icon={Server} title="No worker is running">
              Start one with <Code>turnout worker</Code>. An agent shows here while it holds a claim.
            </EmptyState>
          )}
          <MoreButton query={workers} />
        </Paper>
      )}
    </Loaded>
  );
}
