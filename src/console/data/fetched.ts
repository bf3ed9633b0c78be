import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { get } from './api.ts';
import { isLive } from './feed.ts';
import type { Loaded } from './live.ts';

const RETRY_MS = 2000;

/**
 * Fetches a value that no event reports. It is fetched again when `version` changes, and `every` so many milliseconds.
 */
export function useFetched<T>(path: string, { version, every }: { version?: string; every?: number }): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const live = isLive.value;
  useEffect(() => {
    let timer: number | undefined;
    let wanted = live;
    const load = async (): Promise<void> => {
      const next: Loaded<T> = await get<T>(path).then(
        (value) => ({ value }),
        (error) => ({ error: messageOf(error) }),
      );
      if (!wanted) return;
      setLoaded((last) => ({ value: last.value, ...next }));
      if (every || next.error) timer = setTimeout(load, every ?? RETRY_MS);
    };
    if (wanted) void load();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, version, every, live]);
  return loaded;
}
