import { Box, SimpleGrid, Text } from "@mantine/core";
import { JsonView } from "../components/JsonView";
import { Loaded } from "../components/Loaded";
import { type Run, useRunValues } from "./queries";

type Props = { of: { input: unknown; output: unknown; status: string }; owner: "Run" | "Step" };

export function Values({ of: { input, output, status }, owner }: Props) {
  const values = status === "completed" ? { input, output } : { input };
  return (
    <SimpleGrid type="container" cols={{ base: 1, "520px": Object.keys(values).length }} spacing="sm">
      {Object.entries(values).map(([name, value]) => (
        <Box key={name} miw={0}>
          <Text size="xs" fw={600} c="dimmed" mb={4}>
            {owner} {name}
          </Text>
          <JsonView value={value} label={`${owner} ${name}`} />
        </Box>
      ))}
    </SimpleGrid>
  );
}

export function RunValues({ run }: { run: Run }) {
  return <Loaded query={useRunValues(run)}>{(whole) => <Values of={whole} owner="Run" />}</Loaded>;
}
