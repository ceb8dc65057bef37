const MOST_STEPS = 200;
const PAUSE_MS = 1000;

/** The texts before and after the present one. The canvas, the forms and the YAML share it. */
export type History = {
  past: string[];
  text: string;
  future: string[];
  last?: { source: string; at: number };
};

export function begin(text: string): History {
  return { past: [], text, future: [] };
}

/** Changes that come from one `source` without a pause, as typing does, are one step. */
export function record(history: History, text: string, source?: string): History {
  const { past, last } = history;
  const at = Date.now();
  const goesOn = source !== undefined && last?.source === source && at - last.at < PAUSE_MS;
  return {
    past: goesOn ? past : [...past.slice(-MOST_STEPS), history.text],
    text,
    future: [],
    last: source === undefined ? undefined : { source, at },
  };
}

export function undo(history: History): History {
  const { past, text, future } = history;
  const before = past.at(-1);
  return before === undefined
    ? history
    : { past: past.slice(0, -1), text: before, future: [text, ...future] };
}

export function redo(history: History): History {
  const [after, ...future] = history.future;
  return after === undefined ? history : { past: [...history.past, history.text], text: after, future };
}
