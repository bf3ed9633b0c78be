import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { deploymentPath } from '../data/api.ts';
import { useOutput } from '../data/output.ts';
import { MAX_LINES } from '../data/tail.ts';
import { Filter } from '../ui/filter.tsx';
import { Failure, Section } from '../ui/page.tsx';
import { Terminal } from '../ui/terminal.tsx';
import { counted, matcher } from '../wording.ts';

export function Logs({ deployment, unit }: { deployment: string; unit: string }): VNode {
  const query = useSignal('');
  const { byUnit, error } = useOutput(
    `${deploymentPath(deployment)}/logs?target=${encodeURIComponent(unit)}&lines=${MAX_LINES}&follow=true`,
    { endless: true },
  );
  const all = byUnit.get(unit);
  const lines = useMemo(() => {
    const matches = matcher(query.value);
    return all?.filter(({ text }) => matches(text)) ?? [];
  }, [all, query.value]);
  return (
    <Section
      title="Log"
      note={all?.length === MAX_LINES && `The last ${counted(MAX_LINES, 'line')}`}
      tools={<Filter label="Filter the log" query={query} />}
    >
      <Failure error={error} />
      <div class="log">
        <Terminal
          label={`Log of ${unit}`}
          lines={lines}
          hint={all ? 'No line matches.' : 'Nothing has been read yet. Lines appear as they are printed.'}
        />
      </div>
    </Section>
  );
}
