import { createLogUpdate } from 'log-update';

interface LiveLines {
  /** Replaces the lines last drawn. */
  draw(text: string): void;
  /** Leaves the lines last drawn on the terminal. */
  done(): void;
}

export function liveLines(stream: NodeJS.WriteStream): LiveLines {
  const update = createLogUpdate(stream, { showCursor: true });
  return { draw: (text) => update(text), done: () => update.done() };
}
