import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { get } from './api.ts';
import { isLive } from './feed.ts';
import type { Answer } from './live.ts';

const RETRY = 2000;

/** For what no event tells of. It is fetched again when `version` changes, and `every` so many milliseconds. */
export function useFetched<T>(path: string, { version, every }: { version?: string; every?: number }): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  const live = isLive.value;
  useEffect(() => {
    let timer: number | undefined;
    let wanted = live;
    const ask = async (): Promise<void> => {
      const next: Answer<T> = await get<T>(path).then(
        (value) => ({ value }),
        (error) => ({ error: messageOf(error) }),
      );
      if (!wanted) return;
      setAnswer((last) => ({ value: last.value, ...next }));
      if (every || next.error) timer = setTimeout(ask, every ?? RETRY);
    };
    if (wanted) void ask();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, version, every, live]);
  return answer;
}
