// The blueprint that is being edited, and the result of having the controller read it.
import { useEffect, useState } from 'preact/hooks';
import { INLINE_FILE, type ReadAnswer } from '../../model/api/requests.ts';
import { isBilletError, messageOf, type Problem } from '../../model/errors.ts';
import { post } from '../data/api.ts';
import { isLive } from '../data/feed.ts';
import type { Diagnostic } from './editor.tsx';

/** The draft is read once typing has stopped for this long. */
const DEBOUNCE_MS = 250;

export interface Draft {
  text: string;
  name: string;
  location: string;
  inputs: [name: string, value: string][];
  prune: boolean;
}

interface Reading {
  /** The draft that was read, which may be older than the current draft. */
  of?: Draft;
  response?: ReadAnswer;
  diagnostics: Diagnostic[];
}

/** Holds the draft. Its text is kept for as long as the tab is open. Its inputs are not, since they may be secrets. */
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
    // The text is too large to keep. The older text is removed, so that it does not come back in its place.
    sessionStorage.removeItem(keyFor(deployment));
  }
}

/**
 * Turns problems into diagnostics. A position in the inputs or in a recipe is dropped, since it is no line of the
 * editor's.
 */
function diagnosticsOf(tone: Diagnostic['tone'], problems: Problem[]): Diagnostic[] {
  return problems.map(({ message, position }) =>
    position && position.file !== INLINE_FILE
      ? { tone, message: `${position.file}: ${message}` }
      : { tone, message, position },
  );
}

async function read(draft: Draft): Promise<Reading> {
  const { text, name, location, inputs } = draft;
  try {
    const response = await post<ReadAnswer>('/blueprints/read', {
      text,
      name: name.trim() || undefined,
      location: location.trim() || undefined,
      inputs: Object.fromEntries(inputs.filter(([key]) => key.trim()).map(([key, value]) => [key.trim(), value])),
    });
    return { of: draft, response, diagnostics: diagnosticsOf('warn', response.warnings) };
  } catch (error) {
    const problems = isBilletError(error) ? error.problems : [{ message: messageOf(error) }];
    return { of: draft, diagnostics: diagnosticsOf('bad', problems) };
  }
}

export function useReading(draft: Draft): Reading {
  const [reading, setReading] = useState<Reading>({ diagnostics: [] });
  const live = isLive.value;
  useEffect(() => {
    if (!draft.text.trim()) return void setReading({ diagnostics: [] });
    let wanted = true;
    const timer = setTimeout(async () => {
      const next = await read(draft);
      if (wanted) setReading(next);
    }, DEBOUNCE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [draft, live]);
  return reading;
}
