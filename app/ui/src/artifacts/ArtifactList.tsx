import { ActionIcon, Box, Group, Paper, Text, UnstyledButton } from "@mantine/core";
import { ChevronDown, ChevronRight, Download } from "lucide-react";
import { useState } from "react";
import { bytes } from "../components/amounts";
import { ErrorAlert } from "../components/ErrorAlert";
import { MoreButton } from "../components/MoreButton";
import { hasPreview, iconOf, Preview } from "./Preview";
import { type Artifact, addressOf, type useArtifacts } from "./queries";

type Props = {
  query: ReturnType<typeof useArtifacts>;
  /** Says where each comes from. */
  origin: (artifact: Artifact) => string | undefined;
  /** The newest of this name is open at first. */
  opens?: string;
};

export function ArtifactList({ query, origin, opens }: Props) {
  const artifacts = query.data?.pages.flatMap((page) => page.items) ?? [];
  const first = artifacts.find(({ name }) => name === opens);
  return (
    <>
      <ErrorAlert error={query.error} />
      {artifacts.length > 0 && (
        <Paper className="rows">
          {artifacts.map((artifact) => (
            <Row
              key={`${artifact.step_id} ${artifact.attached_at} ${artifact.name}`}
              artifact={artifact}
              origin={origin(artifact)}
              startsOpen={artifact === first}
            />
          ))}
          <MoreButton query={query} />
        </Paper>
      )}
    </>
  );
}

function Row({ artifact, origin, startsOpen }: { artifact: Artifact; origin?: string; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const [Icon, Chevron, shows] = [iconOf(artifact), open ? ChevronDown : ChevronRight, hasPreview(artifact)];
  const title = (
    <Group gap={6} wrap="nowrap" py={6}>
      <Chevron size={14} visibility={shows ? undefined : "hidden"} />
      <Icon size={15} color="var(--mantine-color-dimmed)" />
      <Text size="sm" miw={0} flex={1}>
        {artifact.name}{" "}
        <Text span size="xs" c="dimmed">
          {[origin, bytes(artifact.size)].filter(Boolean).join(" · ")}
        </Text>
      </Text>
    </Group>
  );
  return (
    <div>
      <Group gap={4} px={8} wrap="nowrap">
        {shows ? (
          <UnstyledButton flex={1} miw={0} aria-expanded={open} onClick={() => setOpen(!open)}>
            {title}
          </UnstyledButton>
        ) : (
          <Box flex={1} miw={0}>
            {title}
          </Box>
        )}
        <ActionIcon
          component="a"
          href={addressOf(artifact)}
          download
          variant="subtle"
          color="gray"
          aria-label={`Download ${artifact.name}`}
          title={`Download. SHA-256: ${artifact.digest}`}
        >
          <Download size={15} />
        </ActionIcon>
      </Group>
      {open && shows && (
        <Box px={8} pb={8}>
          <Preview artifact={artifact} />
        </Box>
      )}
    </div>
  );
}
