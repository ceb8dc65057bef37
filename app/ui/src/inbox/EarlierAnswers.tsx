import { Button, Text } from "@mantine/core";
import { JsonView } from "../components/JsonView";
import { Section } from "../components/Section";
import type { Work } from "./queries";

type Props = { work: Work; onUse?: (output: unknown) => void };

/** The approvals that a step has so far, which a further one must agree with to add to them. */
export function EarlierAnswers({ work: { answers = [], personal = [] }, onUse }: Props) {
  if (!answers.length) return null;
  return (
    <>
      {answers.map(({ by, output }) => (
        <Section
          key={by}
          title={`${by} answered`}
          aside={
            onUse && (
              <Button variant="default" size="compact-xs" onClick={() => onUse(output)}>
                Use these values
              </Button>
            )
          }
        >
          <JsonView value={output} label={`The answer of ${by}`} exact />
        </Section>
      ))}
      <Text size="sm" c="dimmed">
        Approvals add up only if they agree in every field but these: {personal.join(", ")}.
      </Text>
    </>
  );
}
