/** Text that the server does not have yet, what it grew from, and a save whose answer never came. */
export type Unsaved = { text: string; base: string; revision: number; sent?: string };

/** A tab's own storage keeps two tabs apart through a reload. The browser's outlasts the tab. */
export class Keeper {
  private readonly key: string;
  private mine: string | null;

  constructor(workflow: string) {
    this.key = `turnout.unsaved.${workflow}`;
    this.mine = sessionStorage.getItem(this.key) ?? localStorage.getItem(this.key);
  }

  get unsaved(): Unsaved | undefined {
    return this.mine ? JSON.parse(this.mine) : undefined;
  }

  /** Gives false if the browser has no room for it. */
  keep(unsaved: Unsaved | undefined): boolean {
    const before = this.mine;
    this.mine = unsaved ? JSON.stringify(unsaved) : null;
    try {
      for (const storage of [sessionStorage, localStorage]) {
        if (storage.getItem(this.key) === before) storage.removeItem(this.key);
        if (this.mine) storage.setItem(this.key, this.mine);
      }
      return true;
    } catch {
      return false;
    }
  }
}
