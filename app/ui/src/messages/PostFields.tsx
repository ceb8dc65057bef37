import { Chip, Group, Select, Stack, Text, Textarea } from "@mantine/core";

export type Post = { room: string; text: string; mentions: string[] };

type Props = {
  label: string;
  member: string;
  /** The rooms that it may go to, with their members. */
  rooms: Record<string, string[]>;
  post: Post;
  onChange: (post: Post) => void;
};

/** A member's post. Only those in its room can be mentioned. */
export function PostFields({ label, member, rooms, post, onChange }: Props) {
  const others = (room: string) => (rooms[room] ?? []).filter((name) => name !== member);
  const move = (room: string) =>
    onChange({ ...post, room, mentions: post.mentions.filter((name) => others(room).includes(name)) });
  return (
    <Stack gap={6} flex={1} miw={0}>
      <Textarea
        aria-label={label}
        placeholder={`Write in ${post.room}, as ${member}`}
        autosize
        minRows={2}
        maxRows={12}
        value={post.text}
        onChange={({ target }) => onChange({ ...post, text: target.value })}
      />
      <Group gap={6}>
        {Object.keys(rooms).length > 1 && (
          <Select
            aria-label="Room"
            size="xs"
            w={140}
            mr={6}
            data={Object.keys(rooms)}
            value={post.room}
            allowDeselect={false}
            onChange={(room) => room && move(room)}
          />
        )}
        {others(post.room).length > 0 && (
          <Text size="xs" c="dimmed">
            Give a turn to
          </Text>
        )}
        <Chip.Group multiple value={post.mentions} onChange={(mentions) => onChange({ ...post, mentions })}>
          {others(post.room).map((name) => (
            <Chip key={name} value={name} size="xs">
              @{name}
            </Chip>
          ))}
        </Chip.Group>
      </Group>
    </Stack>
  );
}
