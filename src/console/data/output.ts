import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { readValues } from './api.ts';
import { isLive } from './feed.ts';
import { type Line, Tail } from './tail.ts';

const BATCH_MS = 100;
const RETRY_MS = 2000;

interface Output {
  byUnit: ReadonlyMap<string, Line[]>;
  error?: string;
}

interface Piece {
  unit?: string;
  text?: string;
}

/**
 * Follows a stream of units' output: a log, or a job. What was read stays when `path` is withdrawn or the connection
 * goes. A stream that breaks, or that is `endless` and ends, is read again from its start.
 */
export function useOutput(path: string | undefined, { endless = false } = {}): Output {
  const [output, setOutput] = useState<Output>({ byUnit: new Map() });
  const live = isLive.value;
  useEffect(() => {
    if (!path || !live) return undefined;
    const stop = new AbortController();
    let retry: number | undefined;
    const follow = (): void => {
      const tails = new Map<string, Tail>();
      let due = false;
      const draw = (): void => {
        due = false;
        setOutput({ byUnit: new Map([...tails].map(([unit, { lines }]) => [unit, lines])) });
      };
      setOutput(({ byUnit }) => ({ byUnit }));
      const receive = ({ unit, text }: Piece): void => {
        if (!unit || !text) return;
        const tail = tails.get(unit) ?? new Tail();
        tails.set(unit, tail);
        tail.push(text);
        if (!due) setTimeout(draw, BATCH_MS);
        due = true;
      };
      const again = (error?: unknown): void => {
        if (stop.signal.aborted) return;
        if (error) setOutput(({ byUnit }) => ({ byUnit, error: messageOf(error) }));
        if (error || endless) retry = setTimeout(follow, RETRY_MS);
      };
      readValues(path, stop.signal, receive).then(again, again);
    };
    follow();
    return () => {
      stop.abort();
      clearTimeout(retry);
    };
  }, [path, endless, live]);
  return output;
}
