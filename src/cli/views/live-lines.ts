import { createLogUpdate } from 'log-update';

interface LiveLines {
  /** Replaces what it last drew. */
  draw(text: string): void;
  /** Leaves that in place. */
  done(): void;
}

export function liveLines(stream: NodeJS.WriteStream): LiveLines {
  const update = createLogUpdate(stream, { showCursor: true });
  return { draw: (text) => update(text), done: () => update.done() };
}
