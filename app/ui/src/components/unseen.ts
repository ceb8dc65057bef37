// Controls but for tab and line ends, and what has no width or turns the direction of the text around it.
const UNSEEN = /(?![\t\n\r])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** For what a person approves: characters that would not show are written as JSON's escapes. */
export function spellOutUnseen(text: string): string {
  return text.replace(UNSEEN, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}
