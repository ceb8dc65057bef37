const BYTES = ["B", "KiB", "MiB"];

/** Such as "1 file" or "1,200 files". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(size: number): string {
  const power = size < 1024 ? 0 : size < 1024 ** 2 ? 1 : 2;
  return `${Number((size / 1024 ** power).toFixed(1))} ${BYTES[power]}`;
}

/** In cents, but a fraction of a cent is not rounded away. */
export function dollars(amount: number): string {
  const digits = amount > 0 && amount < 0.01 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}
