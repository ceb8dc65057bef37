import { Button, Group, Select, Stack } from "@mantine/core";
import { useState } from "react";
import { useMay } from "../api/me";
import { ErrorAlert } from "../components/ErrorAlert";
import { Loaded } from "../components/Loaded";
import type { Step } from "../runs/queries";
import { type Post, PostFields } from "./PostFields";
import { type Team, useTeam } from "./queries";
import { Rooms } from "./Rooms";
import { useSend } from "./sending";

export function TeamPanel({ step }: { step: Step }) {
  return (
    <Loaded query={useTeam(step.id)}>
      {(team) => (
        <Rooms
          team={team}
          endedAt={step.ended_at}
          footer={(room) => <Composer team={team} room={room} ended={step.ended_at !== null} />}
        />
      )}
    </Loaded>
  );
}

/** Posts between turns, as one of the people in a room. */
function Composer({ team, room, ended }: { team: Team; room: string; ended: boolean }) {
  const members = team.rooms[room] ?? [];
  const people = members.filter((name) =>
    team.members.some((one) => one.name === name && one.kind === "human"),
  );
  const empty: Post = { room, text: "", mentions: [] };
  const [member, setMember] = useState(people[0]);
  const [post, setPost] = useState(empty);
  const send = useSend(team.step_id, { ...post, member }, () => setPost(empty));
  if (!useMay("approver") || !member || (ended && !post.text)) return null;

  function become(name: string) {
    setMember(name);
    setPost({ ...post, mentions: post.mentions.filter((other) => other !== name) });
  }

  return (
    <Stack gap={6}>
      <PostFields
        label="Message"
        member={member}
        rooms={{ [room]: members }}
        post={post}
        onChange={setPost}
      />
      <ErrorAlert error={send.error} />
      <Group gap="xs">
        <Button size="xs" disabled={!post.text.trim() || send.isPending} onClick={() => send.mutate()}>
          Post as {member}
        </Button>
        {people.length > 1 && (
          <Select
            aria-label="Post as"
            size="xs"
            w={140}
            data={people}
            value={member}
            allowDeselect={false}
            onChange={(name) => name && become(name)}
          />
        )}
      </Group>
    </Stack>
  );
}
