import { Anchor, Breadcrumbs, Button, Center, Group, Text } from "@mantine/core";
import { ReactFlowProvider } from "@xyflow/react";
import { Plus, WandSparkles, Workflow } from "lucide-react";
import { useRef, useState } from "react";
import { EmptyState } from "../../components/EmptyState";
import { useEditor } from "../context";
import { memberPath } from "../document/scopes";
import { addMember, type Joint } from "../document/wiring";
import { focusForm } from "../forms/Inspector";
import { Flow, positionOf } from "./Flow";
import { KindPicker } from "./KindPicker";

export function Canvas({ name }: { name: string }) {
  const { scope, place, edit, go } = useEditor();
  const [adding, setAdding] = useState<{ joint?: Joint }>();
  const addButton = useRef<HTMLButtonElement>(null);
  const ids = Object.keys(scope.members);
  const noun = scope.shape === "branches" ? "branch" : "node";

  function begin() {
    const end = ids.findLast((id) => scope.members[id]?.next == null && scope.members[id]?.kind !== "exit");
    const id = scope.shape === "graph" ? (place.id ?? end) : undefined;
    setAdding({
      joint: id === undefined || scope.members[id]?.kind === "exit" ? undefined : { id, by: "between" },
    });
  }

  function close() {
    setAdding(undefined);
    setTimeout(() => focusForm() || addButton.current?.focus());
  }

  function add(kind: string) {
    edit((edits) => go({ ...place, id: addMember(edits, scope, kind, adding?.joint) }));
    close();
  }

  const tidy = () =>
    edit((edits) => edits.setAll(ids.map((id) => [[...memberPath(scope, id), "position"], undefined])));

  return (
    <>
      <Group className="editor-tools" gap="xs">
        <Button ref={addButton} size="xs" leftSection={<Plus size={14} />} onClick={begin}>
          Add {noun}
        </Button>
        {Object.values(scope.members).some(positionOf) && (
          <Button size="xs" variant="default" leftSection={<WandSparkles size={14} />} onClick={tidy}>
            Lay out
          </Button>
        )}
        {place.trail.length > 0 && (
          <Breadcrumbs separatorMargin={6} ml={4}>
            {[name, ...place.trail].map((crumb, depth) => {
              const trail = place.trail.slice(0, depth);
              const key = trail.join("/");
              if (depth === place.trail.length)
                return (
                  <Text key={key} size="sm" fw={600}>
                    {crumb}
                  </Text>
                );
              return (
                <Anchor
                  key={key}
                  component="button"
                  size="sm"
                  onClick={() => go({ trail, id: place.trail[depth] })}
                >
                  {crumb}
                </Anchor>
              );
            })}
          </Breadcrumbs>
        )}
      </Group>
      {ids.length ? (
        <ReactFlowProvider key={scope.path.join()}>
          <Flow onAdd={(joint) => setAdding({ joint })} />
        </ReactFlowProvider>
      ) : (
        <Center h="100%">
          <EmptyState
            icon={Workflow}
            title="Nothing here yet"
            action={
              <Button variant="light" onClick={begin}>
                Add the first {noun}
              </Button>
            }
          >
            Add a {noun}, then drag from the dot under it to add the next. Or paste a workflow under YAML.
          </EmptyState>
        </Center>
      )}
      {adding && (
        <KindPicker
          title={adding.joint ? `Add a ${noun} after ${adding.joint.id}` : `Add a ${noun}`}
          onPick={add}
          onClose={close}
        />
      )}
    </>
  );
}
