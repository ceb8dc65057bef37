import { Autocomplete, Button, Input, MultiSelect, Select, Stack, Switch, TagsInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import { api } from "../../api/client";
import { isObject } from "../../api/json";
import { useEditor } from "../context";
import { Contract } from "../contracts/Contract";
import { listOf, textOf } from "../document/reading";
import { inside } from "../document/scopes";
import { type ControlProps, Fields } from "./Fields";
import { AS_NUMBER, AS_YAML, MONOSPACE, Pick, Typed } from "./inputs";
import type { Field } from "./kinds";
import { Cases, Failure, Next, Pairs } from "./routes";

const unlessEmpty = (list: unknown[]) => (list.length ? list : undefined);
const typed = ({ field, value, set, look }: ControlProps) => ({
  ...look,
  value,
  onChange: set,
  placeholder: field.empty,
});

function Command(props: ControlProps) {
  const { value, set } = props;
  const isList = Array.isArray(value);
  return (
    <Stack gap={6}>
      <Typed
        key={`${isList}`}
        {...typed(props)}
        minRows={3}
        styles={MONOSPACE}
        notation={isList ? AS_YAML : undefined}
      />
      <Switch
        size="xs"
        label="A list of arguments, with no shell"
        checked={isList}
        onChange={() => set(isList ? value.map(shellWord).join(" ") : ["bash", "-c", textOf(value)])}
      />
    </Stack>
  );
}

function shellWord(argument: unknown): string {
  const word = textOf(argument);
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function ChildWorkflow({ value, set, look }: ControlProps) {
  const search = textOf(value).replace(/@.*/, "");
  const found = useQuery({
    queryKey: ["child workflows", search],
    queryFn: () => api.get("/v1/workflows", { query: { search } }),
    placeholderData: (before) => before,
  });
  const names = found.data?.items.filter((each) => each.version).map((each) => each.name);
  return (
    <Autocomplete {...look} data={names} value={textOf(value)} onChange={(name) => set(name || undefined)} />
  );
}

function Body({ look }: ControlProps) {
  const { scope, place, go } = useEditor();
  const id = place.id ?? "";
  const members = Object.entries(inside(scope, id)?.members ?? {});
  const names = members.map(([name, node]) => (name === "each" ? textOf(node.kind) : name)).join(", ");
  return (
    <Input.Wrapper {...look} labelElement="div" errorProps={{ mt: 4 }}>
      <Button
        variant="light"
        fullWidth
        justify="space-between"
        rightSection={<ArrowRight size={16} />}
        onClick={() => go({ trail: [...place.trail, id] })}
      >
        {names ? `Open: ${names}` : "Open, and add the first"}
      </Button>
    </Input.Wrapper>
  );
}

const JOINS: Record<string, { label: string; starter: unknown; fields?: Field[] }> = {
  all: { label: "All outputs; one failure fails it", starter: undefined },
  collect: { label: "A record of each, failed or not", starter: "collect" },
  quorum: {
    label: "Whether a quorum is met",
    starter: { quorum: 2 },
    fields: [
      { key: "quorum", label: "Quorum", control: "number" },
      { key: "when", label: "One counts when", control: "template", empty: "It completes" },
    ],
  },
  best: {
    label: "The output with the best score",
    starter: { best: "{{ output.score }}" },
    fields: [{ key: "best", label: "Score", control: "template" }],
  },
};

function Join({ path, value, set, look }: ControlProps) {
  const chosen = isObject(value) ? ("best" in value ? "best" : "quorum") : textOf(value) || "all";
  const fields = JOINS[chosen]?.fields;
  const data = Object.entries(JOINS).map(([value, { label }]) => ({ value, label }));
  return (
    <>
      <Select
        {...look}
        data={data}
        value={chosen}
        allowDeselect={false}
        onChange={(name) => set(JOINS[name ?? ""]?.starter)}
      />
      {fields && <Fields owner={path} fields={fields} />}
    </>
  );
}

function Member(props: ControlProps) {
  const { scope, place } = useEditor();
  return <Pick {...typed(props)} options={Object.keys(scope.members).filter((id) => id !== place.id)} />;
}

function Members({ value, set, look }: ControlProps) {
  const { scope, place } = useEditor();
  const others = Object.keys(scope.members).filter((id) => id !== place.id);
  return (
    <MultiSelect
      {...look}
      searchable
      selectFirstOptionOnChange
      data={others}
      value={listOf(value).map(textOf)}
      onChange={(ids) => set(unlessEmpty(ids))}
    />
  );
}

function Words({ value, set, look, parse = String }: ControlProps & { parse?: (word: string) => unknown }) {
  return (
    <TagsInput
      {...look}
      placeholder="Type, then Enter"
      value={listOf(value).map(textOf)}
      onChange={(words) => set(unlessEmpty(words.map((word) => parse(word))))}
    />
  );
}

export const CONTROLS = {
  text: (props: ControlProps) => <Typed {...typed(props)} />,
  prose: (props: ControlProps) => <Typed {...typed(props)} minRows={2} spellCheck />,
  prompt: (props: ControlProps) => <Typed {...typed(props)} minRows={4} expressions />,
  template: (props: ControlProps) => <Typed {...typed(props)} styles={MONOSPACE} expressions />,
  /** Also a duration, which is a number or text. */
  number: (props: ControlProps) => <Typed {...typed(props)} notation={AS_NUMBER} />,
  value: (props: ControlProps) => (
    <Typed {...typed(props)} notation={AS_YAML} minRows={2} styles={MONOSPACE} expressions />
  ),
  toggle: ({ value, set, look }: ControlProps) => (
    <Switch {...look} checked={value === true} onChange={({ target }) => set(target.checked || undefined)} />
  ),
  choice: (props: ControlProps) => (
    <Pick
      {...typed(props)}
      options={props.field.options ?? []}
      onChange={(word) => props.set(AS_YAML.parse(word ?? ""))}
    />
  ),
  words: Words,
  numbers: (props: ControlProps) => <Words {...props} parse={AS_NUMBER.parse} />,
  command: Command,
  workflow: ChildWorkflow,
  body: Body,
  join: Join,
  member: Member,
  members: Members,
  pairs: Pairs,
  next: Next,
  failure: Failure,
  cases: Cases,
  contract: Contract,
};

export type ControlName = keyof typeof CONTROLS;
