import {
  Alert,
  Badge,
  Box,
  Button,
  Checkbox,
  Group,
  Paper,
  Stack,
  Table,
  TagsInput,
  Text,
  TextInput,
} from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { type Role, useMay, useMe } from "../api/me";
import { paged, useAction } from "../api/queries";
import { confirmFirst } from "../components/confirm";
import { FormDialog } from "../components/FormDialog";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { PageHeader } from "../components/PageHeader";
import { TextBlock } from "../components/TextBlock";
import { Time } from "../components/Time";

const ROLES: Record<Role, string> = {
  viewer: "Reads everything, as every role does.",
  approver: "Answers human work.",
  agent: "Starts workflows, does agent work and writes drafts.",
  app: "Starts, signals, cancels, retries, pauses and forks runs.",
  admin: "Does everything. To publish is to run code on the workers.",
};

export function Component() {
  const [creating, setCreating] = useState(false);
  const [made, setMade] = useState<Schemas["NewToken"]>();
  const list = useInfiniteQuery({
    ...paged,
    queryKey: ["tokens"],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/tokens", { query: { cursor } }),
  });
  return (
    <Box maw={1040}>
      <PageHeader
        title="Tokens"
        description="Give each person and program its own, so that the history says who did what."
      >
        {useMay("admin") && <Button onClick={() => setCreating(true)}>New token</Button>}
      </PageHeader>
      {made && (
        <Alert
          color="teal"
          mb="md"
          title={`Copy the token for ${made.owner} now. It is shown only this once.`}
          withCloseButton
          closeButtonLabel="Hide the token"
          onClose={() => setMade(undefined)}
        >
          <TextBlock text={made.token} label="The new token" />
        </Alert>
      )}
      <Loaded query={list}>
        {({ pages }) => (
          <Paper>
            <Table verticalSpacing="xs" horizontalSpacing="sm">
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>Owner</Table.Th>
                  <Table.Th>Roles</Table.Th>
                  <Table.Th visibleFrom="xs">Created</Table.Th>
                  <Table.Th aria-label="Actions" />
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {pages
                  .flatMap((page) => page.items)
                  .map((token) => (
                    <Row key={token.id} token={token} />
                  ))}
              </Table.Tbody>
            </Table>
            <MoreButton query={list} />
          </Paper>
        )}
      </Loaded>
      {creating && <TokenDialog onMade={setMade} onClose={() => setCreating(false)} />}
    </Box>
  );
}

function Row({ token }: { token: Schemas["Token"] }) {
  const mine = useMe().id === token.id;
  const revoke = useAction(() => api.delete("/v1/tokens/{token_id}", { path: { token_id: token.id } }), {
    done: "Revoked.",
  });
  const consequence = mine
    ? "You are signed in with it, and will be signed out."
    : "Whatever uses it is refused, and its browsers are signed out.";
  return (
    <Table.Tr>
      <Table.Td style={{ overflowWrap: "anywhere" }}>
        <b>{token.owner}</b>{" "}
        {mine && (
          <Text span size="xs" c="dimmed">
            (you)
          </Text>
        )}
      </Table.Td>
      <Table.Td>
        <Group gap={4}>
          {token.roles.map((role) => (
            <Badge key={role}>{role}</Badge>
          ))}
          {token.queues && (
            <Text size="xs" c="dimmed">
              only in {token.queues.join(", ")}
            </Text>
          )}
        </Group>
      </Table.Td>
      <Table.Td visibleFrom="xs">
        <Time at={token.created_at} />
      </Table.Td>
      <Table.Td ta="right">
        <Button
          variant="default"
          size="xs"
          onClick={() =>
            confirmFirst(`Revoke the token of ${token.owner}?`, consequence, "Revoke it", revoke.mutate)
          }
        >
          Revoke
        </Button>
      </Table.Td>
    </Table.Tr>
  );
}

function TokenDialog({
  onMade,
  onClose,
}: {
  onMade: (token: Schemas["NewToken"]) => void;
  onClose: () => void;
}) {
  const [body, set] = useSetState<Schemas["CreateToken"]>({ owner: "", roles: [] });
  const create = useAction(() => api.post("/v1/tokens", { body }), {
    inline: true,
    onSuccess: (token) => {
      onMade(token);
      onClose();
    },
  });
  return (
    <FormDialog
      title="New token"
      submit="Create"
      action={create}
      ready={body.roles.length > 0}
      onClose={onClose}
    >
      <TextInput
        label="Owner"
        description="The person or program that will use it."
        required
        data-autofocus
        value={body.owner}
        onChange={({ target }) => set({ owner: target.value })}
      />
      <Checkbox.Group
        label="Roles"
        required
        value={body.roles}
        onChange={(roles) => set({ roles: roles as Role[] })}
      >
        <Stack gap="xs" mt={6}>
          {Object.entries(ROLES).map(([role, may]) => (
            <Checkbox key={role} value={role} label={role} description={may} />
          ))}
        </Stack>
      </Checkbox.Group>
      <TagsInput
        label="Queues"
        description="Leave it empty for every queue."
        value={body.queues ?? []}
        onChange={(queues) => set({ queues: queues.length ? queues : null })}
      />
    </FormDialog>
  );
}
