import { Group, Modal, SimpleGrid, Text, TextInput, ThemeIcon, UnstyledButton } from "@mantine/core";
import { Search } from "lucide-react";
import { useState } from "react";
import { lookOf } from "../../graph/kinds";
import { KIND_FORMS } from "../forms/kinds";

type Props = { title: string; onPick: (kind: string) => void; onClose: () => void };

export function KindPicker({ title, onPick, onClose }: Props) {
  const [search, setSearch] = useState("");
  const word = search.trim().toLowerCase();
  const kinds = Object.entries(KIND_FORMS)
    .filter(([kind, { about }]) => `${kind} ${about}`.toLowerCase().includes(word))
    .sort(([a], [b]) => Number(b.startsWith(word)) - Number(a.startsWith(word)));
  return (
    <Modal opened onClose={onClose} title={title} size={720}>
      <TextInput
        data-autofocus
        aria-label="Search kinds"
        placeholder="Type a kind, then Enter"
        leftSection={<Search size={16} />}
        mb="sm"
        error={!kinds.length && "No kind has that word."}
        onChange={({ target }) => setSearch(target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || !kinds[0]) return;
          event.preventDefault();
          onPick(kinds[0][0]);
        }}
      />
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing={4} verticalSpacing={4}>
        {kinds.map(([kind, { title, about }]) => {
          const look = lookOf(kind);
          return (
            <UnstyledButton
              key={kind}
              p="xs"
              className="editor-choice"
              aria-label={title}
              onClick={() => onPick(kind)}
            >
              <Group gap="sm" wrap="nowrap">
                <ThemeIcon variant="light" color={look.color} size={36}>
                  <look.icon size={20} />
                </ThemeIcon>
                <div>
                  <Text size="sm" fw={600}>
                    {title}
                  </Text>
                  <Text size="xs" c="dimmed">
                    {about}
                  </Text>
                </div>
              </Group>
            </UnstyledButton>
          );
        })}
      </SimpleGrid>
    </Modal>
  );
}
