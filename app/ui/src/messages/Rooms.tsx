import { Badge, Box, Group, Paper, Tabs, Text } from "@mantine/core";
import { Bot, User } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Loaded } from "../components/Loaded";
import { MessageList } from "./MessageList";
import { type Team, useMessages } from "./queries";

type Props = {
  team: Team;
  endedAt: string | null;
  /** The rooms to show, by default all. */
  names?: string[];
  /** The room on show at first. */
  opens?: string | null;
  /** What stands under a room's messages. */
  footer?: (room: string) => ReactNode;
};

/** A team's rooms, live. */
export function Rooms({ team, endedAt, names = Object.keys(team.rooms), opens, footer }: Props) {
  const messages = useMessages(team.step_id, endedAt);
  const [shown, setShown] = useState(opens ?? names[0]);
  return (
    <Loaded query={messages}>
      {({ items }) => {
        const saidIn = (room: string) => items.filter((message) => message.room === room);
        return (
          <Paper>
            <Tabs value={shown} onChange={(room) => room && setShown(room)}>
              <Tabs.List aria-label="Rooms">
                {names.map((room) => (
                  <Tabs.Tab
                    key={room}
                    value={room}
                    rightSection={
                      <Badge size="sm" color="gray" miw="max-content">
                        {saidIn(room).length}
                      </Badge>
                    }
                  >
                    {room}
                  </Tabs.Tab>
                ))}
              </Tabs.List>
              {names.map((room) => (
                <Tabs.Panel key={room} value={room} p="sm">
                  <Members team={team} room={room} />
                  {room === shown && <MessageList messages={saidIn(room)} label={`Messages in ${room}`} />}
                  {!saidIn(room).length && (
                    <Text size="sm" c="dimmed">
                      Nobody has posted here.
                    </Text>
                  )}
                  <Box mt="sm">{footer?.(room)}</Box>
                </Tabs.Panel>
              ))}
            </Tabs>
          </Paper>
        );
      }}
    </Loaded>
  );
}

function Members({ team, room }: { team: Team; room: string }) {
  return (
    <Group gap="2px 12px" mb="sm" c="dimmed" fz="xs">
      {team.members
        .filter(({ name }) => team.rooms[room]?.includes(name))
        .map(({ name, kind, role }) => (
          <Group key={name} gap={4} wrap="nowrap">
            {kind === "human" ? <User size={13} aria-label="person" /> : <Bot size={13} aria-label="agent" />}
            {role ? `${name} (${role})` : name}
          </Group>
        ))}
    </Group>
  );
}
