import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { isOperator } from '../data/session.ts';
import { trailTo } from '../deployments/with-deployment.tsx';
import { Button } from '../ui/button.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { toastFailure } from '../ui/toasts.tsx';
import { Diagnostics } from './diagnostics.tsx';
import { useDraft, useReading } from './draft.ts';
import { Editor, moveCaret } from './editor.tsx';
import { EXAMPLE } from './example.ts';
import { Review } from './review.tsx';
import { Settings } from './settings.tsx';

export function DeployPage({ deployment }: { deployment?: string }): VNode {
  return (
    <Page title={deployment ? 'Deploy a change' : 'Deploy a blueprint'} trail={trailTo(deployment)}>
      {isOperator.value ? (
        <Workbench deployment={deployment} />
      ) : (
        <Empty title="Only an operator can deploy">
          <p>You are signed in as a viewer.</p>
        </Empty>
      )}
    </Page>
  );
}

function Workbench({ deployment }: { deployment?: string }): VNode {
  const area = useRef<HTMLTextAreaElement>(null);
  const [draft, change] = useDraft(deployment);
  const { of, response, diagnostics } = useReading(draft);
  const write = (text: string): void => change({ text });
  return (
    <div class="workbench">
      <div class="card source">
        <div class="source-head">
          <h2>Blueprint</h2>
          {!draft.text && !deployment && (
            <Button look="quiet" onClick={() => write(EXAMPLE)}>
              Start from an example
            </Button>
          )}
          <OpenFile opened={write} />
        </div>
        <Editor area={area} text={draft.text} diagnostics={diagnostics} onInput={write} />
      </div>
      <div class="beside">
        <Settings draft={draft} change={change} named={Boolean(deployment)} />
        <Diagnostics diagnostics={diagnostics} show={(position) => area.current && moveCaret(area.current, position)} />
        <Review draft={draft} read={of === draft ? response : undefined} />
      </div>
    </div>
  );
}

function OpenFile({ opened }: { opened(text: string): void }): VNode {
  const picker = useRef<HTMLInputElement>(null);
  const read = async (input: HTMLInputElement): Promise<void> => {
    const text = await input.files?.[0]?.text();
    // A text area has only one kind of line end.
    if (text !== undefined) opened(text.replace(/\r\n?/g, '\n'));
    // Clearing the input lets the same file be opened again.
    input.value = '';
  };
  return (
    <>
      <Button icon="file" look="quiet" onClick={() => picker.current?.click()}>
        Open a file
      </Button>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ currentTarget }) => read(currentTarget).catch(toastFailure)}
      />
    </>
  );
}
