import { Anchor, Box, Paper, Stack, TextInput } from "@mantine/core";
import { useDebouncedValue, useLocalStorage } from "@mantine/hooks";
import { useInfiniteQuery } from "@tanstack/react-query";
import { AtSign } from "lucide-react";
import { Link } from "react-router";
import { api } from "../api/client";
import { useMe } from "../api/me";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { MessageRow } from "../messages/MessageList";
import { pageOfStep } from "../runs/queries";
import { PAGE } from "./queries";

/** What mentions a member, in all teams. */
export function Mentions() {
  const { owner } = useMe();
  const [typed, setTyped] = useLocalStorage({
    key: "member",
    defaultValue: "",
    getInitialValueInEffect: false,
  });
  const [member] = useDebouncedValue(typed.trim() || owner, 250);
  const list = useInfiniteQuery({
    ...PAGE,
    queryKey: ["mentions", member],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/inbox", { query: { member, limit: 25, cursor } }),
  });
  return (
    <Stack gap="sm">
      <TextInput
        label="Member"
        maw={320}
        leftSection={<AtSign size={14} />}
        placeholder={owner}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      <Loaded query={list}>
        {({ pages }) => (
          <Paper className="rows">
            {pages
              .flatMap((page) => page.items)
              .map((message) => (
                <Box key={`${message.step_id} ${message.number}`} p="sm">
                  <MessageRow message={message}>
                    <Anchor component={Link} to={pageOfStep(message.step_id)} size="xs" ml="auto">
                      Open the team
                    </Anchor>
                  </MessageRow>
                </Box>
              ))}
            {!pages[0]?.items.length && (
              <EmptyState icon={AtSign} title={`Nothing mentions ${member}`}>
                Type the name that you have in a team, as its workflow spells it.
              </EmptyState>
            )}
            <MoreButton query={list} />
          </Paper>
        )}
      </Loaded>
    </Stack>
  );
}
