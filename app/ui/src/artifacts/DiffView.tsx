import "react-diff-view/style/index.css";
import "./diff.css";

import { Badge, Button, Group, Paper, Stack, Text, UnstyledButton } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown, ChevronRight } from "lucide-react";
import { memo, useMemo, useState } from "react";
import { Decoration, Diff, Hunk } from "react-diff-view";
import { counted } from "../components/amounts";
import { Loaded } from "../components/Loaded";
import { TextBlock } from "../components/TextBlock";
import { type ChangedFile, filesOf, hunksOf } from "./patches";
import { type Artifact, unchanging } from "./queries";

// What is drawn at a time, so that no diff holds up the page.
const FILES = 100;
const FILE_LINES = 500;
const OPEN_LINES = 1000;

const sum = (files: ChangedFile[], figure: (file: ChangedFile) => number) =>
  files.reduce((total, file) => total + figure(file), 0);
const drawn = (file: ChangedFile) => (file.lines > FILE_LINES ? 0 : file.lines);

/** Parsed in a query, as React may start a render over and over while a live page moves. */
export default function DiffView({ text, artifact: { digest, name } }: { text: string; artifact: Artifact }) {
  const parsed = useQuery({
    ...unchanging,
    queryKey: ["changed files", digest],
    queryFn: () => filesOf(text),
  });
  return (
    <Loaded query={parsed}>
      {(files) =>
        files.length ? <Files files={files} label={name} /> : <TextBlock text={text} label={name} />
      }
    </Loaded>
  );
}

const Files = memo(function Files({ files, label }: { files: ChangedFile[]; label: string }) {
  const [listed, setListed] = useState(FILES);
  return (
    <Stack gap={6} role="group" aria-label={label}>
      <Text size="xs" c="dimmed">
        {counted(files.length, "file")} changed{" "}
        <Lines added={sum(files, (file) => file.added)} deleted={sum(files, (file) => file.deleted)} />
      </Text>
      {files.slice(0, listed).map((file, index) => (
        <FileDiff
          // biome-ignore lint/suspicious/noArrayIndexKey: a file whose type changed is there twice.
          key={index}
          file={file}
          startsOpen={index < FILES && drawn(file) > 0 && sum(files.slice(0, index + 1), drawn) <= OPEN_LINES}
        />
      ))}
      {files.length > listed && (
        <Button variant="light" size="xs" onClick={() => setListed(listed + FILES)}>
          Show more files ({(files.length - listed).toLocaleString()} left)
        </Button>
      )}
    </Stack>
  );
});

function Lines({ added, deleted }: { added: number; deleted: number }) {
  return (
    <Text span size="xs" ff="monospace" style={{ whiteSpace: "nowrap" }}>
      <span style={{ color: "var(--mantine-color-teal-light-color)" }}>+{added.toLocaleString()}</span>{" "}
      <span style={{ color: "var(--mantine-color-red-light-color)" }}>−{deleted.toLocaleString()}</span>
    </Text>
  );
}

function FileDiff({ file, startsOpen }: { file: ChangedFile; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const [most, setMost] = useState(FILE_LINES);
  const hunks = useMemo(() => (open ? hunksOf(file, most) : []), [file, open, most]);
  const Chevron = open ? ChevronDown : ChevronRight;
  return (
    <Paper role="group" aria-label={file.name} style={{ overflow: "hidden" }}>
      <UnstyledButton
        display="block"
        w="100%"
        px={8}
        py={5}
        bg="var(--page-background)"
        disabled={!file.lines}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Group gap={6} wrap="nowrap">
          <Chevron size={14} visibility={file.lines ? undefined : "hidden"} />
          <Group gap="2px 6px" flex={1} miw={0}>
            <Text size="xs" ff="monospace" fw={600} miw={0}>
              {file.name}
            </Text>
            {file.notes.map((note) => (
              <Badge key={note} size="sm" color="gray">
                {note}
              </Badge>
            ))}
          </Group>
          {file.lines > 0 && <Lines added={file.added} deleted={file.deleted} />}
        </Group>
      </UnstyledButton>
      {hunks.length > 0 && (
        <Diff viewType="unified" diffType="modify" hunks={hunks}>
          {(hunks) =>
            hunks.flatMap((hunk) => [
              <Decoration key={`at ${hunk.content}`}>{hunk.content}</Decoration>,
              <Hunk key={hunk.content} hunk={hunk} />,
            ])
          }
        </Diff>
      )}
      {open && file.lines > most && (
        <Button variant="light" size="xs" radius={0} fullWidth onClick={() => setMost(most + 2 * FILE_LINES)}>
          Show more lines ({(file.lines - most).toLocaleString()} left)
        </Button>
      )}
    </Paper>
  );
}
