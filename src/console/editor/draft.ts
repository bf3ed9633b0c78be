// What is being written, and what the controller makes of it.
import { useEffect, useState } from 'preact/hooks';
import { INLINE_FILE, type ReadAnswer } from '../../model/api/requests.ts';
import { isBilletError, messageOf, type Problem } from '../../model/errors.ts';
import { post } from '../data/api.ts';
import { isLive } from '../data/feed.ts';
import type { Remark } from './editor.tsx';

/** How long the typing must have stopped. */
const PAUSE = 250;

export interface Draft {
  text: string;
  name: string;
  location: string;
  inputs: [name: string, value: string][];
  prune: boolean;
}

interface Reading {
  /** The draft that was read, which may be an older one. */
  of?: Draft;
  answer?: ReadAnswer;
  remarks: Remark[];
}

/** The text is kept for as long as the tab is open. Inputs are not, since they may be secrets. */
export function useDraft(deployment: string | undefined): [Draft, (change: Partial<Draft>) => void] {
  const [draft, setDraft] = useState<Draft>(() => ({
    text: sessionStorage.getItem(keyFor(deployment)) ?? '',
    name: deployment ?? '',
    location: '',
    inputs: [],
    prune: false,
  }));
  const change = (part: Partial<Draft>): void => {
    if (part.text !== undefined) keepText(deployment, part.text);
    setDraft((last) => ({ ...last, ...part }));
  };
  return [draft, change];
}

function keyFor(deployment = ''): string {
  return `billet.blueprint.${deployment}`;
}

export function keepText(deployment: string | undefined, text: string): void {
  try {
    sessionStorage.setItem(keyFor(deployment), text);
  } catch {
    // Too large to keep. An older text must not come back in its place.
    sessionStorage.removeItem(keyFor(deployment));
  }
}

/** A place in the inputs or in a recipe is no line of the editor's. */
function remarksOf(tone: Remark['tone'], problems: Problem[]): Remark[] {
  return problems.map(({ message, position }) =>
    position && position.file !== INLINE_FILE
      ? { tone, message: `${position.file}: ${message}` }
      : { tone, message, position },
  );
}

async function read(draft: Draft): Promise<Reading> {
  const { text, name, location, inputs } = draft;
  try {
    const answer = await post<ReadAnswer>('/blueprints/read', {
      text,
      name: name.trim() || undefined,
      location: location.trim() || undefined,
      inputs: Object.fromEntries(inputs.filter(([key]) => key.trim()).map(([key, value]) => [key.trim(), value])),
    });
    return { of: draft, answer, remarks: remarksOf('warn', answer.warnings) };
  } catch (error) {
    const problems = isBilletError(error) ? error.problems : [{ message: messageOf(error) }];
    return { of: draft, remarks: remarksOf('bad', problems) };
  }
}

export function useReading(draft: Draft): Reading {
  const [reading, setReading] = useState<Reading>({ remarks: [] });
  const live = isLive.value;
  useEffect(() => {
    if (!draft.text.trim()) return void setReading({ remarks: [] });
    let wanted = true;
    const timer = setTimeout(async () => {
      const next = await read(draft);
      if (wanted) setReading(next);
    }, PAUSE);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [draft, live]);
  return reading;
}
